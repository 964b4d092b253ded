"""A seeded sample of a fit's rows, held whole, for work that is too costly on every row."""

from dataclasses import dataclass

import numpy as np

from audit.common.arrays import Floats, Ints, Matrix
from audit.fitting.solver.solution import Solution
from audit.models.loss import Loss
from audit.numerics.added_columns import WorkingRegression
from audit.numerics.algebra import inverse_root
from audit.numerics.matrices import dense, weigh

SUBSAMPLE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Subsample:
    positions: Ints  # in the sample's seeded order
    whole: bool
    x: Floats  # (p, rows), unweighted, and with no effects swept out
    y: Floats
    eta: Floats
    mu: Floats
    weights: Floats
    working: WorkingRegression
    to_coefficients: Floats  # (p, r): from the coordinates of working.q
    deviance: float  # of single trials, where rows are groups of them
    loss: Loss  # of which `gain` is a share
    _along_axes: Matrix  # the weighted design
    _root: Floats  # from that to working.q

    def pulls(self, directions: Floats) -> Floats:
        """`directions @ working.q`, which costs far less this way if the design is sparse."""
        return np.asarray(directions @ self._root.T @ self._along_axes)

    def gain(self, saving: float) -> float:
        """A saving of deviance as the relative fall in the loss."""
        left = float(np.clip(1 - saving / self.deviance, 0, 1))
        return 1 - self.loss.reported(left)

    @property
    def rows(self) -> int:
        return len(self.positions)

    @property
    def caveat(self) -> str:
        return "" if self.whole else f" Judged on a seeded sample of {self.rows:,} rows."


def draw_subsample(solution: Solution) -> Subsample:
    problem = solution.problem
    width = solution.problem.design.width
    rows = max(min(SUBSAMPLE_ROWS, 100 * SUBSAMPLE_ROWS // width), 10 * width)
    positions = problem.sample.shuffled[:rows]
    absorber = problem.absorber
    if absorber:
        positions = problem.sample.whole_groups(absorber.main_groups, rows)[: 2 * rows]
        absorber = absorber.on(positions)
    x = problem.lean_block(positions)
    eta = problem.linear_predictor(solution.beta, x, positions)
    y = problem.y[positions]
    weights = problem.sample.weights
    mu, root_weights, residuals = problem.working(eta, positions)
    root_weights = np.ones(len(positions)) if root_weights is None else root_weights
    if absorber and len(positions) < problem.sample.n:  # these rows have effects of their own
        absorber.sweep(x[1:])
        residuals = absorber.sweep((residuals / root_weights)[None])[0] * root_weights
    z = solution.axes.turned(x.copy())
    weigh(z, root_weights)
    x = problem.stated.design.block(problem.sample.in_table(positions)) if absorber else dense(x)
    gram = dense(z @ z.T)
    root = inverse_root(gram, 1e-13 * float(np.trace(gram)))
    q = root.T @ z
    binary = problem.family.binary
    groups = problem.sample.dependence_groups
    sampled_groups = None if groups is None else groups[positions]
    working = WorkingRegression(q, residuals - (q @ residuals) @ q, root_weights, sampled_groups, not binary, absorber)
    loss = problem.family.loss
    deviance = float(weights[positions] @ loss.of_rows(y, mu)) * (2 if problem.family.events else 1)
    whole = len(positions) == problem.sample.n
    to_coefficients = solution.axes.inverse @ root
    return Subsample(
        positions, whole, x, y, eta, mu, weights[positions], working, to_coefficients, deviance, loss, z, root
    )
