"""The same model on other rows, with other columns, or under a penalty."""
