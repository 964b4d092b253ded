"""What follows from sorting values: the largest, bins of equal size, and ties."""

from collections.abc import Sequence

import numpy as np

from audit.common.arrays import Floats, Ints

_MANY = 100_000


def extremes(values: Floats, count: int = 20) -> Ints:
    """Positions of the largest values, largest first."""
    # The top of every 64th value bounds the top of all, and spares a partition of the whole.
    sparse = np.fmax(values[:: 64 if len(values) > 64 * 64 * count else 1], -np.inf)
    count = min(count, len(sparse))
    near = np.flatnonzero(values >= np.partition(sparse, -count)[-count])
    top = near[np.argsort(-values[near], kind="stable")[:count]]
    return top[np.isfinite(values[top])]


def sorting_order(values: Floats) -> Ints:
    """`np.argsort`, several times as fast on many values: their positions ride in their last bits through a sort."""
    if len(values) < _MANY or not np.isfinite(values).all():
        return np.argsort(values)
    room = (1 << len(values).bit_length()) - 1
    packed = values.view(np.int64) & ~room
    packed |= np.arange(len(values))
    packed.view(float).sort()
    packed &= room
    # Values that differ only in those bits may be out of order. A merge sort finds the rest already sorted.
    nearly = values[packed]
    return np.asarray(packed[np.argsort(nearly, kind="stable")] if (nearly[1:] < nearly[:-1]).any() else packed)


def cuts_below(cuts: Floats, values: Floats) -> Ints:
    """For each value, how many of a few cuts lie below it. Comparing with each is faster than a search."""
    counts = np.zeros(len(values), dtype=np.int8)
    for cut in cuts:
        counts += (values > cut).view(np.int8)
    return counts.astype(np.intp)


def equal_bins(values: Floats, count: int) -> Ints:
    """For each value, one of at most `count` bins of about equal size. Equal values share a bin."""
    cuts = np.unique(np.quantile(values, np.linspace(0, 1, count + 1)[1:-1], method="lower"))
    return renumbered(np.searchsorted(cuts, values))


def combination_codes(columns: Sequence[Floats | Ints], rows: int) -> Ints:
    """From 0 up, equal for the rows that agree in every column."""
    codes = np.zeros(rows, dtype=np.int64)
    for values in columns:
        distinct, own = np.unique(values, return_inverse=True)
        codes = np.unique(codes * len(distinct) + own, return_inverse=True)[1]
    return codes


def renumbered(codes: Ints) -> Ints:
    """From 0 without gaps, in the same order."""
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes])


def nested_in(inner: Ints, outer: Ints) -> bool:
    """Whether the rows of each inner group share their outer one."""
    outer_of = np.zeros(int(inner.max()) + 1, dtype=outer.dtype)
    outer_of[inner] = outer
    return bool(np.array_equal(outer_of[inner], outer))
