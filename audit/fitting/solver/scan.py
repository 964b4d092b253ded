"""Passes over the rows once the coefficients are known."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from audit.common.arrays import Floats, Ints, Mask, Rows
from audit.fitting.solver.problem import Problem
from audit.fitting.solver.solution import Solution
from audit.numerics.blocks import parallel_map, slices

# A row this near leverage 1 fits itself: it has no residual, and says nothing about the noise.
PINNED = 1e-10


@dataclass(frozen=True, eq=False)
class Scan:
    eta: Floats
    residuals: Floats  # Pearson; for least squares, the residuals times the roots of their weights
    leverage: Floats
    meats: Floats  # (3, r, r): the sandwich's middle for HC0, HC2 and HC3, in the whitener's coordinates

    @property
    def pinned(self) -> Mask:
        return self.leverage > 1 - PINNED


def whiten(solution: Solution, positions: Rows) -> tuple[Floats, Floats, Floats]:
    """Some rows' orthonormal design (r, rows), linear predictor and Pearson residuals."""
    problem = solution.problem
    x = problem.block(positions)
    eta = problem.linear_predictor(solution.beta, x, positions)
    _, root_weights, residuals = problem.working(eta, positions)
    q = solution.whitener.T @ x
    if root_weights is not None:
        q *= root_weights
    return q, eta, residuals


def _absorbed_leverage(problem: Problem) -> Floats | None:
    """Without that of the intercept, which the design has too."""
    weights = problem.sample.weights
    return None if problem.absorber is None else problem.absorber.leverage - weights / weights.sum()


def scan(solution: Solution) -> Scan:
    n = solution.problem.sample.n
    rank = solution.whitener.shape[1]
    whole = Scan(np.empty(n), np.empty(n), np.empty(n), np.zeros((3, rank, rank)))

    absorbed = _absorbed_leverage(solution.problem)

    def visit(rows: slice) -> Floats:
        q, whole.eta[rows], whole.residuals[rows] = whiten(solution, rows)
        own = np.einsum("ij,ij->j", q, q)
        whole.leverage[rows] = np.minimum(own if absorbed is None else own + absorbed[rows], 1)
        room = 1 - whole.leverage[rows]
        inflation = 1 / np.sqrt(np.where(room < PINNED, np.inf, room))
        meats = np.empty_like(whole.meats)
        for meat, factor in zip(meats, (whole.residuals[rows], inflation, inflation), strict=True):
            q *= factor
            np.matmul(q, q.T, out=meat)
        return meats

    for meats in parallel_map(visit, slices(n, len(solution.beta)), n):
        whole.meats[:] += meats
    return whole


def cross_products(problem: Problem, vectors: list[Floats]) -> Floats:
    """(p, k): the unweighted design's inner products with k vectors."""
    n = problem.sample.n

    def visit(rows: slice) -> Floats:
        products: Floats = problem.block(rows) @ np.array([vector[rows] for vector in vectors]).T
        return products

    return np.asarray(np.sum(list(parallel_map(visit, slices(n, problem.design.width), n)), axis=0))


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
