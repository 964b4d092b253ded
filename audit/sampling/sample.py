"""A set of rows, with its weights, dependence and seeded order. Positions count within the set."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audit.common import limits
from audit.common.arrays import Floats, Ints, Mask, Rows
from audit.formula.frame import Frame
from audit.numerics.order_statistics import renumbered, sorting_order
from audit.sampling.folds import stretches
from audit.tables.table import Column, Labels

_FEWEST_DEPENDENCE_GROUPS = 10
_MOST_STRETCHES = 100


@dataclass(frozen=True, eq=False)
class Sample:
    frame: Frame
    mask: Mask
    table_weights: Floats | None
    seed: int
    id_column: str | None = None
    table_trials: Floats | None = None  # of a cbind() response; the weights are then multiples of them

    @cached_property
    def _rows(self) -> Ints | None:
        return None if self.mask.all() else np.flatnonzero(self.mask)

    @cached_property
    def n(self) -> int:
        return int(np.count_nonzero(self.mask))

    def in_table(self, positions: Rows) -> Rows:
        return positions if self._rows is None else self._rows[positions]

    def table_row(self, position: int) -> int:
        return int(position if self._rows is None else self._rows[position])

    def take[Array: NDArray[Any]](self, values: Array) -> Array:
        return values if self._rows is None else values[self._rows]

    @property
    def weighted(self) -> bool:
        return self.table_weights is not None

    @cached_property
    def weights(self) -> Floats:
        if self.table_weights is not None:
            return self.take(self.table_weights)
        return np.ones(self.n) if self.n <= limits.FRUGAL_ROWS else np.broadcast_to(1.0, self.n)

    @cached_property
    def trials(self) -> Floats:
        """In each group of a grouped response."""
        return self.weights if self.table_trials is None else self.take(self.table_trials)

    @cached_property
    def clusterings(self) -> list[Ints]:
        """One, or two for two-way clusters. Each is numbered from 0 without gaps."""
        return [renumbered(self.take(labels.codes)) for labels in self.frame.clusterings]

    @property
    def clusters(self) -> Ints | None:
        return next(iter(self.clusterings), None)

    @cached_property
    def periods(self) -> Ints | None:
        """The rank of each row's time among the distinct times."""
        return None if self.frame.time is None else np.unique(self.take(self.frame.time.values), return_inverse=True)[1]

    @cached_property
    def succession(self) -> tuple[Ints, Mask] | None:
        """Positions in time order within clusters, and which neighbours belong to one series.

        None without a time column, or where rows of one series share a time and so have no order.
        """
        if self.periods is None:
            return None
        single = self.clusters is None or self.periods.max() + 1 == self.n
        series = np.zeros(self.n, dtype=int) if single or self.clusters is None else self.clusters
        order = np.argsort(series * self.n + self.periods)
        linked = np.diff(series[order]) == 0
        return None if (np.diff(self.periods[order])[linked] == 0).any() or not linked.any() else (order, linked)

    @cached_property
    def dependence_groups(self) -> Ints | None:
        """Groups that are nearly independent of each other: the clusters, or stretches of time."""
        count = int(np.clip(1.5 * math.sqrt(self.n), _FEWEST_DEPENDENCE_GROUPS, _MOST_STRETCHES))
        for groups in (self.clusters, None if self.periods is None else stretches(self.periods, count)):
            if groups is not None and groups.max(initial=0) + 1 >= _FEWEST_DEPENDENCE_GROUPS:
                return groups
        return None

    def label(self, position: int) -> str:
        """A row, as a reader would look it up."""
        row = self.table_row(position)
        table = self.frame.table
        if self.id_column and (ids := table.labels[self.id_column]).codes[row] >= 0:
            return f"{self.id_column} {ids.levels[ids.codes[row]]}"
        return table.locate(row)

    def without(self, positions: Ints) -> Sample:
        mask = self.mask.copy()
        mask[self.in_table(positions)] = False
        return replace(self, mask=mask)

    def random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose.encode()])

    def fingerprints(self) -> Floats:
        """A number that equal rows share, whatever the order of the rows or the units of the columns."""
        table = self.frame.table
        columns: dict[str, Column] = {**table.labels, **table.columns}
        columns.pop(self.id_column or "", None)
        total = np.zeros(self.n)
        scratch = np.empty(self.n)
        multipliers = np.random.default_rng(0).uniform(1, 2, len(columns))
        for name, multiplier in zip(sorted(columns, key=str.casefold), multipliers, strict=True):
            column = columns[name]
            rows = self.in_table(slice(None))
            values = column.codes[rows] if isinstance(column, Labels) else column.at(rows)
            low = np.fmin.reduce(values) if self.n else 0
            high = np.fmax.reduce(values) if self.n else 0
            if high > low:
                np.subtract(values, low, out=scratch)
                scratch *= multiplier / (high - low)
                total += scratch if self.frame.missing(name) is None else np.nan_to_num(scratch, nan=-multiplier)
        return total

    @cached_property
    def _by_content(self) -> tuple[Ints, bool]:
        fingerprints = self.fingerprints()
        order = sorting_order(fingerprints).astype(np.int32)
        return self.random("order").permutation(order), not np.diff(fingerprints[order]).all()

    @property
    def shuffled(self) -> Ints:
        """Positions in a seeded order that follows the rows' content, so folds and samples ignore file order."""
        return self._by_content[0]

    @property
    def may_hold_equal_rows(self) -> bool:
        return self._by_content[1]

    def at_most(self, rows: int) -> Sample:
        """These rows, or the first so many in their seeded order."""
        return self if self.n <= rows else self.without(self.shuffled[rows:])

    def whole_groups(self, groups: Ints, rows: int) -> Ints:
        """The positions, in their seeded order, of as many whole groups as it takes to reach so many rows."""
        drawn = groups[self.shuffled]
        early = drawn[:rows]
        met = early[np.sort(np.unique(early, return_index=True)[1])]
        enough = int(np.searchsorted(np.cumsum(np.bincount(groups)[met]), rows)) + 1
        chosen = np.zeros(int(groups.max()) + 1, dtype=bool)
        chosen[met[:enough]] = True
        return np.asarray(self.shuffled[chosen[drawn]])

    def only(self, positions: Ints) -> Sample:
        mask = np.zeros_like(self.mask)
        mask[self.in_table(positions)] = True
        return replace(self, mask=mask)
