"""Bounded plot data, made from a fit. Drawing it is the report's job."""
