"""Separation: a direction in which the likelihood rises for ever, so that no finite estimate exists."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import linprog

from audit.common.arrays import Floats, Ints, Mask
from audit.fitting.solver.axes import Axes
from audit.fitting.solver.compress import triangle
from audit.fitting.solver.problem import Problem
from audit.formula.sparse_design import stored_width
from audit.numerics.algebra import basis_of, split_directions
from audit.numerics.blocks import slices
from audit.numerics.matrices import dense

# A descent that went flat leaves separated rows far closer than this to their outcome.
_SUSPECT_RESIDUAL = 1e-3
_CONSTRAINTS_PER_ROUND = 500
_MARGIN = 1e-7
_MOST_CULPRITS = 5


@dataclass(frozen=True, eq=False)
class Separation:
    rows: int  # predicted perfectly
    infinite: Mask  # the design columns that have no finite estimate
    culprits: Mask  # a few of those that suffice to separate the rows


def find_separation(problem: Problem, axes: Axes, beta: Floats, *, settled: bool) -> Separation | None:
    """Rows that the fit leaves imperfect pin most directions down; a linear programme searches the rest."""
    separation_direction = problem.family.separation_direction(problem.y)
    misses = np.abs(problem.y - problem.family.link.mean(problem.predictor(beta)))
    suspect = (separation_direction != 0) & ((misses < _SUSPECT_RESIDUAL) | (not settled))
    free = _free_directions(problem, axes, ~suspect)
    if not suspect.any() or not free.size:
        return None

    positions = np.flatnonzero(suspect)
    parts = [positions[rows] for rows in slices(len(positions), problem.design.width)]
    margins = np.hstack([free.T @ problem.lean_block(part) * separation_direction[part] for part in parts])
    separated = np.zeros_like(suspect)
    separated[positions[_separable(margins)]] = True
    if not separated.any():
        return None
    infinite = np.abs(_free_directions(problem, axes, ~separated)).sum(axis=1) > 0
    return Separation(
        int(separated.sum()), infinite, _culprits(problem, infinite, separated, separation_direction, beta)
    )


def _free_directions(problem: Problem, axes: Axes, pinned: Mask) -> Floats:
    """(p, k): changes of the coefficients that leave the pinned rows' predictions as they are."""
    positions = np.flatnonzero(pinned)
    basis = axes.basis
    if axes.are_columns and len(positions):
        parts = slices(len(positions), stored_width(problem.design))
        gram = dense(sum(z @ z.T for z in (axes.turned(problem.lean_block(positions[rows])) for rows in parts)))
        null_space = split_directions(gram, 1e-13 * basis.rank)[1]
        return np.asarray(axes.inverse @ (null_space * (np.linalg.norm(null_space, axis=1, keepdims=True) > 1e-7)))
    factor = np.zeros((1, basis.rank))
    for rows in slices(len(positions), basis.rank):
        factor = triangle([factor, problem.block(positions[rows])[basis.kept].T])
    null_space = basis_of(factor).null_space
    free = np.zeros((problem.design.width, null_space.shape[1]))
    free[basis.kept] = null_space
    return free


def _separable(margins: Floats) -> Mask:
    """The rows whose margin some direction makes positive while it makes none negative. `margins` is (k, rows)."""
    margins = np.where(np.abs(margins) > 1e-11 * np.abs(margins).max(axis=1, keepdims=True), margins, 0)
    margins = basis_of(margins.T).inverse.T @ margins
    lengths = np.linalg.norm(margins, axis=0)
    margins /= np.where(lengths > 0, lengths, 1)
    found = np.zeros(margins.shape[1], dtype=bool)
    # A direction for the rest, plus enough of the earlier ones, separates both sets of rows.
    while len(margins) and not found.all() and (more := _widest(margins[:, ~found]) > _MARGIN).any():
        found[np.flatnonzero(~found)[more]] = True
    return found


def _widest(margins: Floats) -> Floats:
    """Maximise the summed margin with none negative, adding the violated rows as constraints until none is."""

    gain = margins.mean(axis=1)
    active: Ints = np.arange(0, margins.shape[1], max(1, margins.shape[1] // _CONSTRAINTS_PER_ROUND))
    while True:
        solution = linprog(-gain, A_ub=-margins[:, active].T, b_ub=np.zeros(len(active)), bounds=(-1, 1))
        if not solution.success:
            return np.zeros(margins.shape[1])
        reached: Floats = solution.x @ margins
        violated = np.setdiff1d(np.flatnonzero(reached < -_MARGIN), active)
        if not len(violated):
            return reached
        active = np.union1d(active, violated[np.argsort(reached[violated])[:_CONSTRAINTS_PER_ROUND]])


def _culprits(problem: Problem, infinite: Mask, separated: Mask, separation_direction: Floats, beta: Floats) -> Mask:
    """Complete separation leaves every coefficient infinite, so only the strongest terms that suffice are named."""
    named = infinite & (np.arange(len(infinite)) >= problem.design.has_intercept)
    if not separated.all():
        return named
    positions = problem.sample.shuffled[:5_000]
    x = problem.block(positions)
    strength = np.abs(beta) * x.std(axis=1)
    terms = sorted(problem.design.terms, key=lambda term: -float(strength[term.columns].max()))
    chosen = np.zeros_like(named)
    for term in terms[:_MOST_CULPRITS]:
        chosen[term.columns] = True
        if _separable(np.vstack([np.ones(len(positions)), x[chosen]]) * separation_direction[positions]).all():
            return chosen
    return named
