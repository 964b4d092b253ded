"""Questions about a design's columns that cost nothing per row."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.fitting.solver.scan import cross_products
from audit.fitting.solver.solution import Solution
from audit.numerics.algebra import basis_of
from audit.numerics.inflation import Inflation, condition_number

# Columns of two candidates pass through different pivots, so they agree less closely than one design's own.
_SAME_SPAN = 1e-9


@dataclass(frozen=True, eq=False)
class Span:
    """Two spans can be compared if their models were fitted together."""

    _solution: Solution

    @property
    def sds(self) -> Floats:
        """Of the design's columns: unweighted, with divisor n."""
        return self._solution.reduced.sds

    @cached_property
    def response_sd(self) -> float:
        """What one standard deviation of the response is on the scale of the coefficients."""
        if not self._solution.problem.family.least_squares:
            return 1.0
        reduced = self._solution.reduced
        return float(np.linalg.norm(reduced.target[1:]) / abs(reduced.constant[0]))

    @cached_property
    def unit_se(self) -> Floats:
        """The classical standard errors at a dispersion of 1."""
        return np.asarray(np.linalg.norm(self._solution.whitener, axis=1))

    @property
    def dependencies(self) -> Floats:
        """(p, aliased columns): for each, the multiples of the columns that sum to zero."""
        return self._solution.basis.null_space

    @property
    def condition_number(self) -> float:
        return condition_number(self._solution.basis.r)

    @cached_property
    def inflation(self) -> Inflation:
        design = self._solution.problem.design
        return self.inflation_among(np.arange(design.has_intercept, design.width))

    def inflation_among(self, columns: Ints) -> Inflation:
        return Inflation.of(self._solution.weighted_design, columns)

    def leverage_of(self, block: Floats) -> Floats:
        """Of any (p, rows) rows, at weight 1: it measures where a row lies, and not how much it counts."""
        return np.asarray(np.square(self._solution.basis.inverse.T @ block).sum(axis=0))

    def variation(self, beta: Floats) -> float:
        """The root of the centred sum of squares of the design times these coefficients."""
        return float(np.linalg.norm(self._solution.reduced.x[1:] @ beta))

    def total_sum_of_squares(self, *, centred: bool) -> float:
        return float(np.square(self._solution.reduced.target[int(centred) :]).sum())

    def adjusted_r2_alone(self, columns: Ints) -> float:
        """Of least squares on these columns and an intercept."""
        reduced = self._solution.reduced
        n = self._solution.problem.sample.n
        basis = basis_of(reduced.x[1:, columns])
        y = reduced.target[1:]
        df = n - 1 - basis.rank
        if df <= 2 or not y.any():
            return math.nan
        return 1 - float(np.square(basis.leftover(y)).sum() / (y @ y)) * (n - 1) / df

    def correlation_with_response(self, column: int) -> float:
        x = self._solution.reduced.x[1:, column]
        y = self._solution.reduced.target[1:]
        return float(x @ y / (np.linalg.norm(x) * np.linalg.norm(y)))

    def slopes_on(self, column: int) -> Floats:
        """The slope of each design column on this one, under the working weights."""
        weighted = self._solution.weighted_design
        ones = weighted[:, 0] / np.linalg.norm(weighted[:, 0])
        x = weighted[:, 1 + column] - ones * (ones @ weighted[:, 1 + column])
        return np.asarray(x @ weighted[:, 1:] / (x @ x))

    def explained(self, centred: Floats) -> tuple[float, int]:
        """The sum of squares that the unweighted design explains of a centred vector, and its degrees of freedom."""
        reduced = self._solution.reduced
        problem = self._solution.problem
        columns = reduced.columns if problem.design.has_intercept else np.append(0, reduced.columns)
        is_own = problem.design.has_intercept and not problem.sample.weighted
        basis = self._solution.basis if is_own else basis_of(reduced.unweighted.whole[:, columns])
        effects = cross_products(problem, [centred])[:, 0] @ basis.inverse[-problem.design.width :]
        return float(effects @ effects), basis.rank - 1

    def projections(self, vectors: list[Floats]) -> Floats:
        """(rank, k): for least squares, the coordinates of k vectors on the orthonormal weighted design."""
        problem = self._solution.problem
        weighted = [vector * problem.sample.weights for vector in vectors] if problem.sample.weighted else vectors
        return np.asarray(self._solution.whitener.T @ cross_products(problem, weighted))

    @property
    def _independent(self) -> Floats:
        return self._solution.reduced.x[:, self._solution.basis.kept]

    def contains(self, other: Span, columns: Ints | None = None) -> bool:
        """Whether the other's columns, or some of them, lie in this span."""
        inner = other._independent if columns is None else other._solution.reduced.x[:, columns]
        return self._solution.basis.spans(inner, _SAME_SPAN)

    def united_with(self, other: Span) -> tuple[float, int]:
        """The residual sum of squares, 0 if exact, and the rank of least squares on the columns of both."""
        own = self._solution.reduced
        both = basis_of(np.hstack([own.x, other._solution.reduced.x]))
        return 0.0 if both.spans(own.target, 1e-13) else float(np.square(both.leftover(own.target)).sum()), both.rank
