"""A problem's coefficients, with what follows from them at no cost per row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats, Mask
from audit.common.errors import EmptyDesignError
from audit.fitting.solver.axes import Axes
from audit.fitting.solver.compress import Reduced, compress
from audit.fitting.solver.irls import (
    Descent,
    Moments,
    OnRows,
    Quadratic,
    Surface,
    descend,
    expected_moments,
    likelihood,
)
from audit.fitting.solver.penalties import Shrinkage
from audit.fitting.solver.problem import Problem
from audit.fitting.solver.separation import Separation, find_separation
from audit.fitting.solver.within import swept
from audit.formula.sparse_design import stored_width
from audit.models.model import Model
from audit.numerics.algebra import Basis, basis_of, solve_gram, upper_inverse, upper_root
from audit.numerics.blocks import slices
from audit.sampling.folds import FoldedRows
from audit.sampling.sample import Sample
from audit.scoring.folding import folds_for
from audit.scoring.predictions import Predictions

WARM_START_ROWS = 30_000
_PILOT_FROM_ROWS = 3 * WARM_START_ROWS
_LARGE_TOLERANCE = 5e-7
_ALTERNATIONS = 25
_REFINED_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Penalised:
    shrinkage: Shrinkage
    strength: float
    whitener: Floats
    effective_df: float


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem
    reduced: Reduced
    axes: Axes
    descent: Descent
    surface: Surface  # for refits
    null: Floats  # the coefficients that come closest to predicting the mean
    separation: Separation | None = None
    penalised: Penalised | None = None

    @property
    def basis(self) -> Basis:
        return self.axes.basis

    @property
    def beta(self) -> Floats:
        """0 for aliased columns."""
        return self.descent.beta

    @property
    def converged(self) -> bool:
        return self.descent.state != "unfinished" or self.separation is not None

    @property
    def deviance(self) -> float:
        return max(self.descent.moments.deviance, 0.0)

    @property
    def parameters(self) -> float:
        absorber = self.problem.absorber
        return self.penalised.effective_df if self.penalised else self.basis.rank + (absorber.df if absorber else 0)

    @property
    def df_resid(self) -> float:
        return self.problem.sample.n - self.parameters

    @cached_property
    def spans_constant(self) -> bool:
        return self.problem.design.has_intercept or self.basis.spans(self.reduced.constant)

    @cached_property
    def exact(self) -> bool:
        """What is left of the response is rounding noise."""
        if self.penalised or self.separation:
            return not self.separation and self.deviance <= 1e-26 * float(self.reduced.target @ self.reduced.target)
        if self.problem.family.least_squares:
            return self.basis.spans(self.reduced.target, tolerance=1e-13)
        return self.problem.family.free_dispersion and self.deviance < 1e-14 * float(self.problem.sample.weights.sum())

    @property
    def regular(self) -> bool:
        """There are coefficients, and residuals to learn from."""
        return self.converged and self.df_resid > 0 and not self.exact

    @cached_property
    def estimated(self) -> Mask:
        if self.penalised:
            return np.full(len(self.beta), self.converged)
        finite = ~self.separation.infinite if self.separation else self.converged
        return ~self.basis.aliased & finite

    @cached_property
    def estimates(self) -> Floats:
        return np.where(self.estimated, self.beta, np.nan)

    @cached_property
    def _root(self) -> Floats:
        """Upper triangular, with root' root the expected curvature in the basis."""
        problem = self.problem
        if problem.family.least_squares:
            return np.eye(self.basis.rank)
        gram = self.descent.information if problem.family.curvature else self.descent.moments.gram
        gram = expected_moments(problem, self.axes, self.beta)[0] if gram is None else gram
        return self.axes.root_in_basis(upper_root(gram))

    @cached_property
    def whitener(self) -> Floats:
        """(p, r): the design, weighted by the roots of the working weights, times this is orthonormal."""
        if self.penalised:
            return self.penalised.whitener
        return (
            self.basis.inverse if self.problem.family.least_squares else self.basis.inverse @ upper_inverse(self._root)
        )

    def whitened(self, columns: Floats) -> Floats:
        """Compressed columns within the design's span, in the whitener's coordinates."""
        return np.asarray(self._root @ (self.basis.q.T @ columns))

    @cached_property
    def weighted_design(self) -> Floats:
        """The constant and the design, compressed, under the working weights where those are sound."""
        columns = np.column_stack([self.reduced.constant, self.reduced.x])
        sound = self.spans_constant and self.converged and not self.separation and not self.penalised
        return self.whitened(columns) if sound and not self.problem.family.least_squares else columns

    @cached_property
    def plain_moments(self) -> Moments:
        """Under the prior weights alone."""
        if self.problem.family.least_squares:
            return self.descent.moments
        return Quadratic.of_least_squares(self.reduced, self.axes, self.null).moments


