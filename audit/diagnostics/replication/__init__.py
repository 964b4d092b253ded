"""A modeller's own table of coefficients, and the conventions under which it may have been made."""
