"""A specification tied to a table, and then to a sample of its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.arrays import Floats, Rows
from audit.fitting.families import Family
from audit.fitting.folds import Folds
from audit.fitting.sample import Sample
from audit.formula.completeness import Usable
from audit.formula.design import Design
from audit.records.encoding import Encoding
from audit.records.plan import Spec


@dataclass(frozen=True, eq=False)
class Model:
    spec: Spec
    family: Family
    encoding: Encoding
    design: Design
    y: Floats  # this and the offset have one value for each row of the table
    offset: Floats | None
    usable: Usable
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Problem:
    model: Model
    sample: Sample
    folds: Folds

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

    def linear_predictor(self, beta: Floats, block: Floats, positions: Rows) -> Floats:
        return beta @ block if self.offset is None else beta @ block + self.offset[positions]

    def working(self, eta: Floats, positions: Rows) -> tuple[Floats, Floats | None, Floats]:
        """The mean, the roots of the working weights (None if all are 1) and the Pearson residuals."""
        mu = self.family.link.mean(eta)
        residuals = self.y[positions] - mu
        if self.family.least_squares and not self.sample.weighted:
            return mu, None, residuals
        precision = np.sqrt(self.sample.weights[positions] / self.family.variance(mu))
        return mu, precision * self.family.link.slope(eta, mu), precision * residuals
