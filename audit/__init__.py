"""Audit competing regression specifications."""
