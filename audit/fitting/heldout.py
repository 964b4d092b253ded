"""Predictions for rows that the coefficients did not see, and their errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audit.arrays import Floats, Ints, Mask
from audit.fitting.blocks import slices, spread
from audit.fitting.families import BINOMIAL, LOG
from audit.fitting.folds import MOST_UNSCORED
from audit.fitting.model import Problem
from audit.fitting.solution import Solution
from audit.fitting.solver import descend, likelihood

# Enough to converge from the full fit, and too few for a separated fold to reach certainty.
_FOLD_ITERATIONS = 6


def held_out_predictor(solution: Solution) -> Floats:
    """The linear predictor of each row from the fit on its training folds; NaN where there is none."""
    problem = solution.problem
    eta = np.full(problem.sample.n, np.nan)
    if not solution.converged:
        return eta
    fits = {fold: _fit_on(solution, training) for training, fold in problem.folds.splits()}
    unscored = np.full(problem.design.width, np.nan)
    betas = np.array([fits[fold][0] if fold in fits else unscored for fold in range(problem.folds.count)])
    blind_spots = {fold: directions for fold, (_, directions) in fits.items() if directions.size}

    def predict(rows: slice) -> None:
        x, folds = problem.block(rows), problem.folds.of_row[rows]
        eta[rows] = (betas @ x).ravel()[folds.astype(np.intp) * len(folds) + np.arange(len(folds))]
        for fold, directions in blind_spots.items():
            members = np.flatnonzero(folds == fold)
            reach = np.linalg.norm(directions.T @ x[:, members], axis=0) * abs(solution.reduced.constant[0])
            eta[rows.start + members[reach > 1e-3]] = np.nan

    list(spread(predict, slices(len(eta), problem.design.width), len(eta)))
    if problem.offset is not None:
        eta += problem.offset
    if solution.penalised:
        for part in problem.design.parts:
            if part.variable.levels:
                eta[problem.folds.unseen(part.codes(problem.sample.in_table(slice(None))))] = np.nan
    enough = np.count_nonzero(np.isfinite(eta)) >= (1 - 2 * MOST_UNSCORED) * problem.folds.rows_due
    return eta if enough else np.full(len(eta), np.nan)


def _fit_on(solution: Solution, training: list[int]) -> tuple[Floats, Floats]:
    """The coefficients, and the (p, k) directions that these folds say nothing about, such as an absent level."""
    basis, penalty = solution.basis, solution.problem.model.spec.penalty
    if solution.penalised and penalty:
        shrinkage = replace(solution.penalised.shrinkage, folds=training)
        strength = shrinkage.strength(penalty) or shrinkage.tune(solution.surface, solution.null)
        return shrinkage.fit(solution.surface, strength, solution.beta, 1e-5).beta, np.zeros((len(solution.beta), 0))

    plain = solution.plain_moments.of(training).gram
    information, directions = np.linalg.eigh(plain)
    surface, objective = solution.surface, likelihood(basis)
    start = solution.null if solution.separation and not surface.is_quadratic else solution.beta
    tolerance = 1e-3 * abs(solution.reduced.constant[0])
    fit = descend(surface, objective, basis, start, training, tolerance=tolerance, iterations=_FOLD_ITERATIONS)
    return fit.beta, basis.inverse @ directions[:, information < 1e-13 * basis.rank]


def naive_levels(problem: Problem, trainings: Sequence[Sequence[int]]) -> Floats:
    """For each set of training folds: the mean response, or under an offset the mean rate or excess."""
    y, weights, offset, folds = problem.y, problem.sample.weights, _naive_offset(problem, problem.offset), problem.folds
    exposure = weights
    if offset is not None:
        y, exposure = (y, weights * np.exp(offset)) if problem.family.link is LOG else (y - offset, weights)
    plain = offset is None and not problem.sample.weighted
    sums = np.bincount(folds.of_row, y if plain else weights * y)
    sizes = np.array([len(rows) for rows in folds.members]) if plain else np.bincount(folds.of_row, exposure)
    levels = np.array([sums[list(training)].sum() / sizes[list(training)].sum() for training in trainings])
    return levels.clip(1e-13, 1 - 1e-13) if problem.family.binary else levels


def _naive_offset(problem: Problem, offset: Floats | None) -> Floats | None:
    return None if problem.family.binary else offset


def naive_prediction(problem: Problem, level: Floats, offset: Floats | None) -> Floats:
    if (offset := _naive_offset(problem, offset)) is None:
        return level
    return level * np.exp(offset) if problem.family.link is LOG else level + offset


def held_out_naive(problem: Problem) -> Floats:
    trainings, scored = zip(*problem.folds.splits(), strict=True)
    levels = np.full(problem.folds.count, np.nan)
    levels[list(scored)] = naive_levels(problem, trainings)
    return naive_prediction(problem, levels.take(problem.folds.of_row), problem.offset)


def last_value(problem: Problem, fallback: Floats) -> Floats | None:
    """The naive forecast over time. The first row of a series has no last value, and takes the fallback."""
    if problem.sample.succession is None or problem.family.binary or problem.folds.by != "time":
        return None
    order, linked = problem.sample.succession
    predicted = fallback.copy()
    predicted[order[1:][linked]] = problem.y[order[:-1][linked]]
    return predicted


@dataclass(frozen=True, eq=False)
class Errors:
    """Predictions beside their outcomes. Means are weighted."""

    y: Floats
    predicted: Floats
    weights: Floats
    binary: bool

    @classmethod
    def on(cls, rows: Mask, y: Floats, predicted: Floats, weights: Floats, binary: bool) -> "Errors":
        return (
            cls(y, predicted, weights, binary) if rows.all() else cls(y[rows], predicted[rows], weights[rows], binary)
        )

    @cached_property
    def _total_weight(self) -> float:
        return float(self.weights.sum())

    def mean(self, values: Floats) -> float:
        return float(self.weights @ values) / self._total_weight if len(values) else math.nan

    def standard_error(self, values: Floats, groups: Ints | None = None) -> float:
        """Of the mean; rows of one group may depend on each other."""
        shares = values - self.mean(values)
        shares *= self.weights
        if groups is not None:
            shares = np.bincount(groups, shares)[np.bincount(groups) > 0].astype(float)
        if len(shares) < 2:
            return math.nan
        shares /= (scale := max(shares.max(), -shares.min()) or 1.0)  # a wild prediction's square would overflow
        return float(scale * math.sqrt(shares @ shares * len(shares) / (len(shares) - 1)) / self._total_weight)

    @cached_property
    def losses(self) -> Floats:
        """Log loss for a two-valued response, else squared error."""
        with np.errstate(over="ignore"):
            return BINOMIAL.deviance(self.y, self.predicted) / 2 if self.binary else (self.y - self.predicted) ** 2

    @cached_property
    def mean_loss(self) -> float:
        return self.mean(self.losses)

    @property
    def loss(self) -> float:
        """Log loss or RMSE."""
        return self.mean_loss if self.binary else math.sqrt(self.mean_loss)

    @property
    def loss_name(self) -> str:
        return "log loss" if self.binary else "RMSE"

    @cached_property
    def squared_error(self) -> float:
        return self.mean((self.y - self.predicted) ** 2) if self.binary else self.mean_loss

    @property
    def absolute_error(self) -> float:
        return self.mean(np.abs(self.y - self.predicted))

    @property
    def r2(self) -> float:
        variance = self.mean((self.y - self.mean(self.y)) ** 2)
        return 1 - self.squared_error / variance if variance > 0 else math.nan

    @cached_property
    def roc(self) -> tuple[Floats, Floats]:
        return roc_curve(self.y, self.predicted, self.weights)

    @property
    def auc(self) -> float:
        return area_under(*self.roc)

    @property
    def ks(self) -> float:
        false_alarms, hits = self.roc
        return float(np.abs(hits - false_alarms).max())


def roc_curve(y: Floats, score: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates at each distinct score; NaN with one class."""
    if not len(y) or y.min() == y.max():
        return np.full(2, np.nan), np.full(2, np.nan)
    order = np.argsort(score)[::-1]
    ends = np.append(np.flatnonzero(np.diff(score[order])), len(y) - 1)
    signed = np.where(y > 0, weights, -weights)[order]
    hits, false_alarms = (np.append(0, np.cumsum(side.clip(0))[ends]) for side in (signed, -signed))
    return false_alarms / false_alarms[-1], hits / hits[-1]


def area_under(false_alarms: Floats, hits: Floats) -> float:
    return float(np.trapezoid(hits, false_alarms))
