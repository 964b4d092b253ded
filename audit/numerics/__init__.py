"""Statistics on plain arrays. Nothing here knows of tables, formulas or models."""
