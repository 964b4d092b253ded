"""A seeded sample of a fit's rows, held whole, for work that is too costly on every row."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.arrays import Floats, Ints
from audit.fitting.algebra import inverse_root
from audit.fitting.distributions import f_tail
from audit.fitting.folds import stretches
from audit.fitting.sample import Sample
from audit.fitting.solution import Solution

PROBE_ROWS = 20_000
_FEWEST_DEPENDENCE_GROUPS = 10


def dependence_groups(sample: Sample) -> Ints | None:
    """Groups that are nearly independent of each other: the clusters, or stretches of time."""
    for groups in (sample.clusters, None if sample.periods is None else stretches(sample.periods, _stretches(sample))):
        if groups is not None and groups.max() + 1 >= _FEWEST_DEPENDENCE_GROUPS:
            return groups
    return None


def _stretches(sample: Sample) -> int:
    return int(np.clip(1.5 * math.sqrt(sample.n), _FEWEST_DEPENDENCE_GROUPS, 100))


@dataclass(frozen=True, eq=False)
class Working:
    """Pearson residuals, beside an orthonormal basis (r, rows) of the weighted columns that were fitted."""

    q: Floats
    residuals: Floats
    root_weights: Floats
    groups: Ints | None
    free_dispersion: bool

    @cached_property
    def leverage(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", self.q, self.q))

    @cached_property
    def scores(self) -> Floats:
        """Zero but for rounding."""
        return self.q @ self.residuals

    @cached_property
    def sum_of_squares(self) -> float:
        return float(self.residuals @ self.residuals)

    def add(self, columns: Floats) -> "Addition":
        """One least-squares step with these unweighted (k, rows) columns as well."""
        weighted = columns * self.root_weights
        inside, gram = weighted @ self.q.T, weighted @ weighted.T
        scales = 1 / np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1))
        root = scales[:, None] * inverse_root((gram - inside @ inside.T) * scales * scales[:, None], 1e-10)
        return Addition(self, weighted, inside, root)


@dataclass(frozen=True, eq=False)
class Addition:
    """Most additions are dismissed by the classical test, which needs no second pass over the rows."""

    base: Working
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
        return len(self.base.residuals) - len(self.base.q) - self.df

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
        scores, df_error = self.q * self._left_out_residuals, float(self.df_resid)
        correction = 1.0
        if self.base.groups is not None and (groups := len(np.unique(self.base.groups))) > self.df + 4:
            scores = np.array([np.bincount(self.base.groups, row) for row in scores])
            df_error, correction = groups - self.df, (groups - self.df) / groups
        distance = self.effects @ inverse_root(scores @ scores.T, 0.0)
        return max(self.classical_p, f_tail(correction * float(distance @ distance) / self.df, self.df, df_error))

    @property
    def saving(self) -> float:
        """The fall in the held-out sum of squared Pearson residuals, to first order (Takeuchi's criterion)."""
        optimism = 2 * self._leverage @ self._left_out_residuals**2
        return float(self.effects @ self.effects - optimism)


@dataclass(frozen=True, eq=False)
class Probe:
    positions: Ints  # in the sample's seeded order
    whole: bool
    x: Floats  # (p, rows), unweighted
    y: Floats
    eta: Floats
    mu: Floats
    weights: Floats
    working: Working
    to_coefficients: Floats  # (p, r): from the coordinates of working.q
    deviance: float
    binary: bool
    loss_name: str  # of what `gain` is a share

    def gain(self, saving: float) -> float:
        """A saving of deviance as the relative fall in log loss, or else in root mean deviance."""
        left = float(np.clip(1 - saving / self.deviance, 0, 1))
        return 1 - (left if self.binary else math.sqrt(left))

    @property
    def rows(self) -> int:
        return len(self.positions)

    @property
    def caveat(self) -> str:
        return "" if self.whole else f" Judged on a seeded sample of {self.rows:,} rows."


def draw_probe(solution: Solution, groups: Ints | None) -> Probe:
    problem, width = solution.problem, solution.problem.design.width
    positions = problem.sample.shuffled[: max(min(PROBE_ROWS, 100 * PROBE_ROWS // width), 10 * width)]
    x = problem.block(positions)
    eta, y, weights = (
        problem.linear_predictor(solution.beta, x, positions),
        problem.y[positions],
        problem.sample.weights,
    )
    mu, root_weights, residuals = problem.working(eta, positions)
    root_weights = np.ones(len(positions)) if root_weights is None else root_weights
    z = solution.basis.inverse.T @ x * root_weights
    gram = z @ z.T
    root = inverse_root(gram, 1e-13 * np.trace(gram))
    q = root.T @ z
    binary, sampled_groups = problem.family.binary, None if groups is None else groups[positions]
    working = Working(q, residuals - (q @ residuals) @ q, root_weights, sampled_groups, not binary)
    deviance = float(weights[positions] @ problem.family.deviance(y, mu))
    whole, to_coefficients = len(positions) == problem.sample.n, solution.basis.inverse @ root
    loss = "log loss" if binary else "RMSE" if problem.family.least_squares else "root mean deviance"
    return Probe(positions, whole, x, y, eta, mu, weights[positions], working, to_coefficients, deviance, binary, loss)


def bends(x: Floats) -> Floats:
    """(k, rows): a restricted cubic spline in x, on Harrell's five quantiles. The first rows of x place the knots."""
    early = np.sort(x[:2_000])
    knots = np.unique(early[(np.array([0.05, 0.275, 0.5, 0.725, 0.95]) * len(early)).astype(int)])
    if len(knots) < 3:
        knots = np.unique(np.quantile(np.unique(early), [0, 0.3, 0.6, 1]))
    if len(knots) < 3:
        return np.zeros((0, len(x)))
    u, knots = (x - knots[0]) / np.ptp(knots), (knots - knots[0]) / np.ptp(knots)
    cubes = np.maximum(u - knots[:, None], 0)
    cubes *= cubes * cubes
    slopes = (cubes[:-1] - cubes[-1]) / (1 - knots[:-1, None])
    slopes[:-1] -= slopes[-1]
    slopes[-1] = u
    return np.asarray(slopes)
