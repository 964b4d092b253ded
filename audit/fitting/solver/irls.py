"""Iteratively reweighted least squares, along axes on which the design is well conditioned.

Each iteration then needs only fast matrix products. Least squares is the case in which the first step is exact.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal, Protocol

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats, Mask, Matrix
from audit.fitting.solver.axes import Axes
from audit.fitting.solver.compress import Reduced
from audit.fitting.solver.problem import Problem
from audit.formula.sparse_design import stored_width
from audit.numerics.algebra import solve_gram
from audit.numerics.blocks import parallel_map
from audit.numerics.matrices import dense, summed, weigh
from audit.sampling.folds import FoldedRows

_KEPT_CELLS = 3_000_000
_LONGEST_STEP = 4


@dataclass(frozen=True, eq=False)
class Moments:
    """The deviance, and its curvature and slope along the axes, for each of some folds."""

    grams: list[Matrix]  # each (r, r)
    scores: Floats  # (folds, r)
    deviances: Floats

    def of(self, folds: Sequence[int]) -> Moments:
        chosen = list(folds)
        return Moments([self.grams[fold] for fold in chosen], self.scores[chosen], self.deviances[chosen])

    def plus(self, other: Moments) -> Moments:
        return Moments(summed([self.grams, other.grams]), self.scores + other.scores, self.deviances + other.deviances)

    def bends(self, move: Floats) -> Floats:
        """(folds, r): each curvature times the move."""
        return np.array([gram @ move for gram in self.grams])

    @property
    def gram(self) -> Floats:
        return dense(sum(self.grams))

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

    def deviance(self, beta: Floats, folds: Sequence[int]) -> float: ...


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Costs nothing per row. Exact for least squares; for other families, right to second order near `centre`."""

    axes: Axes
    centre: Floats
    moments: Moments
    is_quadratic = True

    @classmethod
    def of_least_squares(cls, reduced: Reduced, axes: Axes, centre: Floats) -> Quadratic:
        columns = reduced.columns
        misses = np.zeros(reduced.shared.whole.shape[1])  # the residuals, as a combination of the shared columns
        misses[reduced.target_column] = 1
        np.subtract.at(misses, columns, centre)
        grams = []
        scores = []
        deviances = []
        for fold in reduced.shared.folds:
            residuals = fold @ misses
            if reduced.shared.are_products:
                grams.append(axes.turned_twice(fold[columns][:, columns]))
                scores.append(residuals[columns] @ axes.inverse)
                deviances.append(residuals @ misses)
            else:
                z = axes.turned(fold[:, columns].T)
                grams.append(z @ z.T)
                scores.append(z @ residuals)
                deviances.append(residuals @ residuals)
        return cls(axes, centre, Moments(grams, np.array(scores), np.array(deviances)))

    def at(self, beta: Floats, folds: Sequence[int]) -> Moments:
        here = self.moments.of(folds)
        move = self.axes.coordinates @ (beta - self.centre)
        scores = here.scores - here.bends(move)
        return Moments(here.grams, scores, here.deviances - (here.scores + scores) @ move)

    def deviance(self, beta: Floats, folds: Sequence[int]) -> float:
        return self.at(beta, folds).deviance


@dataclass(frozen=True, eq=False)
class OnRows:
    """One pass over the rows for each evaluation."""

    problem: Problem
    axes: Axes
    windows: Sequence[FoldedRows]
    is_quadratic = False
    _kept: dict[FoldedRows, Matrix] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, axes: Axes) -> OnRows:
        return cls(problem, axes, problem.folds.windows(stored_width(problem.design)))

    def at(self, beta: Floats, folds: Sequence[int]) -> Moments:
        axes = self.axes
        position = beta if axes.are_columns else axes.coordinates @ beta
        rows = sum(len(window.positions) for window in self.windows)
        sums = reduce(Moments.plus, parallel_map(lambda each: self._sums(position, each, folds), self.windows, rows))
        if not axes.are_columns:
            return sums
        return Moments(list(map(axes.turned_twice, sums.grams)), sums.scores @ axes.inverse, sums.deviances)

    def deviance(self, beta: Floats, folds: Sequence[int]) -> float:
        """Alone, it needs no product of the columns."""
        problem = self.problem
        position = beta if self.axes.are_columns else self.axes.coordinates @ beta
        total = 0.0
        for window in self.windows:
            z = self._block(window)
            for part in window.parts(folds):
                rows = window.positions[part]
                mu = problem.family.link.mean(problem.linear_predictor(position, z[:, part], rows))
                total += float(problem.sample.weights[rows] @ problem.family.deviance(problem.y[rows], mu))
        return total

    def _block(self, window: FoldedRows) -> Matrix:
        """A small design is kept, since folds and tuning return to it many times."""
        if window in self._kept:
            return self._kept[window]
        z = self.problem.lean_block(window.positions)
        z = z if self.axes.are_columns else self.axes.turned(z)  # plain columns are scaled once they are summed
        if self.problem.sample.n * stored_width(self.problem.design) <= _KEPT_CELLS:
            self._kept[window] = z
        return z

    def _sums(self, position: Floats, window: FoldedRows, folds: Sequence[int]) -> Moments:
        problem = self.problem
        rows = window.positions
        z = self._block(window)
        parts = window.parts(folds)
        y = problem.y[rows]
        curvature = problem.family.curvature
        # A wild trial step may overflow; its deviance is then no better, and the step is halved.
        with np.errstate(over="ignore", invalid="ignore"):
            mu, root_weights, residuals = problem.working(problem.linear_predictor(position, z, rows), rows)
            deviances = problem.family.deviance(y, mu)
            if problem.sample.weighted:
                deviances *= problem.sample.weights[rows]
            pulls = residuals if root_weights is None else residuals * root_weights
            scores = np.array([z[:, part] @ pulls[part] for part in parts])
            if root_weights is not None:
                z = z.copy() if window in self._kept else z
                weigh(z, root_weights if curvature is None else root_weights * np.sqrt(curvature(y, mu)))
            return Moments(window.products(z, folds), scores, np.array([deviances[part].sum() for part in parts]))


