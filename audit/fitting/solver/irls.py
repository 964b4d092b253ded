"""Iteratively reweighted least squares, in coordinates where the design is orthonormal.

There the normal equations are as well conditioned as the working weights, whatever the design, so each
iteration needs only fast matrix products. Least squares is the case in which the first step is exact.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal, Protocol

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats
from audit.fitting.solver.compress import Reduced
from audit.fitting.solver.problem import Problem
from audit.numerics.algebra import Basis, solve_gram
from audit.numerics.blocks import parallel_map
from audit.sampling.folds import FoldedRows

_KEPT_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Moments:
    """The deviance, and its curvature and slope in orthonormal coordinates, for each of some folds."""

    grams: Floats  # (folds, r, r)
    scores: Floats  # (folds, r)
    deviances: Floats

    def of(self, folds: Sequence[int]) -> Moments:
        chosen = list(folds)
        return Moments(self.grams[chosen], self.scores[chosen], self.deviances[chosen])

    def plus(self, other: Moments) -> Moments:
        return Moments(self.grams + other.grams, self.scores + other.scores, self.deviances + other.deviances)

    @property
    def gram(self) -> Floats:
        return np.asarray(self.grams.sum(axis=0))

    @property
    def score(self) -> Floats:
        return np.asarray(self.scores.sum(axis=0))

    @property
    def deviance(self) -> float:
        return float(self.deviances.sum())


class Surface(Protocol):
    """The deviance as a function of the coefficients."""

    @property
    def is_quadratic(self) -> bool: ...

    def at(self, beta: Floats, folds: Sequence[int]) -> Moments: ...


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Costs nothing per row. Exact for least squares; for other families, right to second order near `centre`."""

    basis: Basis
    centre: Floats
    moments: Moments
    is_quadratic = True

    @classmethod
    def of_least_squares(cls, reduced: Reduced, basis: Basis, centre: Floats) -> Quadratic:
        grams = []
        scores = []
        deviances = []
        for factor in reduced.shared.folds:
            x = factor[:, reduced.columns]
            z = x @ basis.inverse
            residuals = factor[:, reduced.target_column] - x @ centre
            grams.append(z.T @ z)
            scores.append(residuals @ z)
            deviances.append(residuals @ residuals)
        return cls(basis, centre, Moments(np.array(grams), np.array(scores), np.array(deviances)))

    def at(self, beta: Floats, folds: Sequence[int]) -> Moments:
        here = self.moments.of(folds)
        move = self.basis.coordinates @ (beta - self.centre)
        scores = here.scores - here.grams @ move
        return Moments(here.grams, scores, here.deviances - (here.scores + scores) @ move)


@dataclass(frozen=True, eq=False)
class OnRows:
    """One pass over the rows for each evaluation."""

    problem: Problem
    basis: Basis
    windows: Sequence[FoldedRows]
    is_quadratic = False
    _kept: dict[FoldedRows, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, basis: Basis) -> OnRows:
        return cls(problem, basis, problem.folds.windows(problem.design.width))

    def at(self, beta: Floats, folds: Sequence[int]) -> Moments:
        position = self.basis.coordinates @ beta
        rows = sum(len(window.positions) for window in self.windows)
        return reduce(
            Moments.plus, parallel_map(lambda window: self._sums(position, window, folds), self.windows, rows)
        )

    def _orthonormal(self, window: FoldedRows) -> Floats:
        """A small design is kept, since folds and tuning return to it many times."""
        z = self._kept.get(window)
        if z is None:
            z = self.basis.inverse.T @ self.problem.block(window.positions)
            if self.problem.sample.n * self.basis.rank <= _KEPT_CELLS:
                self._kept[window] = z
        return z

    def _sums(self, position: Floats, window: FoldedRows, folds: Sequence[int]) -> Moments:
        problem = self.problem
        rows = window.positions
        z = self._orthonormal(window)
        parts = [slice(window.starts[fold], window.starts[fold + 1]) for fold in folds]
        curvature = problem.family.curvature
        # A wild trial step may overflow; its deviance is then no better, and the step is halved.
        with np.errstate(over="ignore", invalid="ignore"):
            mu, root_weights, residuals = problem.working(problem.linear_predictor(position, z, rows), rows)
            z = z if root_weights is None else z * root_weights
            deviances = problem.sample.weights[rows] * problem.family.deviance(problem.y[rows], mu)
            bent = z if curvature is None else z * np.sqrt(curvature(problem.y[rows], mu))
            return Moments(
                np.array([bent[:, part] @ bent[:, part].T for part in parts]),
                np.array([z[:, part] @ residuals[part] for part in parts]),
                np.array([deviances[part].sum() for part in parts]),
            )


@dataclass(frozen=True, eq=False)
class Objective:
    """What is added to the deviance, and the coefficients that minimise the sum's quadratic approximation."""

    propose: Callable[[Moments, Floats], Floats]
    penalty: Callable[[Floats], float] = lambda _: 0.0


def likelihood(basis: Basis) -> Objective:
    return Objective(lambda moments, beta: beta + basis.inverse @ solve_gram(moments.gram, moments.score))


@dataclass(frozen=True, eq=False)
class Descent:
    beta: Floats
    moments: Moments
    # "flat": the deviance has stopped falling while the coefficients still move, as under separation.
    state: Literal["converged", "flat", "unfinished"]


def descend(
    surface: Surface,
    objective: Objective,
    basis: Basis,
    beta: Floats,
    folds: Sequence[int],
    *,
    tolerance: float,
    iterations: int = limits.ITERATIONS,
) -> Descent:
    """`tolerance` bounds the length of the last step in orthonormal coordinates."""
    moments = surface.at(beta, folds)
    negligible = 1e-10 * moments.deviance
    last_length = np.inf
    for _ in range(iterations):
        step = objective.propose(moments, beta) - beta
        move = basis.coordinates @ step
        length = float(np.linalg.norm(move))
        if surface.is_quadratic:
            return Descent(beta + step, surface.at(beta + step, folds), "converged")
        if length <= tolerance:
            return Descent(beta + step, Quadratic(basis, beta, moments).at(beta + step, range(len(folds))), "converged")
        if move @ moments.gram @ move <= negligible and length > 0.9 * last_length:
            return Descent(beta, moments, "flat")
        ceiling = (moments.deviance + objective.penalty(beta)) * (1 + 1e-13) + 1e-3 * negligible
        for _ in range(40):
            trial = surface.at(beta + step, folds)
            if trial.deviance + objective.penalty(beta + step) <= ceiling:
                break
            step = step / 2
        else:
            break
        beta = beta + step
        moments = trial
        last_length = length
    return Descent(beta, moments, "unfinished")
