"""How far a column's distribution lies from the baseline's, and in what way."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Ints
from audit.formula.columns import recoding
from audit.numerics.distributions import chi_square_tail, two_sided
from audit.records.outcomes import Bin
from audit.records.report import ColumnSummary
from audit.tables.table import Labels

_FEWEST_IN_A_BIN = 5
_FAR = 8
_HEAP = 0.12  # a decile with this share of the rows holds ties
_TRIFLE = 0.1  # of the step between two edges
_SPARSE_FACTOR = 3
_FEWEST_FAR_ROWS = 10


@dataclass(frozen=True)
class Shift:
    psi: float  # less its mean under no change
    p_value: float
    testable: bool  # the rows are worth enough for some shift to show
    starts: Sequence[int] = ()  # of the bins that were compared, among those that were counted


@dataclass(frozen=True)
class Drift:
    name: str
    shift: Shift
    words: str  # what changed, as a sentence
    baseline_mean: float | None = None
    mean: float | None = None
    is_input: bool = True
    bins: Sequence[Bin] = ()
    is_corrupt: bool = False  # it looks stuck or rescaled, more than moved


def counts_between(values: Floats, edges: Sequence[float], before: Floats) -> Floats:
    """Of the known values, in (-inf, edges[0]], (edges[0], edges[1]], ..., where the baseline had `before`.

    Where many rows share the value at an edge, a trifling shift would carry them all across it. Such an edge may
    move a little, to wherever the two samples agree best.
    """

    def below(points: Floats) -> Floats:  # few comparisons beat a search
        return np.array([np.count_nonzero(values <= point) for point in points], dtype=float)

    ends = np.array(edges)
    total = below(np.array([math.inf]))
    shares = np.cumsum(before)[:-1] / before.sum()
    counts = below(ends)
    distinct = np.unique(ends.astype(np.float32)).astype(float)
    steps = np.diff(distinct)[np.diff(distinct) > 1e-4 * np.ptp(distinct)]
    if len(steps) and before.max() > _HEAP * before.sum():
        reach = min(_TRIFLE * steps.min(), _TRIFLE * np.ptp(distinct) / 10)
        counts = np.clip(np.rint(shares * total), below(ends - reach), below(ends + reach))
    return np.diff(np.concatenate([[0], counts, total]))


def number_counts(before: ColumnSummary, values: Floats) -> tuple[Floats, Floats]:
    """The baseline's deciles, and a bin on either side for what lies outside its range."""
    ends = np.array([before.minimum, *before.cuts, before.maximum], dtype=float)
    # A value that has passed through single precision stays in its bin.
    slack = np.minimum(1e-6 * np.abs(ends), 1e-4 * (before.sd or math.inf))
    edges = [float(np.nextafter(ends[0] - slack[0], -np.inf)), *(ends + slack)[1:]]
    counts = np.array([0, *before.counts, 0], dtype=float)
    return counts, counts_between(values, edges, counts)


def sparse_rescaling(
    before: ColumnSummary, values: Floats, inflations: tuple[float, float]
) -> tuple[Shift, float] | None:
    """For an amount that is mostly zero, whose deciles say nothing of its size: the shift in that size, and the factor.

    The PSI is that of two exponential distributions whose means differ so.
    """
    known = values[~np.isnan(values)]
    if before.median != 0 or not before.sd or np.count_nonzero(known) < _FEWEST_IN_A_BIN:
        return None
    low, high = before.minimum or 0.0, before.maximum or 0.0
    power = 1 if low * high >= 0 else 2
    old = abs(before.mean or 0.0) if power == 1 else _size(before) ** 2
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = np.abs(known) ** power
        new = float(sizes.mean())
        variation = float(sizes.std()) / new
    rows = sum(before.counts)
    # The baseline's noise is at least what its one largest value adds.
    noise_before = max(variation * math.sqrt(inflations[0] / rows), max(-low, high) ** power / (rows * old))
    z = math.log(new / old) / max(math.hypot(noise_before, variation * math.sqrt(inflations[1] / len(known))), 1e-9)
    factor = (new / old) ** (1 / power)
    if not math.isfinite(z) or 1 / _SPARSE_FACTOR < factor < _SPARSE_FACTOR or high == 1 == known.max():
        return None
    return Shift((factor - 1) ** 2 / factor, float(two_sided(z)), testable=True), factor


