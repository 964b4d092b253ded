"""Variance inflation, on the full design with its intercept."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.numerics.algebra import basis_of, upper_inverse


@dataclass(frozen=True, eq=False)
class Inflation:
    columns: Ints  # of the design: those that are neither constant nor aliased
    root: Floats  # upper triangular, with root' root their correlation matrix

    @classmethod
    def of(cls, weighted_design: Floats, columns: Ints) -> Inflation:
        """Among some design columns. The first column of `weighted_design` is the constant."""
        basis = basis_of(weighted_design[:, np.append(0, 1 + columns)])
        centred = basis.r[1:, 1:]
        return cls(columns[basis.kept[1:] - 1], centred / np.linalg.norm(centred, axis=0))

    @cached_property
    def _inverse(self) -> Floats:
        return upper_inverse(self.root)

    @cached_property
    def correlations(self) -> Floats:
        product: Floats = self.root.T @ self.root
        return product

    @cached_property
    def _places(self) -> dict[int, int]:
        return {column: place for place, column in enumerate(self.columns.tolist())}

    def places(self, columns: Ints) -> Ints:
        return np.array(sorted(self._places[c] for c in columns.tolist() if c in self._places), dtype=int)

    def vif(self, width: int) -> Floats:
        factors = np.full(width, np.nan)
        factors[self.columns] = np.square(self._inverse).sum(axis=1)
        return factors

    def gvif(self, columns: Ints) -> float:
        """Fox and Monette (1992): unlike the VIF of a dummy, it does not depend on the reference level."""
        places = self.places(columns)
        if not len(places):
            return math.nan
        if 2 * len(places) > len(self.columns):  # the other columns have the same GVIF
            places = np.setdiff1d(np.arange(len(self.columns)), places)
        with np.errstate(over="ignore"):
            return float(np.exp(_log_volume(self.root[:, places]) + _log_volume(self._inverse[places].T)))

    def per_column(self, columns: Ints) -> float:
        """The GVIF on the scale of one column's VIF."""
        return float(self.gvif(columns) ** (1 / max(len(self.places(columns)), 1)))


def _log_volume(columns: Floats) -> float:
    if columns.shape[1] == 1:
        return math.log(np.vdot(columns, columns))
    return float(2 * np.log(np.abs(np.diag(np.linalg.qr(columns, mode="r")))).sum())


def condition_number(r: Floats) -> float:
    """Belsley's: of the design with each column, the intercept too, scaled to unit length."""
    return float(np.linalg.cond(r / np.linalg.norm(r, axis=0)))