def set_up_problems(models: Sequence[Model], sample: Sample) -> list[tuple[Problem, Reduced]]:
    """Each model on the sample, with one set of folds and one compression for all."""
    folds = folds_for(models, sample)
    problems = [
        Problem(model, sample, folds, absorber)
        for model, absorber in swept([each.unswept or each for each in models], sample)
    ]
    return list(zip(problems, compress(problems), strict=True))


def solve(problem: Problem, reduced: Reduced) -> Solution:
    basis = basis_of(reduced.x)
    if not basis.rank:
        raise EmptyDesignError(f"Specification {problem.model.spec.name}: every column of its design is zero.")
    axes = Axes.of(problem, basis)
    if problem.model.spec.penalty:
        return _solve_penalised(problem, reduced, axes)
    start = None
    if problem.sample.n > _PILOT_FROM_ROWS and problem.family.estimates_a_parameter:
        # Passes are costly here, so the parameter is brought near before any fit is taken to its end.
        start = _start(problem, reduced, axes)
        problem = _with_better_parameter(problem, start, WARM_START_ROWS) or problem
        start = maximise(problem, reduced, axes, start, tolerance=0.1)[0].beta
        problem = _with_better_parameter(problem, start) or problem
    descent, surface = maximise(problem, reduced, axes, start)
    for _ in range(_ALTERNATIONS):
        if descent.state == "unfinished" or (better := _with_better_parameter(problem, descent.beta)) is None:
            break
        problem = better
        descent, surface = maximise(problem, reduced, axes, descent.beta)
    # A finite point with zero slope proves that no direction separates; only other outcomes need the search.
    state = descent.state
    separation = None if state == "converged" else find_separation(problem, axes, descent.beta, settled=state == "flat")
    return Solution(problem, reduced, axes, descent, surface, _null(problem, reduced, basis), separation)


def _with_better_parameter(problem: Problem, beta: Floats, most_rows: int | None = None) -> Problem | None:
    """The coefficients and a family's parameter are estimated in turn. They hardly depend on each other."""
    parameter = problem.family.parameter
    if parameter is None or not parameter.estimated:
        return None
    most_rows = most_rows or parameter.most_rows or problem.sample.n
    rows = np.sort(problem.sample.shuffled[:most_rows]) if most_rows < problem.sample.n else None
    mu = problem.family.link.mean(problem.predictor(beta, rows))
    chosen = slice(None) if rows is None else rows
    family = Predictions(problem.sample, chosen, problem.y[chosen], mu, problem.family, problem.family.loss).best_family
    assert family.parameter is not None
    if math.isclose(
        family.parameter.value, parameter.value, rel_tol=1e-7 if problem.sample.n <= _PILOT_FROM_ROWS else 1e-6
    ):
        return None
    return replace(problem, model=replace(problem.model, family=family))


def _null(problem: Problem, reduced: Reduced, basis: Basis) -> Floats:
    family = problem.family
    weights = problem.sample.weights
    if family.least_squares:
        level = reduced.target[0] / reduced.constant[0]
    else:
        mean = np.array(np.average(problem.y, weights=weights))
        level = family.link.link(np.clip(mean, 1e-10, 1 - 1e-10 if family.proportion else np.inf))
        level -= 0 if problem.offset is None else np.average(problem.offset, weights=weights)
    if problem.design.has_intercept:
        return np.append(level, np.zeros(problem.design.width - 1))
    return np.asarray(level * basis.solve(reduced.constant))