def bins_of(shift: Shift, labels: Callable[[int, int], str], before: Floats, now: Floats) -> list[Bin]:
    """`labels` names the bin from one counted bin to another."""
    return [
        Bin(
            label=labels(start, stop - 1),
            baseline_share=before[start:stop].sum() / before.sum(),
            share=now[start:stop].sum() / now.sum(),
        )
        for start, stop in pairwise([*shift.starts, len(before)])
        if before[start:stop].any() or now[start:stop].any()
    ]


def level_counts(before: ColumnSummary, labels: Labels, codes: Ints) -> tuple[Floats, Floats]:
    """Of the baseline's levels; new ones are another check's concern."""
    places = recoding(labels, tuple(level.label for level in before.levels))
    seen = np.bincount(places[:-1] + 1, np.bincount(codes + 1, minlength=len(places))[1:], len(before.levels) + 1)[1:]
    return np.array([level.rows for level in before.levels], dtype=float), seen.astype(float)


def shift_of(before: Floats, now: Floats, inflations: tuple[float, float]) -> Shift:
    """The population stability index and a G test, each sample counting for its size over its design effect."""
    m = before.sum() / inflations[0]
    n = now.sum() / inflations[1]
    if not (m and n):
        return Shift(math.nan, math.nan, testable=False)
    starts = _bin_starts(before / before.sum() * min(m, n), now / now.sum() * min(m, n), min(m, n) / max(m, n))
    counts = np.add.reduceat(np.array([before, now]), starts, axis=1)
    old, new = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    df = len(starts) - 1
    psi = float((new - old) @ np.log(new / old)) - df * (1 / m + 1 / n)
    observed = counts / np.array(inflations)[:, None]
    expected = np.outer([m, n], observed.sum(axis=0)) / (m + n)
    statistic = 2 * float(special.rel_entr(observed, expected).sum())
    return Shift(
        max(psi, 0.0), chi_square_tail(statistic, df) if df else 1.0, bool(min(m, n) >= 3 * _FEWEST_IN_A_BIN), starts
    )


def _bin_starts(expected: Floats, observed: Floats, balance: float) -> list[int]:
    """Neighbouring bins are joined until they expect enough rows, or hold far more than they expect."""
    # Of two samples of equal size, either may well hold the five most extreme values.
    crowd = _FEWEST_IN_A_BIN * (1 + 1.5 * balance)
    starts = [0]
    due = 0.0
    seen = 0.0
    for index, (own_due, own_seen) in enumerate(zip(expected, observed, strict=True)):
        if own_seen >= max(crowd, 4 * own_due) and due >= 1:
            starts.append(index)
            due = seen = 0.0
        due = due + own_due
        seen = seen + own_seen
        if due >= _FEWEST_IN_A_BIN or seen >= max(crowd, 4 * due):
            starts.append(index + 1)
            due = seen = 0.0
    # What is left over joins the last bin, unless the baseline had a fair share of its rows there.
    return starts if due >= 0.25 * expected.sum() else starts[:-1] or [0]


def rescaled(before: ColumnSummary, now: ColumnSummary) -> float | None:
    """The factor, if the column's mean and spread have both been multiplied by about the same one."""
    if not (before.sd and now.sd) or before.mean is None or now.mean is None:
        return None
    factor = _size(now) / _size(before)
    alike = 0.7 < now.sd / (factor * before.sd) < 1.43 and abs(now.mean / factor - before.mean) < 0.5 * before.sd
    return factor if alike and not 0.7 < factor < 1.43 else None


def _size(column: ColumnSummary) -> float:
    return math.hypot(column.mean or 0.0, column.sd or 0.0)


def far_out(before: ColumnSummary, now: ColumnSummary) -> bool:
    """Most values lie outside the baseline's range, at another order of size: no dependence explains that."""
    if now.median is None or before.minimum is None or before.maximum is None or sum(now.counts) < _FEWEST_FAR_ROWS:
        return False
    apart = _size(now) > _FAR * _size(before) or _size(before) > _FAR * _size(now)
    return apart and not before.minimum <= now.median <= before.maximum


def excess_chance(now: float, rows: float, before: float, rows_before: float) -> float:
    """The chance of so many cases now, of all those seen, if both samples have one rate. Counts may be fractional."""
    return float(special.betainc(now, before + 1, rows / (rows + rows_before))) if now > 0 else 1.0
