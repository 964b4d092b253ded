"""Coordinates in which a design's normal equations are well conditioned."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy import sparse

from audit.common.arrays import Floats, Matrix
from audit.fitting.solver.compress import is_worth_products
from audit.fitting.solver.problem import Problem
from audit.numerics.algebra import MOST_ROUNDING, Basis
from audit.numerics.matrices import dense


@dataclass(frozen=True, eq=False)
class Axes:
    """Those of the orthonormal basis; or, if they will do, the design's own columns at unit length.

    Its own columns spare a matrix product for each row, and keep a sparse design sparse.
    """

    basis: Basis
    are_columns: bool

    @classmethod
    def of(cls, problem: Problem, basis: Basis) -> Axes:
        is_large = is_worth_products(problem.sample.n, problem.design.width)
        return cls(basis, is_large and basis.rounding <= MOST_ROUNDING)

    @cached_property
    def _lengths(self) -> Floats:
        return np.asarray(np.linalg.norm(self.basis.r, axis=0))

    @cached_property
    def inverse(self) -> Matrix:
        """(p, r): from a move along the axes to the change in the coefficients."""
        basis = self.basis
        if not self.are_columns:
            return basis.inverse
        return sparse.csr_array((1 / self._lengths, (basis.kept, np.arange(basis.rank))), shape=basis.inverse.shape)

    @cached_property
    def coordinates(self) -> Matrix:
        """(r, p): the way back."""
        basis = self.basis
        if not self.are_columns:
            return basis.coordinates
        multiples = np.eye(len(basis.aliased))
        multiples[:, basis.aliased] = basis.solve(basis.matrix[:, basis.aliased])
        return sparse.csr_array(multiples[basis.kept] * self._lengths[:, None])

    def turned(self, block: Matrix) -> Matrix:
        """(r, rows) from a (p, rows) block, which may be overwritten."""
        if not self.are_columns:
            return self.inverse.T @ dense(block)
        if not isinstance(block, np.ndarray):
            return self.inverse.T @ block
        block = block[self.basis.kept] if self.basis.aliased.any() else block
        block *= 1 / self._lengths[:, None]
        return block

    def turned_twice(self, products: Matrix) -> Matrix:
        """(r, r) from the columns' (p, p) inner products, which may be overwritten."""
        return self.turned(self.turned(products).T)

    def root_in_basis(self, root: Floats) -> Floats:
        """The triangular root of a curvature, as the orthonormal basis sees it."""
        return np.asarray(root * self._lengths @ self.basis.inverse[self.basis.kept]) if self.are_columns else root
