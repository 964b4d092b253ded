"""Giving each column its type."""
