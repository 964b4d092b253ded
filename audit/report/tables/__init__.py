"""Every table of a report, assembled once for all formats."""
