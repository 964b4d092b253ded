"""Checks of the data, whatever the model."""
