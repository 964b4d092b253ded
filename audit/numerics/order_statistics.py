"""The largest of some values, and bins of equal size."""

import numpy as np

from audit.common.arrays import Floats, Ints


def extremes(values: Floats, count: int = 20) -> Ints:
    """Positions of the largest values, largest first."""
    # The top of every 64th value bounds the top of all, and spares a partition of the whole.
    sparse = np.fmax(values[:: 64 if len(values) > 64 * 64 * count else 1], -np.inf)
    count = min(count, len(sparse))
    near = np.flatnonzero(values >= np.partition(sparse, -count)[-count])
    top = near[np.argsort(-values[near], kind="stable")[:count]]
    return top[np.isfinite(values[top])]


def equal_bins(values: Floats, count: int) -> Ints:
    """For each value, one of at most `count` bins of about equal size. Equal values share a bin."""
    cuts = np.unique(np.quantile(values, np.linspace(0, 1, count + 1)[1:-1], method="lower"))
    bins = np.searchsorted(cuts, values)
    return (np.cumsum(np.bincount(bins) > 0) - 1)[bins]
