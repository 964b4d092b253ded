"""Fixed coefficients applied to another table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.arrays import Floats
from audit.fitting.blocks import slices, spread
from audit.fitting.families import Family
from audit.fitting.heldout import Errors
from audit.fitting.sample import Sample
from audit.formula.design import Design
from audit.formula.response import offset_values, response_values
from audit.records.encoding import Encoding


@dataclass(frozen=True, eq=False)
class Prediction:
    """The sample's rows must all be scorable."""

    encoding: Encoding
    family: Family
    beta: Floats
    design: Design
    sample: Sample

    @cached_property
    def offset(self) -> Floats | None:
        values = offset_values(self.encoding, self.sample.frame)
        return None if values is None else self.sample.take(values)

    @cached_property
    def eta(self) -> Floats:
        eta = np.empty(self.sample.n)

        def visit(rows: slice) -> None:
            eta[rows] = self.beta @ self.design.block(self.sample.in_table(rows))

        list(spread(visit, slices(len(eta), self.design.width), len(eta)))
        return eta if self.offset is None else eta + self.offset

    @cached_property
    def y(self) -> Floats:
        return self.sample.take(response_values(self.encoding, self.sample.frame))

    def errors_of(self, predicted: Floats) -> Errors:
        return Errors(self.y, np.broadcast_to(predicted, self.y.shape), self.sample.weights, self.family.binary)

    @cached_property
    def errors(self) -> Errors:
        return self.errors_of(self.family.link.mean(self.eta))


@dataclass(frozen=True, eq=False)
class Holdout(Prediction):
    """The scorable rows of a test file."""

    unscored: int
    new_levels: int  # of the unscored rows, those with a level that training never saw
