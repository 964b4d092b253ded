"""How rows are held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from audit.common.arrays import Ints, Mask, Matrix
from audit.numerics.blocks import block_rows, slices

FOLDS = 10
MOST_UNSCORED = 0.2


@dataclass(frozen=True, eq=False)
class FoldedRows:
    """Rows that lie close together in the table, and so gather quickly, sorted by fold."""

    positions: Ints
    starts: Sequence[int]  # of each fold among the positions, and their end

    def parts(self, folds: Sequence[int]) -> list[slice]:
        return [slice(self.starts[fold], self.starts[fold + 1]) for fold in folds]

    def products(self, block: Matrix, folds: Sequence[int]) -> list[Matrix]:
        """The inner products of the columns of these rows' block, in each of some folds."""
        return [each @ each.T for each in (block[:, part] for part in self.parts(folds))]


@dataclass(frozen=True, eq=False)
class Folds:
    of_row: Ints
    count: int
    by: Literal["rows", "clusters", "time"]
    caveat: str = ""
    is_leave_one_out: bool = False  # the models predict each row from all the others, and only naive guesses use folds

    @property
    def description(self) -> str:
        if self.is_leave_one_out:
            return "leave-one-out cross-validation"
        ways = {
            "rows": f"{self.count}-fold cross-validation",
            "clusters": f"{self.count}-fold cross-validation by whole clusters",
            "time": f"rolling-origin validation in {len(self.splits())} steps",
        }
        return ways[self.by] + self.caveat

    def splits(self) -> list[tuple[list[int], int]]:
        """Pairs of training folds and the fold that they predict."""
        return [(training, scored[0]) for training, scored in self.coarse_splits(range(self.count), self.count)]

    def coarse_splits(self, within: Sequence[int], most: int) -> list[tuple[list[int], list[int]]]:
        """The same among some of the folds, several at a time. Over time, the first half only trains."""
        folds = list(within)
        if self.by == "time" or len(folds) < 2:
            return [(folds[:at], [folds[at]]) for at in range(max(1, len(folds) // 2), len(folds))]
        groups = [folds[start::most] for start in range(min(most, len(folds)))]
        return [([fold for fold in folds if fold not in group], group) for group in groups]

    @cached_property
    def members(self) -> list[Ints]:
        order = np.argsort(self.of_row, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.of_row))[:-1])

    @cached_property
    def rows_due(self) -> int:
        """The rows that should get a held-out prediction."""
        sizes = np.bincount(self.of_row)
        return sum(int(sizes[fold]) for _, fold in self.splits())

    def windows(self, width: int, among: Ints | None = None) -> Sequence[FoldedRows]:
        """Of all rows, or of those `among` them."""

        def window(part: slice) -> FoldedRows:
            rows = np.arange(part.start, part.stop) if among is None else among[part]
            folds = self.of_row[rows]
            sizes = np.bincount(folds, minlength=self.count)
            return FoldedRows(rows[np.argsort(folds, kind="stable")], [0, *np.cumsum(sizes).tolist()])

        return [window(part) for part in slices(len(self.of_row if among is None else among), width)]

    def blocks(self, width: int) -> list[tuple[int, Ints]]:
        """The folds take turns, so that each stretch of the table is gathered while it is in the cache."""
        size = block_rows(width) // 2
        starts = range(0, max(map(len, self.members)), size)
        pieces = ((fold, rows[start : start + size]) for start in starts for fold, rows in enumerate(self.members))
        return [(fold, rows) for fold, rows in pieces if len(rows)]

    def unseen(self, codes: Ints) -> Mask:
        """The scored rows whose label none of their training rows has."""
        cells = codes.astype(np.int64) * self.count + self.of_row
        occurs = np.bincount(cells, minlength=(int(codes.max()) + 1) * self.count).reshape(-1, self.count) > 0
        new = np.zeros_like(occurs)
        for training, fold in self.splits():
            new[:, fold] = ~occurs[:, training].any(axis=1)
        return np.asarray(new.ravel()[cells])


def choose_folds(
    shuffled: Ints, periods: Ints | None, clusters: Ints | None, strata: Mask | None, factors: Sequence[Ints]
) -> Folds:
    """By time, else by cluster, else by row: the first under which the factors' levels can be predicted."""
    caveat = ""
    for groups, make, name in ((periods, _by_time, "period"), (clusters, _by_cluster, "cluster")):
        if groups is None:
            continue
        folds = make(groups, shuffled, caveat)
        if folds.count > 1 and all(folds.unseen(codes).sum() <= MOST_UNSCORED * folds.rows_due for codes in factors):
            return folds
        caveat += f" (not by {name}: a held-out {name} could not be predicted from the others)"
    if strata is not None:
        shuffled = shuffled[np.argsort(strata[shuffled], kind="stable")]
    count = min(FOLDS, len(shuffled))
    of_row = np.empty(len(shuffled), dtype=np.int8)
    of_row[shuffled] = np.resize(np.arange(count, dtype=np.int8), len(shuffled))
    return Folds(of_row, count, "rows", caveat)


def stretches(periods: Ints, count: int) -> Ints:
    """For each row, one of at most `count` consecutive stretches of time that hold about equally many rows."""
    sizes = np.bincount(periods)
    stretch = (np.cumsum(sizes) - sizes) * count // max(len(periods), 1)
    return np.unique(stretch, return_inverse=True)[1][periods]


def _by_time(periods: Ints, _: Ints, caveat: str) -> Folds:
    of_row = stretches(periods, FOLDS).astype(np.int8)
    return Folds(of_row, int(of_row.max()) + 1, "time", caveat)


def _by_cluster(clusters: Ints, shuffled: Ints, caveat: str) -> Folds:
    first_drawn = np.full(int(clusters.max()) + 1, len(shuffled))
    np.minimum.at(first_drawn, clusters[shuffled], np.arange(len(shuffled)))
    count = min(FOLDS, len(first_drawn))
    turn = np.argsort(np.argsort(first_drawn)) % count
    return Folds(turn.astype(np.int8)[clusters], count, "clusters", caveat)
