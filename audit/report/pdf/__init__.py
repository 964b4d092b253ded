"""Typesetting, in a process of its own."""
