"""Opening a file or a data frame."""
