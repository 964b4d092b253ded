"""A fit row by row: fitted values, residuals, leverage and Cook's distance."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Ints, Mask, Rows
from audit.fitting.solver.scan import PINNED, Scan, whiten
from audit.fitting.solver.solution import Solution
from audit.numerics.order_statistics import extremes

_MOST_RANKED = 5_000


@dataclass(frozen=True, eq=False)
class Residuals:
    """Each array has a value for each row of the fit's sample."""

    _solution: Solution
    _scan: Scan

    @property
    def eta(self) -> Floats:
        return self._scan.eta

    @cached_property
    def mu(self) -> Floats:
        return self._solution.problem.family.link.mean(self.eta)

    @property
    def pearson(self) -> Floats:
        """For least squares, the residuals times the roots of their weights."""
        return self._scan.residuals

    @property
    def leverage(self) -> Floats:
        return self._scan.leverage

    @property
    def pinned(self) -> Mask:
        """The rows of leverage 1."""
        return self._scan.pinned

    @cached_property
    def dispersion(self) -> float:
        """Pearson's estimate; 1 where the family fixes it."""
        solution = self._solution
        if not solution.problem.family.free_dispersion:
            return 1.0
        return float(self.pearson @ self.pearson) / solution.df_resid if solution.regular else math.nan

    @cached_property
    def standardised(self) -> Floats:
        """Unit variance under the model; NaN for rows of leverage 1."""
        room = 1 - self.leverage
        room[room < PINNED] = np.nan
        return np.asarray(self.pearson / np.sqrt(room * self.dispersion))

    def cooks_distance(self, positions: Rows) -> Floats:
        leverage = self.leverage[positions]
        return np.asarray(self.standardised[positions] ** 2 * leverage / ((1 - leverage) * self._solution.parameters))

    @cached_property
    def by_influence(self) -> Ints:
        """The rows with the largest Cook's distances, largest first."""
        return extremes(self.cooks_distance(slice(None)), _MOST_RANKED)

    def studentised(self, positions: Ints) -> Floats:
        """R's `rstudent`: for each row, about the root of the deviance that is saved by leaving it out."""
        solution = self._solution
        problem = solution.problem
        family = problem.family
        df = solution.df_resid
        if family.least_squares:
            residuals = self.standardised[positions]
            return np.asarray(residuals * np.sqrt(max(df - 1, 0) / np.maximum(df - residuals**2, 1e-12)))
        deviances = problem.sample.weights[positions] * family.deviance(problem.y[positions], self.mu[positions]).clip(
            0
        )
        pearson = self.pearson[positions]
        room = np.where(self.pinned[positions], np.nan, 1 - self.leverage[positions])
        saved = deviances + pearson**2 * (1 - room) / room
        if family.free_dispersion or family.parameter:
            left = solution.deviance - deviances / room  # only approximate, so an extreme row can take it below 0
            saved /= np.where(left > 0, left, np.nan) / max(df - 1, 1)
        return np.asarray(np.sign(pearson) * np.sqrt(saved))

    def cdf(self, positions: Ints) -> tuple[Floats, Floats]:
        """P(Y < y) and P(Y <= y) under the fitted model."""
        problem = self._solution.problem
        sizes = problem.sample.trials if problem.family.grouped else problem.sample.weights
        dispersion = self.dispersion / sizes[positions]
        return problem.family.cdf(problem.y[positions], self.mu[positions], dispersion)

    def normal_scores(self, positions: Ints) -> Floats:
        """Residuals that are standard normal under the model: randomised quantile residuals (Dunn and Smyth, 1996)."""
        problem = self._solution.problem
        if problem.family.least_squares:
            return self.standardised[positions]
        low, high = self.cdf(positions)
        chance = low + (high - low) * problem.sample.random("quantile residuals").random(len(positions))
        return np.asarray(special.ndtri(chance.clip(1e-16, 1 - 1e-16)))

    def hat_factor(self, positions: Rows) -> Floats:
        """(rank, rows): Q, where Q'Q is these rows' block of the hat matrix."""
        return whiten(self._solution, positions)[0]

    @cached_property
    def leave_one_out_rmse(self) -> float:
        """In closed form, over the rows that can be left out. A lasso's active set would change, so it has none."""
        problem = self._solution.problem
        penalty = problem.model.spec.penalty
        if not problem.family.least_squares or not self._solution.regular or (penalty and penalty.l1_ratio):
            return math.nan
        squares = self.standardised**2 / (1 - self.leverage)
        weight = problem.sample.weights.sum(where=~self.pinned)
        return math.sqrt(np.nansum(squares) * self.dispersion / weight)
