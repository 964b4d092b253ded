"""Many audits and monitoring runs from one file."""