@dataclass(frozen=True, eq=False)
class PartlyQuadratic:
    """Exact on the rows whose predictions move far, and quadratic on the many others."""

    exact: OnRows
    rest: Quadratic
    is_quadratic = False

    @classmethod
    def of(cls, problem: Problem, axes: Axes, centre: Floats, is_exact: Mask) -> Surface:
        width = stored_width(problem.design)
        exact, rest = (
            OnRows(problem, axes, problem.folds.windows(width, np.flatnonzero(rows))) for rows in (is_exact, ~is_exact)
        )
        if not rest.windows:
            return exact
        return cls(exact, Quadratic(axes, centre, rest.at(centre, range(problem.folds.count))))

    def at(self, beta: Floats, folds: Sequence[int]) -> Moments:
        return self.exact.at(beta, folds).plus(self.rest.at(beta, folds))

    def deviance(self, beta: Floats, folds: Sequence[int]) -> float:
        return self.exact.deviance(beta, folds) + self.rest.deviance(beta, folds)


def expected_moments(problem: Problem, axes: Axes, beta: Floats) -> tuple[Floats, Floats]:
    """The expected curvature, on which standard errors rest where the steps use the observed one, and the slope."""

    def multiply(rows: slice) -> list[Matrix]:
        z, _, residuals = problem.weighted_block(beta, rows)
        z = z if axes.are_columns else axes.turned(z)
        return [z @ z.T, z @ residuals]

    gram, score = summed(parallel_map(multiply, problem.parts, problem.sample.n))
    return (dense(axes.turned_twice(gram)), score @ axes.inverse) if axes.are_columns else (gram, score)


@dataclass(frozen=True, eq=False)
class Objective:
    """What is added to the deviance, and the coefficients that minimise the sum's quadratic approximation."""

    propose: Callable[[Moments, Floats], Floats]
    penalty: Callable[[Floats], float] = lambda _: 0.0


def likelihood(axes: Axes, indicators: Mask | None = None) -> Objective:
    """With `indicators`, a step is shortened until it moves none of those columns' coefficients far.

    Newton's method can throw a small level so far that the likelihood is flat there, while the other rows' gain hides
    it from the line search.
    """

    def propose(moments: Moments, beta: Floats) -> Floats:
        step = axes.inverse @ solve_gram(moments.gram, moments.score)
        longest = 0 if indicators is None else np.abs(step[indicators]).max(initial=0)
        return np.asarray(beta + step / max(longest / _LONGEST_STEP, 1))

    return Objective(propose)


@dataclass(frozen=True, eq=False)
class Descent:
    beta: Floats
    moments: Moments
    # "flat": the deviance has stopped falling while the coefficients still move, as under separation.
    state: Literal["converged", "flat", "unfinished"]
    information: Floats | None = None  # the expected curvature, if it was worked out on the way


def descend(
    surface: Surface,
    objective: Objective,
    axes: Axes,
    beta: Floats,
    folds: Sequence[int],
    *,
    tolerance: float,
    iterations: int = limits.ITERATIONS,
    moments: Moments | None = None,
) -> Descent:
    """`tolerance` bounds the length of the last step in orthonormal coordinates. `moments` are those at `beta`."""
    moments = moments or surface.at(beta, folds)
    negligible = 1e-10 * moments.deviance
    last_length = np.inf
    for _ in range(iterations):
        step = objective.propose(moments, beta) - beta
        move = axes.coordinates @ step
        length = float(np.linalg.norm(axes.basis.coordinates @ step))
        if surface.is_quadratic:
            return Descent(beta + step, surface.at(beta + step, folds), "converged")
        if length <= tolerance:
            return Descent(beta + step, Quadratic(axes, beta, moments).at(beta + step, range(len(folds))), "converged")
        if moments.bends(move).sum(axis=0) @ move <= negligible and length > 0.9 * last_length:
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
