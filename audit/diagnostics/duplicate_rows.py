"""Telling copied rows from rows that agree by chance."""

import numpy as np

from audit.common.arrays import Floats, Ints, Mask
from audit.numerics.order_statistics import sorting_order
from audit.sampling.sample import Sample
from audit.tables.table import Labels
from audit.tables.unused import is_row_number

JUDGED_ROWS = 50_000
_VARIED = 0.05  # the chance that two rows agree in a column
_HEAP = 10  # times as many rows as the usual value has


def copies(sample: Sample, response: str) -> tuple[Ints, Ints]:
    """The positions of pairs of equal rows; none if chance would explain them."""
    if not sample.may_hold_equal_rows:
        return np.arange(0), np.arange(0)
    table = sample.frame.table
    fingerprints = sample.fingerprints()
    order = sorting_order(fingerprints)
    tied = np.flatnonzero(np.diff(fingerprints[order]) == 0)
    # Rows that differ in an unused column are no copies, unless it merely numbers them.
    unused = {name: each for name, each in table.unused.items() if not is_row_number(each)}
    sources = {**unused, **table.labels, **table.columns}
    columns = {name: sample.take(c.codes if isinstance(c, Labels) else c.stored) for name, c in sources.items()}
    ties = order[np.union1d(tied, tied + 1)]
    # Among tied rows, equal ones must be neighbours in the unused columns too.
    ties = ties[np.lexsort([*(columns[name][ties] for name in unused), fingerprints[ties]])]
    first = ties[:-1]
    second = ties[1:]
    same = np.all([np.isclose(v[first], v[second], 0, 0, equal_nan=True) for v in columns.values()], axis=0)
    distinct = order[~np.isin(order, second[same])][:: max(1, sample.n // JUDGED_ROWS)]
    by_column = {name: _chance_of_agreeing(values[distinct]) for name, values in columns.items()}
    chances = sorted(by_column.values())
    same &= ~_holds_common_values([columns[name] for name in by_column if by_column[name] < _VARIED], first)
    # Columns depend on each other, so only the three most varied are counted, and generously.
    by_chance = sample.n**2 / 2 * float(np.prod(chances[:3]))
    y = columns.pop(response)
    if same.sum() <= 20 * by_chance or not _outnumber_near_misses(y, list(columns.values())):
        return tied[:0], tied[:0]
    return first[same], second[same]


def _holds_common_values(varied: list[Floats | Ints], rows: Ints) -> Mask:
    """Whether each of these rows has only a heaped value, such as a balance of 0, in every varied column."""
    common = np.full(len(rows), bool(varied))
    for values in varied:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        at_an_end = (places[rows] == 0) | (places[rows] == len(counts) - 1) | (values[rows] == 0)
        heaped = counts[places[rows]] >= _HEAP * np.median(counts)
        common &= heaped & (at_an_end | (len(varied) == 1))
    return common


def _chance_of_agreeing(values: Floats | Ints) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return (_tied_pairs(counts) + 1) / max(len(values) * (len(values) - 1) / 2, 1)


def _outnumber_near_misses(y: Floats | Ints, others: list[Floats | Ints]) -> bool:
    """Where rows share their other columns by chance, some also have neighbouring responses. Copies never do."""
    random = np.random.default_rng(0)
    profile = np.zeros(len(y))
    for values in others:
        profile += random.uniform(1, 2) * np.unique(values, return_inverse=True)[1]
    ranks, profiles = (np.unique(values, return_inverse=True)[1] for values in (y, profile))
    tied, near = _tied_and_near(profiles * (ranks.max() + 2) + ranks)
    tied_anyway, near_anyway = _tied_and_near(ranks)
    return tied > 3 * (near + 0.5) * max(0.5, tied_anyway / max(near_anyway, 1))


def _tied_and_near(keys: Ints) -> tuple[float, float]:
    """The pairs of rows whose keys are equal, and whose keys differ by 1."""
    distinct, counts = np.unique(keys, return_counts=True)
    return _tied_pairs(counts), float((counts[1:] * counts[:-1].astype(float)) @ (np.diff(distinct) == 1))


def _tied_pairs(counts: Ints) -> float:
    return float(counts @ (counts - 1.0) / 2)
