"""A model on rows that it has not seen. A test file and a night both come this way."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats
from audit.formula.completeness import Reason, Usable, drop_incomplete
from audit.formula.design import Design
from audit.formula.parser import parse_expression
from audit.formula.response import offset_values, response_values
from audit.formula.scoring import scorable
from audit.models.families import Family
from audit.models.loss import Loss
from audit.models.model import Model
from audit.numerics.blocks import parallel_map, slices
from audit.records.encoding import Encoding
from audit.records.plan import Spec
from audit.sampling.data import Data
from audit.sampling.sample import Sample
from audit.scoring.predictions import Predictions


@dataclass(frozen=True, eq=False)
class NewRows:
    """Which of the rows in `scope` can be predicted, and which of those have an outcome. The others are counted."""

    data: Data
    scope: Usable
    spec: Spec
    family: Family
    encoding: Encoding

    @cached_property
    def design(self) -> Design:
        return Design.of(self.encoding, self.data.frame)

    @cached_property
    def offset(self) -> Floats | None:
        """For each row of the table."""
        return offset_values(self.encoding, self.data.frame)

    @cached_property
    def predictable(self) -> Usable:
        return scorable(self.encoding, self.design, self.data.frame, self.scope)

    @cached_property
    def model(self) -> Model:
        """Its usable rows are the predictable ones whose outcome is known, and possible in the family."""
        encoding = self.encoding
        y = response_values(encoding, self.data.frame)
        usable = self.predictable.copy()
        drop_incomplete(usable, self.data.frame, [parse_expression(encoding.response_expression)])
        unreadable = Reason("new level" if encoding.classes else "undefined", encoding.response)
        usable.drop(~(np.abs(y) <= limits.MAGNITUDE), unreadable)
        usable.drop(self.family.impossible(y), Reason("impossible", encoding.response))
        return Model(self.spec, self.family, encoding, self.design, y, self.offset, usable)


@dataclass(frozen=True, eq=False)
class Scored(NewRows):
    """New rows under fixed coefficients."""

    beta: Floats
    loss: Loss

    @cached_property
    def sample(self) -> Sample:
        """The predictable rows."""
        return self.data.sample(self.predictable.mask)

    @cached_property
    def predicted(self) -> Floats:
        sample = self.sample
        eta = np.empty(sample.n)

        def visit(rows: slice) -> None:
            eta[rows] = self.beta @ self.design.block(sample.in_table(rows))

        list(parallel_map(visit, slices(sample.n, self.design.width), sample.n))
        return self.family.link.mean(eta if self.offset is None else eta + sample.take(self.offset))

    @cached_property
    def predictions(self) -> Predictions:
        """On the rows that have an outcome."""
        known = self.sample.take(self.model.usable.mask)
        whole = Predictions(
            self.sample, slice(None), self.sample.take(self.model.y), self.predicted, self.family, self.loss
        )
        return whole.where(known)

    @property
    def unscored(self) -> int:
        return int(self.data.in_scope.sum()) - self.predictions.n
