"""Judging refreshed data against a signed baseline."""
