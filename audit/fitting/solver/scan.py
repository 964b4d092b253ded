"""Passes over the rows once the coefficients are known."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from audit.common.arrays import Floats, Ints, Mask, Matrix, Rows
from audit.fitting.solver.problem import Problem
from audit.fitting.solver.solution import Solution
from audit.formula.sparse_design import is_sparse
from audit.numerics.blocks import FEWEST_BLOCK_ROWS, parallel_map, slices
from audit.numerics.matrices import quadratic_forms, summed, sums_by_group, weigh

# A row this near leverage 1 fits itself: it has no residual, and says nothing about the noise.
PINNED = 1e-10
_NEARLY_PINNED = 1e-3


@dataclass(frozen=True, eq=False)
class Scan:
    eta: Floats
    residuals: Floats  # Pearson; for least squares, the residuals times the roots of their weights
    leverage: Floats
    meats: list[Floats]  # each (r, r): the sandwich's middle for HC0, HC2 and HC3, in the whitener's coordinates

    @property
    def pinned(self) -> Mask:
        return self.leverage > 1 - PINNED


def whiten(solution: Solution, positions: Rows) -> tuple[Floats, Floats, Floats]:
    """Some rows' orthonormal design (r, rows), linear predictor and Pearson residuals."""
    x, eta, residuals = solution.problem.weighted_block(solution.beta, positions)
    return solution.whitener.T @ x, eta, residuals


def _absorbed_leverage(problem: Problem) -> Floats | None:
    """Without that of the intercept, which the design has too."""
    weights = problem.sample.weights
    return None if problem.absorber is None else problem.absorber.leverage - weights / weights.sum()


def _fit_themselves(solution: Solution, positions: Ints) -> Mask:
    """That depends on the design alone, whose leverage is free of the iterations' error in the working weights."""
    problem = solution.problem
    plain = np.square(solution.basis.inverse.T @ problem.lean_block(positions)).sum(axis=0)
    rounding = solution.basis.rounding if solution.axes.are_columns else 0
    return np.asarray((plain * problem.sample.weights[positions] > 1 - PINNED - rounding) & (not solution.penalised))


def scan(solution: Solution) -> Scan:
    problem = solution.problem
    n = problem.sample.n
    whitener = solution.whitener
    eta, residuals, leverage = np.empty(n), np.empty(n), np.empty(n)
    absorbed = _absorbed_leverage(problem)
    # Sparse rows would become dense if they were whitened, so their sums are whitened instead.
    stays_sparse = solution.axes.are_columns and is_sparse(problem.design)
    bread = whitener @ whitener.T if stays_sparse else whitener

    def visit(rows: slice) -> list[Matrix]:
        if stays_sparse:
            q, eta[rows], residuals[rows] = solution.problem.weighted_block(solution.beta, rows)
            own = quadratic_forms(bread, q)
        else:
            q, eta[rows], residuals[rows] = whiten(solution, rows)
            own = np.einsum("ij,ij->j", q, q)
        own = own if absorbed is None else own + absorbed[rows]
        if len(near := np.flatnonzero(own > 1 - _NEARLY_PINNED)):
            own[near[_fit_themselves(solution, rows.start + near)]] = 1
        leverage[rows] = np.minimum(own, 1)
        room = 1 - leverage[rows]
        inflation = 1 / np.sqrt(np.where(room < PINNED, np.inf, room))
        meats = []
        for factor in (residuals[rows], inflation, inflation):
            weigh(q, factor)
            meats.append(q @ q.T)
        return meats

    meats = summed(parallel_map(visit, problem.parts if stays_sparse else slices(n, len(whitener)), n))
    return Scan(eta, residuals, leverage, [whitener.T @ (each @ whitener) for each in meats] if stays_sparse else meats)


def cross_products(problem: Problem, vectors: list[Floats]) -> Floats:
    """(p, k): the unweighted design's inner products with k vectors."""

    def visit(rows: slice) -> Floats:
        stacked = np.array([vector[rows] for vector in vectors])
        in_table = problem.sample.in_table(rows)
        return np.vstack([piece.products(in_table, stacked) for piece in problem.design.pieces])

    n = problem.sample.n
    widest = max((len(piece.names) for piece in problem.design.pieces if len(piece.parts) > 1), default=1)
    return np.asarray(np.sum(list(parallel_map(visit, slices(n, widest), n)), axis=0))


def grouped_meat(solution: Solution, groups: Ints, lags: int = 0) -> Floats:
    """The sandwich's middle when scores are first summed within groups.

    With `lags`, groups are consecutive periods under Bartlett weights. Those weights are what squaring a moving
    sum of lags + 1 periods produces, so no lag needs a product of its own.
    """
    rank = solution.whitener.shape[1]
    meat = np.zeros((rank, rank))
    recent = np.zeros((rank, lags))
    for sums in chain(_group_sums(solution, groups), [np.zeros((rank, lags))]):
        if lags:
            joined = np.hstack([np.zeros((rank, 1)), recent, sums])
            running = np.cumsum(joined, axis=1)
            recent = joined[:, -lags:]
            sums = running[:, lags + 1 :] - running[:, : -lags - 1]
        meat += sums @ sums.T
    return meat / (lags + 1)


def _group_sums(solution: Solution, groups: Ints) -> Iterator[Floats]:
    """(r, some groups) at a time, in the groups' order. A group may straddle blocks."""
    if (count := int(groups.max()) + 1) <= FEWEST_BLOCK_ROWS:
        yield _few_group_sums(solution, groups, count)
        return
    order = np.argsort(groups.astype(np.min_scalar_type(groups.max())), kind="stable")

    def visit(rows: slice) -> tuple[Floats, int, int]:
        q, _, residuals = whiten(solution, order[rows])
        q *= residuals
        labels = groups[order[rows]]
        starts = np.flatnonzero(np.diff(labels, prepend=-1))
        return q if len(starts) == len(labels) else np.add.reduceat(q, starts, axis=1), labels[0], labels[-1]

    open_sum = np.zeros((solution.whitener.shape[1], 1))
    open_group = 0
    for sums, first, last in parallel_map(visit, slices(len(order), len(solution.beta)), len(order)):
        if first == open_group:
            sums[:, :1] += open_sum
        else:
            yield open_sum
        yield sums[:, :-1]
        open_sum = sums[:, -1:]
        open_group = last
    yield open_sum


def _few_group_sums(solution: Solution, groups: Ints, count: int) -> Floats:
    """The rows can then be read in their own order, and only the sums are whitened."""

    def visit(rows: slice) -> Matrix:
        x, _, residuals = solution.problem.weighted_block(solution.beta, rows)
        weigh(x, residuals)
        return sums_by_group(x, groups[rows].astype(np.intp), count)

    sums: Matrix = sum(parallel_map(visit, solution.problem.parts, len(groups)))
    return np.asarray(solution.whitener.T @ sums)
