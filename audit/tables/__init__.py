"""From any source to typed columns."""
