"""From fits and tables to the records that describe them."""
