"""Predictions for rows that the coefficients did not see."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from audit.common.arrays import Floats, Ints, Mask
from audit.fitting.solver.irls import PartlyQuadratic, Surface, descend, likelihood
from audit.fitting.solver.solution import Solution
from audit.numerics.algebra import inverse_root, solve_gram, split_directions
from audit.numerics.blocks import in_threads, parallel_map
from audit.numerics.matrices import dense
from audit.sampling.folds import MOST_UNSCORED

# Enough to converge from the full fit, and too few for a separated fold to reach certainty.
_FOLD_ITERATIONS = 6
_FAR = 0.3  # on the scale of the linear predictor, where one Newton step is off by half its square
_MANY_COLUMNS = 50
_THREADED_FROM_COLUMNS = 200  # narrower refits mostly hold the interpreter's lock


def held_out_predictor(solution: Solution) -> Floats:
    """The linear predictor of each row from the fit on its training folds; NaN where there is none."""
    problem = solution.problem
    if not solution.converged:
        return np.full(problem.sample.n, np.nan)
    eta, moves_far = _by_fold(solution, solution.surface, abs(solution.reduced.constant[0]))
    if moves_far.any():
        # One Newton step can be wild for a rare level, so such rows are fitted in earnest.
        surface = PartlyQuadratic.of(problem, solution.axes, solution.beta, moves_far)
        eta, _ = _by_fold(solution, surface, math.sqrt(problem.sample.weights[moves_far].sum()))
    if problem.offset is not None:
        eta += problem.offset
    if solution.penalised:
        for part in problem.design.parts:
            if part.variable.levels:
                eta[problem.folds.unseen(part.codes(problem.sample.in_table(slice(None))))] = np.nan
    enough = np.count_nonzero(np.isfinite(eta)) >= (1 - 2 * MOST_UNSCORED) * problem.folds.rows_due
    return eta if enough else np.full(len(eta), np.nan)


def _by_fold(solution: Solution, surface: Surface, scale: float) -> tuple[Floats, Mask]:
    """Each row's predictor without its offset, and the rows that some fold moves too far for a quadratic surface.

    `scale` is the root of the total weight of the rows on which the refits must settle.
    """
    problem = solution.problem
    trainings = {fold: training for training, fold in problem.folds.splits()}
    refit = partial(_fit_on, solution, surface, 1e-3 * scale)
    is_wide = solution.basis.rank >= _THREADED_FROM_COLUMNS
    refits = in_threads(refit, list(trainings.values())) if is_wide else map(refit, trainings.values())
    fits = dict(zip(trainings, refits, strict=True))
    unscored = np.full(problem.design.width, np.nan)
    betas = np.array([fits[fold][0] if fold in fits else unscored for fold in range(problem.folds.count)])
    blind_spots = {fold: directions for fold, (_, directions) in fits.items() if directions.size}
    is_approximate = surface.is_quadratic and not (problem.family.least_squares or solution.penalised)
    eta = np.empty(problem.sample.n)
    moves_far = np.zeros(len(eta), dtype=bool)

    def predict(rows: slice) -> None:
        x = problem.lean_block(rows)
        folds = problem.folds.of_row[rows]
        under_each = betas @ x
        eta[rows] = under_each.ravel()[folds.astype(np.intp) * len(folds) + np.arange(len(folds))]
        if is_approximate:
            moves_far[rows] = np.fmax.reduce(np.abs(under_each - solution.beta @ x)) > _FAR
        for fold, directions in blind_spots.items():
            members = np.flatnonzero(folds == fold)
            reach = np.linalg.norm(directions.T @ x[:, members], axis=0) * abs(solution.reduced.constant[0])
            eta[rows.start + members[reach > 1e-3]] = np.nan

    list(parallel_map(predict, problem.parts, len(eta)))
    return eta, moves_far


def _fit_on(solution: Solution, surface: Surface, tolerance: float, training: list[int]) -> tuple[Floats, Floats]:
    """The coefficients, and the (p, k) directions that these folds say nothing about, such as an absent level."""
    axes = solution.axes
    penalty = solution.problem.model.spec.penalty
    if solution.penalised and penalty:
        shrinkage = replace(solution.penalised.shrinkage, folds=training)
        strength = shrinkage.strength(penalty) or shrinkage.tune(surface, solution.null)
        return shrinkage.fit(surface, strength, solution.beta, 1e-5).beta, np.zeros((len(solution.beta), 0))

    plain = solution.plain_moments.of(training)
    root, uninformed = split_directions(plain.gram, 1e-13 * solution.basis.rank)
    if solution.problem.family.least_squares:
        return solution.beta + axes.inverse @ (root @ (plain.score @ root)), axes.inverse @ uninformed
    start = solution.null if solution.separation and not solution.surface.is_quadratic else solution.beta
    fit = descend(surface, likelihood(axes), axes, start, training, tolerance=tolerance, iterations=_FOLD_ITERATIONS)
    return fit.beta, axes.inverse @ uninformed


def deviances_without(solution: Solution, groups: Sequence[Ints]) -> Floats:
    """The held-out deviance of the whole model, then without each group of columns.

    It comes from the folds' quadratic deviances, at no cost per row.
    """
    moments = solution.descent.moments
    deviances = np.zeros(1 + len(groups))
    for training, fold in solution.problem.folds.splits() if groups else []:
        inside = moments.of(training)
        gram = inside.gram
        root = inverse_root(gram, 1e-12 * float(np.trace(gram)))
        step = root @ (root.T @ inside.score)
        moves = [step]
        for columns in groups:
            if len(columns) > max(_MANY_COLUMNS, len(gram) / 2):
                moves.append(_move_among_the_rest(solution, columns, gram, inside.score))
                continue
            rows = dense(solution.axes.inverse[columns])
            lengths = np.linalg.norm(rows, axis=1)
            directions = rows / lengths[:, None] @ root
            estimate = (solution.beta[columns] + rows @ step) / lengths
            moves.append(step - root @ (directions.T @ solve_gram(directions @ directions.T, estimate)))
        move = np.array(moves)
        change = ((move @ moments.grams[fold] - 2 * moments.scores[fold]) * move).sum(axis=1)
        deviances += moments.deviances[fold] + change
    return deviances


def _move_among_the_rest(solution: Solution, columns: Ints, gram: Floats, score: Floats) -> Floats:
    """To the best fit without these columns. It is the shorter way where they are most of the design."""
    coordinates = solution.axes.coordinates
    rest = np.linalg.qr(dense(coordinates[:, np.setdiff1d(solution.basis.kept, columns)])).Q
    removal = -(coordinates[:, columns] @ solution.beta[columns])
    return np.asarray(removal + rest @ solve_gram(rest.T @ gram @ rest, (score - gram @ removal) @ rest))
