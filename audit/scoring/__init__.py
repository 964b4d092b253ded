"""Predictions beside their outcomes, whatever made them."""
