"""A model on a sample of rows, with its folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats, Ints, Matrix, Rows
from audit.formula.design import Design
from audit.formula.sparse_design import lean_block, stored_width
from audit.models.families import Family
from audit.models.model import Model
from audit.numerics.absorption import Absorber
from audit.numerics.blocks import parallel_map, slices
from audit.numerics.matrices import weigh
from audit.sampling.folds import Folds
from audit.sampling.sample import Sample


@dataclass(frozen=True, eq=False)
class Problem:
    model: Model
    sample: Sample
    folds: Folds
    absorber: Absorber | None = None

    @property
    def stated(self) -> Model:
        """With its columns as they are in the data."""
        return self.model.unswept or self.model

    @property
    def family(self) -> Family:
        return self.model.family

    @property
    def design(self) -> Design:
        return self.model.design

    @cached_property
    def y(self) -> Floats:
        return self.sample.take(self.model.y)

    @cached_property
    def offset(self) -> Floats | None:
        return None if self.model.offset is None else self.sample.take(self.model.offset)

    def block(self, positions: Rows) -> Floats:
        return self.design.block(self.sample.in_table(positions))

    def lean_block(self, positions: Rows) -> Matrix:
        """Sparse, if the design is."""
        return lean_block(self.design, self.sample.in_table(positions))

    @property
    def parts(self) -> list[slice]:
        """The rows, in pieces that suit `lean_block`."""
        return slices(self.sample.n, stored_width(self.design))

    def predictor(self, beta: Floats, positions: Ints | None = None) -> Floats:
        """The linear predictor of some rows, or of all."""
        n = self.sample.n if positions is None else len(positions)

        def predict(part: slice) -> Floats:
            rows = part if positions is None else positions[part]
            return self.linear_predictor(beta, self.lean_block(rows), rows)

        return np.concatenate(list(parallel_map(predict, slices(n, stored_width(self.design)), n)))

    def linear_predictor(self, beta: Floats, block: Matrix, positions: Rows) -> Floats:
        eta: Floats = beta @ block if self.offset is None else beta @ block + self.offset[positions]
        return eta

    def working(self, eta: Floats, positions: Rows) -> tuple[Floats, Floats | None, Floats]:
        """The mean, the roots of the working weights (None if all are 1) and the Pearson residuals."""
        mu = self.family.link.mean(eta)
        residuals = self.y[positions] - mu
        if self.family.least_squares and not self.sample.weighted:
            return mu, None, residuals
        weights = self.sample.weights[positions] if self.sample.weighted else 1
        precision = np.sqrt(weights / self.family.variance(mu))
        return mu, precision * self.family.link.slope(eta, mu), precision * residuals

    def weighted_block(self, beta: Floats, positions: Rows) -> tuple[Matrix, Floats, Floats]:
        """Some rows' design under the roots of the working weights, linear predictor and Pearson residuals."""
        x = self.lean_block(positions)
        eta = self.linear_predictor(beta, x, positions)
        _, root_weights, residuals = self.working(eta, positions)
        if root_weights is not None:
            weigh(x, root_weights)
        return x, eta, residuals
