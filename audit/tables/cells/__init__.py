"""Cells as a source stores them, before they have a type."""
