"""The checks against a baseline, one to a file."""
