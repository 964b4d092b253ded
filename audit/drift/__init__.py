"""How new rows differ from those of an audit, for a test file and a night alike."""
