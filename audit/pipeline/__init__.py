"""An audit from start to finish."""
