"""Telling observations from titles, headers, notes and totals."""
