"""The numeric core. Blocks of a design are (columns, rows); `p` counts columns and `r` the rank."""
