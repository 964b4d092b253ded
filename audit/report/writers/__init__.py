"""Filling the templates."""
