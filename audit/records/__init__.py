"""Frozen records and their JSON: everything that users store. No numeric library is imported here."""
