"""From a report's record to its documents. Nothing here sees the data."""
