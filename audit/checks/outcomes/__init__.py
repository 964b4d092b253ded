"""Checks that need only predictions, and so can judge any model."""
