"""The third thing that a check may need: the same model without some rows, with other columns, or penalised."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.fitting.refitting.held_out import deviances_without
from audit.fitting.solver.axes import Axes
from audit.fitting.solver.irls import OnRows
from audit.fitting.solver.penalties import Shrinkage
from audit.fitting.solver.scan import whiten
from audit.fitting.solver.solution import Solution, maximise, set_up_problems, solve
from audit.formula import woe
from audit.formula.design import CONSTANT, Design
from audit.formula.learned import with_other_evidence
from audit.models.model import Model
from audit.numerics.algebra import basis_of, inverse_root
from audit.sampling.sample import Sample

if TYPE_CHECKING:
    from audit.fitting.fit import Fit


_RELEARNED_ROWS = 100_000
_FEWEST_SPLITS = 3


@dataclass(frozen=True, eq=False)
class DeletionStep:
    """What one Newton step says of deleting some rows. It is exact for least squares."""

    change: Floats  # the coefficients with the rows, less those without
    gaps: Floats  # the rows' Pearson residuals from the fit without them, allowing for its uncertainty there
    misfit: float  # the fall in the sum of squared Pearson residuals


@dataclass(frozen=True, eq=False)
class PenaltyPath:
    settings: list[float]  # of `alpha` or `C`, the strongest penalty first
    coefficients: Floats  # (settings, p)
    chosen: int


@dataclass(frozen=True, eq=False)
class Refitting:
    _solution: Solution
    _as_fit: Callable[[Solution], Fit]

    def on(self, sample: Sample, model: Model | None = None) -> Fit:
        """This model, or another, with the same type of standard error."""
        (problem,) = set_up_problems([model or self._solution.problem.model], sample)
        return self._as_fit(solve(*problem))

    def without_rows(self, positions: Ints) -> Fit:
        return self.on(self._solution.problem.sample.without(positions))

    def deletion_step(self, positions: Ints) -> DeletionStep:
        q, _, residuals = whiten(self._solution, positions)
        # A few rows change the curvature only in the few directions that they span.
        directions, q = np.linalg.qr(q)
        score = q @ residuals
        root = inverse_root(np.eye(len(q)) - q @ q.T, 1e-15 * len(directions))
        step = root @ (root.T @ score)
        gaps = (residuals + step @ q) / np.sqrt(1 + np.square(root.T @ q).sum(axis=0))
        change = self._solution.whitener @ (directions @ step)
        return DeletionStep(change, gaps, float(residuals @ residuals + step @ score))

    def held_out_relearned(self) -> Floats:
        """The held-out linear predictor of a model whose encoding has seen the outcomes. Each fold learns it anew."""
        problem = self._solution.problem
        sample = problem.sample
        folds = problem.folds
        eta = np.full(sample.n, np.nan)
        most = folds.count if sample.n <= _RELEARNED_ROWS else _FEWEST_SPLITS
        for training, scored in folds.coarse_splits(range(folds.count), most):
            rows = sample.without(np.flatnonzero(~np.isin(folds.of_row, training)))
            frame = sample.frame.afresh()
            evidence = woe.Evidence(rows.mask, problem.model.y, sample.table_weights)
            encoding = with_other_evidence(problem.model.encoding, frame, evidence)
            model = replace(problem.model, encoding=encoding, design=Design.of(encoding, frame))
            beta = self.on(rows, model).beta
            unseen = np.isin(folds.of_row, scored)
            for part in model.design.parts:
                if part.variable.levels:
                    codes = part.codes(sample.in_table(slice(None)))
                    unseen &= np.isin(codes, codes[np.isin(folds.of_row, training)])
            if len(positions := np.flatnonzero(unseen)):
                eta[positions] = replace(problem, model=model).predictor(beta, positions)
        return eta

    def held_out_without(self, groups: Sequence[Ints]) -> Floats:
        """For each group of columns: the held-out deviance without it, over that with it."""
        deviances = deviances_without(self._solution, groups)
        return deviances[1:] / deviances[0] if deviances[0] > 0 else np.full(len(groups), np.nan)

    def slope_alone(self, column: int) -> float:
        """The coefficient of a term's one column, in a model of that column and an intercept."""
        problem = self._solution.problem
        reduced = self._solution.reduced
        if problem.family.least_squares:
            x = reduced.x[1:, column]
            return float(x @ reduced.target[1:] / (x @ x))
        piece = problem.design.pieces[[span.start for span in problem.design.spans].index(column)]
        smaller = replace(problem, model=replace(problem.model, design=Design([CONSTANT, piece])))
        reduced = replace(reduced, columns=np.array([0, reduced.columns[column]]))
        return float(maximise(smaller, reduced, Axes.of(smaller, basis_of(reduced.x)))[0].beta[1])

    def default_ridge(self, *, standardise: bool) -> Floats:
        """The coefficients under scikit-learn's default for logistic regression: L2 with C = 1."""
        solution = self._solution
        ridge = self._ridge(standardise=standardise)
        if solution.separation:
            return ridge.fit(OnRows.of(solution.problem, solution.axes), 1.0, solution.null).beta
        return ridge.fit(solution.surface, 1.0, solution.beta).beta

    def penalty_path(self) -> PenaltyPath:
        """Through the fit's own penalty; for a fit with none, through the default ridge."""
        solution = self._solution
        shrinkage = solution.penalised.shrinkage if solution.penalised else self._ridge(standardise=True)
        chosen = solution.penalised.strength if solution.penalised else 1.0
        strengths = np.unique([*shrinkage.grid(), chosen])[::-1]
        fits = shrinkage.path(solution.surface, strengths, solution.null)
        return PenaltyPath(
            settings=[shrinkage.setting(float(strength)) for strength in strengths],
            coefficients=np.array([fit.beta for fit in fits]),
            chosen=int(np.flatnonzero(strengths == chosen)[0]),
        )

    def _ridge(self, *, standardise: bool) -> Shrinkage:
        solution = self._solution
        every_fold = range(solution.problem.folds.count)
        return Shrinkage(solution.problem, solution.reduced, solution.axes, every_fold, 0.0, standardise)
