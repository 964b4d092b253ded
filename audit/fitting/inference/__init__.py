"""What follows from a fit at its maximum: residuals, covariances and tests."""
