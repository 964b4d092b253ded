"""Statistics of a fit that several checks share. They hold no thresholds."""
