"""What a model is, apart from how it is fitted: its family, its loss and its design."""
