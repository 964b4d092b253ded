"""What follows from sorting values: the largest, bins of equal size, and ties."""

from collections.abc import Sequence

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


def combination_codes(columns: Sequence[Floats | Ints], rows: int) -> Ints:
    """From 0 up, equal for the rows that agree in every column."""
    codes = np.zeros(rows, dtype=np.int64)
    for values in columns:
        distinct, own = np.unique(values, return_inverse=True)
        codes = np.unique(codes * len(distinct) + own, return_inverse=True)[1]
    return codes
