"""Verifying a saved audit, and signing it."""
