"""How far a column's distribution lies from the baseline's, and in what way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.numerics.distributions import chi_square_tail
from audit.records.report import ColumnSummary
from audit.tables.table import Labels

_FEWEST_IN_A_BIN = 5
_FAR = 8
_FEWEST_FAR_ROWS = 10


@dataclass(frozen=True)
class Shift:
    psi: float  # less its mean under no change
    p_value: float
    testable: bool  # the rows are worth enough for some shift to show


@dataclass(frozen=True)
class Drift:
    name: str
    shift: Shift
    words: str  # what changed, as a sentence
    baseline_mean: float | None = None
    mean: float | None = None
    is_input: bool = True


def counts_between(values: Floats, edges: Sequence[float]) -> Floats:
    """Of the known values, in (-inf, edges[0]], (edges[0], edges[1]], ... Few comparisons beat a search."""
    return np.diff([0, *(np.count_nonzero(values <= edge) for edge in (*edges, math.inf))]).astype(float)


def number_counts(before: ColumnSummary, values: Floats) -> tuple[Floats, Floats]:
    """The baseline's deciles, and a bin on either side for what lies outside its range."""
    ends = np.array([before.minimum, *before.cuts, before.maximum], dtype=float)
    # A value that has passed through single precision stays in its bin.
    slack = np.minimum(1e-6 * np.abs(ends), 1e-4 * (before.sd or math.inf))
    edges = [float(np.nextafter(ends[0] - slack[0], -np.inf)), *(ends + slack)[1:]]
    return np.array([0, *before.counts, 0], dtype=float), counts_between(values, edges)


def level_counts(before: ColumnSummary, labels: Labels, codes: Ints) -> tuple[Floats, Floats]:
    """Of the baseline's levels; new ones are another check's concern."""
    seen = dict(zip(labels.levels, np.bincount(codes + 1, minlength=len(labels.levels) + 1)[1:], strict=True))
    pairs = np.array([(level.rows, seen.get(level.label, 0)) for level in before.levels], dtype=float)
    return pairs[:, 0], pairs[:, 1]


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
    return Shift(max(psi, 0.0), chi_square_tail(statistic, df) if df else 1.0, min(m, n) >= 3 * _FEWEST_IN_A_BIN)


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


def units_question(name: str, factor: float) -> str:
    return f"{name} is {prose.number(factor, 2 if factor < 1 else 3)} times its baseline: a change of units?"


def number_words(before: ColumnSummary, now: ColumnSummary) -> str:
    name = before.name
    if now.minimum is not None and now.minimum == now.maximum:
        return f"{name} is {prose.exact(now.minimum)} in every row: a stuck or default value?"
    if factor := rescaled(before, now):
        return units_question(name, factor)
    return (
        f"{name} has a mean of {prose.number(now.mean)} and an SD of {prose.number(now.sd)}, against "
        f"{prose.number(before.mean)} and {prose.number(before.sd)} at sign-off."
    )


def level_words(column: ColumnSummary, before: Floats, now: Floats) -> str:
    old = before / before.sum()
    new = now / max(now.sum(), 1)
    most = int(np.abs(new - old).argmax())
    return (
        f"{column.name} is '{column.levels[most].label}' in {prose.percent(new[most])} of rows, against "
        f"{prose.percent(old[most])} at sign-off."
    )


def excess_chance(now: float, rows: float, before: float, rows_before: float) -> float:
    """The chance of so many cases now, of all those seen, if both samples have one rate. Counts may be fractional."""
    return float(special.betainc(now, before + 1, rows / (rows + rows_before))) if now > 0 else 1.0
