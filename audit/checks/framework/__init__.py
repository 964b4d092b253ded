"""What a check is, what it may see, and how findings become a verdict."""
