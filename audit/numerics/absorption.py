"""Sweeping the effects of factors out of columns, by weighted least squares.

The factor with the most levels is swept out exactly. That leaves a system for the levels of the others, which is
solved directly if it is small, and else by conjugate gradients (Abowd, Creecy and Kramarz, 2002).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations
from typing import Any

import numpy as np
lazy from scipy import sparse

from audit.common.arrays import Floats, Ints
from audit.common.errors import AuditError
from audit.numerics.algebra import inverse_root
from audit.numerics.blocks import slices
from audit.numerics.order_statistics import renumbered

_DIRECT_LEVELS = 1_000
_EXACT_LEVERAGE_CELLS = 50_000_000
_MOST_APPROXIMATE_LEVERAGE = 0.95
_TOLERANCE = 1e-11
_ITERATIONS = 20_000


@dataclass(frozen=True, eq=False)
class Absorber:
    groups: Sequence[Ints]  # for each factor: each row's level, numbered from 0 without gaps
    weights: Floats | None

    @cached_property
    def _totals(self) -> list[Floats]:
        return [np.bincount(each, self.weights).astype(float) for each in self.groups]

    @cached_property
    def _largest(self) -> int:
        return int(np.argmax([len(each) for each in self._totals]))

    @cached_property
    def _others(self) -> list[int]:
        return [place for place in range(len(self.groups)) if place != self._largest]

    @cached_property
    def _starts(self) -> list[int]:
        """Of each other factor's levels in the system, and its size."""
        return list(accumulate((len(self._totals[place]) for place in self._others), initial=0))

    @property
    def main_groups(self) -> Ints:
        return self.groups[self._largest]

    @property
    def df(self) -> int:
        """Beyond the intercept. As in fixest, each factor is taken to have one redundant level."""
        return sum(len(each) - 1 for each in self._totals)

    @cached_property
    def _system(self) -> tuple[Any, Any]:
        """The other factors' cross-products with the largest, and among themselves."""

        n = len(self.main_groups)
        weights = np.ones(n) if self.weights is None else self.weights
        places = [self.groups[place] + start for place, start in zip(self._others, self._starts, strict=False)]
        size = self._starts[-1]

        def table(rows: Ints, columns: Ints, height: int) -> Any:
            return sparse.csr_array((weights, (rows.astype(np.int32), columns.astype(np.int32))), shape=(height, size))

        crossed = sum(table(self.main_groups, each, len(self._totals[self._largest])) for each in places)
        among = sparse.diags_array(np.concatenate([self._totals[place] for place in self._others])).tocsr()
        for first, second in combinations(places, 2):
            pair = table(first, second, size)
            among = among + pair + pair.T
        return crossed, among

    @cached_property
    def _root(self) -> Floats | None:
        """R, where RR' inverts the system; None if that is too large."""
        if self._starts[-1] > _DIRECT_LEVELS:
            return None
        crossed, among = self._system
        scales = 1 / np.sqrt(among.diagonal())
        reduced = (among - crossed.T @ crossed.multiply(1 / self._totals[self._largest][:, None])).toarray()
        return np.asarray(scales[:, None] * inverse_root(reduced * scales * scales[:, None], 1e-10))

    def _solve(self, sums: Floats, sizes: Floats) -> Floats:
        """For (levels, columns) sums. `sizes` are the columns' sums of squares, which set the precision."""
        if self._root is not None:
            solved: Floats = self._root @ (self._root.T @ sums)
            return solved
        crossed, among = self._system
        diagonal = among.diagonal()[:, None]
        solution = np.zeros_like(sums)
        left = sums.copy()
        direction = left / diagonal
        length = np.einsum("ij,ij->j", left, direction)
        for _ in range(_ITERATIONS):
            if not (open_columns := length > _TOLERANCE**2 * sizes).any():
                return solution
            image = among @ direction - crossed.T @ (crossed @ direction / self._totals[self._largest][:, None])
            step = np.divide(
                length, np.einsum("ij,ij->j", direction, image), out=np.zeros_like(length), where=open_columns
            )
            solution += step * direction
            left -= step * image
            scaled = left / diagonal
            length, earlier = np.einsum("ij,ij->j", left, scaled), length
            direction = scaled + np.divide(length, earlier, out=np.zeros_like(length), where=open_columns) * direction
        raise AuditError("The absorbed effects are too loosely connected to be estimated. Absorb fewer factors.")

    def effects(self, columns: Sequence[Floats]) -> list[Floats]:
        """For each factor: (levels, columns)."""
        weighted = (each if self.weights is None else each * self.weights for each in columns)
        by_column = [[np.bincount(groups, each) for groups in self.groups] for each in weighted]
        sums = [np.column_stack(each) for each in zip(*by_column, strict=True)]
        totals = self._totals[self._largest][:, None]
        effects = {self._largest: sums[self._largest] / totals}
        if self._others:
            crossed, _ = self._system
            sizes = np.array([each @ each for each in columns]) * totals.sum() / len(self.main_groups)
            rest = self._solve(
                np.vstack([sums[place] for place in self._others]) - crossed.T @ effects[self._largest], sizes
            )
            effects[self._largest] -= crossed @ rest / totals
            effects |= dict(zip(self._others, np.split(rest, self._starts[1:-1]), strict=True))
        return [effects[place] for place in range(len(self.groups))]

    def sweep(self, columns: Floats) -> Floats:
        """Of (columns, rows), which are overwritten."""
        columns -= columns.mean(axis=1, keepdims=True)  # a large level would cost the digits of what is left
        for groups, effects in zip(self.groups, self.effects(list(columns)), strict=True):
            for column, own in zip(columns, np.ascontiguousarray(effects.T), strict=True):
                column -= own.take(groups)
        return columns

    @property
    def has_exact_leverage(self) -> bool:
        return not self._others or (
            self._root is not None and len(self.main_groups) * self._starts[-1] <= _EXACT_LEVERAGE_CELLS
        )

    @cached_property
    def leverage(self) -> Floats:
        """Of the effects alone. If it is not exact, the factors are taken to be evenly crossed."""
        weights = 1.0 if self.weights is None else self.weights
        shares = [weights / totals[groups] for totals, groups in zip(self._totals, self.groups, strict=True)]
        if not self._others:
            return shares[0]
        if self._root is None or not self.has_exact_leverage:
            return np.asarray(1 - np.prod([1 - each for each in shares], axis=0)).clip(max=_MOST_APPROXIMATE_LEVERAGE)
        means = self._system[0] @ self._root / self._totals[self._largest][:, None]
        distances = np.empty(len(self.main_groups))
        for rows in slices(len(distances), self._root.shape[1] + 1):
            own = sum(
                self._root[self.groups[place][rows] + start]
                for place, start in zip(self._others, self._starts, strict=False)
            )
            distances[rows] = np.square(own - means[self.main_groups[rows]]).sum(axis=1)
        return np.asarray(shares[self._largest] + weights * distances)

    def on(self, rows: Ints) -> Absorber:
        return Absorber(
            [renumbered(each[rows]) for each in self.groups], None if self.weights is None else self.weights[rows]
        )
