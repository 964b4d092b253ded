"""Checks of a model that was fitted here."""