def maximise(
    problem: Problem, reduced: Reduced, axes: Axes, near: Floats | None = None, tolerance: float | None = None
) -> tuple[Descent, Surface]:
    """`tolerance` bounds the last step's typical change in the linear predictor."""
    if problem.family.least_squares:
        # Compressing the rows has already taken the one step.
        beta = _refined(problem, axes.basis, axes.basis.solve(reduced.target))
        quadratic = Quadratic.of_least_squares(reduced, axes, beta)
        return Descent(beta, quadratic.moments, "converged"), quadratic

    n = problem.sample.n
    start = _start(problem, reduced, axes) if near is None else near
    rows = OnRows.of(problem, axes)
    scale = abs(reduced.constant[0])

    def descend_from(beta: Floats, tolerance: float) -> Descent:
        newton = likelihood(axes, reduced.indicators)
        return descend(rows, newton, axes, beta, range(problem.folds.count), tolerance=tolerance * scale)

    # The last step is taken, so the coefficients are off by about its square, and their errors by its own size.
    if tolerance or n <= _PILOT_FROM_ROWS:
        descent = descend_from(start, tolerance or 1e-8)
    elif not problem.family.curvature:
        descent = descend_from(start, _LARGE_TOLERANCE)
    elif (descent := descend_from(start, math.sqrt(_LARGE_TOLERANCE))).state == "converged":
        descent = _confirmed(problem, axes, descent, _LARGE_TOLERANCE * scale) or descend_from(
            descent.beta, _LARGE_TOLERANCE
        )
    # No step is taken where there is no curvature, so a slope that is left shows a fit that is stuck.
    usual = np.trace(descent.moments.gram) / axes.basis.rank * scale / math.sqrt(n)
    if descent.state == "converged" and np.linalg.norm(descent.moments.score) > 1e-4 * usual:
        descent = replace(descent, state="unfinished")
    return descent, rows if n <= limits.EXACT_REFIT_ROWS else Quadratic(axes, descent.beta, descent.moments)


def _confirmed(problem: Problem, axes: Axes, descent: Descent, tolerance: float) -> Descent | None:
    """The pass that standard errors need can serve as the last one too. None if it shows that more are needed."""
    information, score = expected_moments(problem, axes, descent.beta)
    step = axes.inverse @ solve_gram(descent.moments.gram, score)
    is_last = np.linalg.norm(axes.basis.coordinates @ step) <= tolerance
    return replace(descent, beta=descent.beta + step, information=information) if is_last else None


def _start(problem: Problem, reduced: Reduced, axes: Axes) -> Floats:
    """In a large sample: the fit to a few rows, carried on to a fifth of them."""
    beta = _null(problem, reduced, axes.basis)
    n = problem.sample.n
    if n <= _PILOT_FROM_ROWS:
        return beta
    newton = likelihood(axes, reduced.indicators)
    tolerance = 1e-2 * abs(reduced.constant[0])
    stages = [(WARM_START_ROWS, 5), (n // 5, 2)] if n // 5 > WARM_START_ROWS else [(WARM_START_ROWS, 5)]
    for rows, iterations in stages:
        pilot = OnRows(problem, axes, _pilot(problem, rows))
        beta = descend(pilot, newton, axes, beta, [0], tolerance=tolerance, iterations=iterations).beta
    return beta


def _refined(problem: Problem, basis: Basis, beta: Floats) -> Floats:
    """One correction in extended precision, where it is cheap. It wins back the digits that large residuals cost."""
    rows = slice(0, problem.sample.n)
    if problem.sample.n * len(beta) > _REFINED_CELLS:
        return beta
    x: Any = problem.block(rows).astype(np.longdouble)
    residuals = problem.y - problem.linear_predictor(beta, x, rows)
    slope = (x @ (problem.sample.weights * residuals)).astype(float)
    return np.asarray(beta + basis.inverse @ (slope @ basis.inverse))


def _pilot(problem: Problem, size: int) -> list[FoldedRows]:
    """So many rows, as one fold."""
    rows = np.sort(problem.sample.shuffled[:size]).astype(np.intp)
    return [
        FoldedRows(rows[part], [0, part.stop - part.start]) for part in slices(len(rows), stored_width(problem.design))
    ]


def _solve_penalised(problem: Problem, reduced: Reduced, axes: Axes) -> Solution:
    penalty = problem.model.spec.penalty
    null = _null(problem, reduced, axes.basis)
    assert penalty is not None
    shrinkage = Shrinkage(problem, reduced, axes, range(problem.folds.count), penalty.l1_ratio)
    exact: Surface = OnRows.of(problem, axes)
    surface = exact
    if problem.family.least_squares:
        exact = surface = maximise(problem, reduced, axes)[1]
    strength = shrinkage.strength(penalty)
    large = not surface.is_quadratic and problem.sample.n > limits.EXACT_REFIT_ROWS
    if strength is None and large:
        mild = shrinkage.fit(exact, problem.sample.weights.mean(), null, precision=1e-3)
        surface = Quadratic(axes, mild.beta, mild.moments)
    strength = strength or shrinkage.tune(surface, null)
    descent = shrinkage.fit(exact, strength, null)
    if large:
        surface = Quadratic(axes, descent.beta, descent.moments)
    penalised = Penalised(shrinkage, strength, *shrinkage.whitener(descent, strength))
    return Solution(problem, reduced, axes, descent, surface, null, penalised=penalised)
