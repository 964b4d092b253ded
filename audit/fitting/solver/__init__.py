"""Least squares and IRLS in orthonormal coordinates. Only `audit.fitting` may import this."""
