"""Candidates side by side, on the rows that all of them can use."""
