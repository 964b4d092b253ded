"""Would a regression gain from further columns? One least-squares step answers: for a GLM, a score test."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.numerics.absorption import Absorber
from audit.numerics.algebra import inverse_root
from audit.numerics.distributions import f_tail


@dataclass(frozen=True, eq=False)
class WorkingRegression:
    """Pearson residuals, beside an orthonormal basis (r, rows) of the weighted columns that were fitted."""

    q: Floats
    residuals: Floats
    root_weights: Floats
    groups: Ints | None
    free_dispersion: bool
    absorber: Absorber | None = None  # of effects that were fitted too

    @cached_property
    def leverage(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", self.q, self.q) + (self.absorber.leverage if self.absorber else 0))

    @cached_property
    def scores(self) -> Floats:
        """Zero but for rounding."""
        scores: Floats = self.q @ self.residuals
        return scores

    @cached_property
    def sum_of_squares(self) -> float:
        return float(self.residuals @ self.residuals)

    def add(self, columns: Floats) -> AddedColumns:
        """One least-squares step with these unweighted (k, rows) columns as well."""
        weighted = columns * self.root_weights
        squares = np.einsum("ij,ij->i", weighted, weighted)
        scales = 1 / np.sqrt(np.where(squares > 0, squares, 1))
        if self.absorber and len(columns):
            weighted = self.absorber.sweep(columns.astype(float)) * self.root_weights
        inside = weighted @ self.q.T
        gram = weighted @ weighted.T
        root = scales[:, None] * inverse_root((gram - inside @ inside.T) * scales * scales[:, None], 1e-10)
        return AddedColumns(self, weighted, inside, root)

    def on_first(self, rows: int) -> WorkingRegression:
        """The same regression, refitted to so many rows. Absorbed effects need their whole groups, and keep all."""
        if rows >= len(self.residuals) or self.absorber:
            return self
        part = self.q[:, :rows]
        q = inverse_root(part @ part.T, 1e-10).T @ part
        residuals = self.residuals[:rows] - (q @ self.residuals[:rows]) @ q
        groups = None if self.groups is None else self.groups[:rows]
        return WorkingRegression(q, residuals, self.root_weights[:rows], groups, self.free_dispersion)


@dataclass(frozen=True, eq=False)
class AddedColumns:
    """Most additions are dismissed by the classical test, which needs no second pass over the rows."""

    base: WorkingRegression
    weighted: Floats  # (k, rows)
    inside: Floats  # (k, r): their part within the base
    root: Floats  # (k, df): whitens the rest

    @property
    def df(self) -> int:
        return int(self.root.shape[1])

    @cached_property
    def q(self) -> Floats:
        """(df, rows): orthonormal, and orthogonal to the base."""
        return np.asarray(self.root.T @ (self.weighted - self.inside @ self.base.q))

    @cached_property
    def effects(self) -> Floats:
        return np.asarray((self.weighted @ self.base.residuals - self.inside @ self.base.scores) @ self.root)

    @property
    def df_resid(self) -> int:
        return (
            len(self.base.residuals) - len(self.base.q) - self.df - (self.base.absorber.df if self.base.absorber else 0)
        )

    @cached_property
    def residuals(self) -> Floats:
        return np.asarray(self.base.residuals - self.effects @ self.q)

    @cached_property
    def classical_p(self) -> float:
        explained = float(self.effects @ self.effects)
        if not self.df or self.df_resid < 1:
            return 1.0
        noise = max(self.base.sum_of_squares - explained, 1e-300) / self.df_resid
        if self.base.free_dispersion:
            return f_tail(explained / self.df / noise, self.df, self.df_resid)
        return f_tail(explained / self.df, self.df, math.inf)

    @cached_property
    def _leverage(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", self.q, self.q))

    @cached_property
    def _left_out_residuals(self) -> Floats:
        """Leverage is capped, or one remote row would decide every comparison."""
        room = np.maximum(1 - self.base.leverage - self._leverage, 0.2)
        return np.asarray(self.residuals / room)

    @cached_property
    def p_value(self) -> float:
        """The larger of the classical and the robust p: each is too small where the other is not."""
        if self.classical_p > 0.05:
            return self.classical_p
        scores = self.q * self._left_out_residuals
        df_error = float(self.df_resid)
        correction = 1.0
        if self.base.groups is not None and (groups := len(np.unique(self.base.groups))) > self.df + 4:
            scores = np.array([np.bincount(self.base.groups, row) for row in scores])
            df_error = groups - self.df
            correction = (groups - self.df) / groups
        distance = self.effects @ inverse_root(scores @ scores.T, 0.0)
        return max(self.classical_p, f_tail(correction * float(distance @ distance) / self.df, self.df, df_error))

    @property
    def saving(self) -> float:
        """The fall in the held-out sum of squared Pearson residuals, to first order (Takeuchi's criterion)."""
        optimism = 2 * self._leverage @ self._left_out_residuals**2
        return float(self.effects @ self.effects - optimism)
