"""A model on rows that it has not seen. A test file and a night both come this way."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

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
from audit.records.encoding import Absorbed, Encoding
from audit.records.plan import Spec
from audit.sampling.data import Data
from audit.sampling.sample import Sample
from audit.scoring.effects import known_levels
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
        usable = scorable(self.encoding, self.design, self.data.frame, self.scope)
        if self.encoding.is_score:
            (score,) = self.design.parts
            usable.drop(self.family.impossible_mean(score.values), Reason("impossible", score.variable.name))
        return usable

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

    @classmethod
    def of(cls, model: Model, beta: Floats, data: Data, scope: Usable) -> Self:
        return cls(data, scope, model.spec, model.family, model.encoding, beta, model.family.loss)

    @property
    def _with_known_effects(self) -> Sequence[Absorbed]:
        return self.encoding.absorbed

    @cached_property
    def predictable(self) -> Usable:
        usable = super().predictable
        for factor in self._with_known_effects:
            usable.drop(known_levels(factor, self.data.frame) < 0, Reason("new level", factor.name))
        return usable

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
        for factor in self._with_known_effects:
            eta += np.array(factor.effects)[sample.take(known_levels(factor, self.data.frame))]
        if self.encoding.is_score:
            mean = self.family.inside_its_range(eta)
            if self.offset is None:
                return mean
            eta = self.family.link.link(mean)
        return self.family.link.mean(eta if self.offset is None else eta + sample.take(self.offset))

    @cached_property
    def predictions(self) -> Predictions:
        """On the rows that have an outcome."""
        known = self.sample.take(self.model.usable.mask)
        return Predictions.by(self.model, self.sample, np.where(known, self.predicted, np.nan)).under(self.loss)

    @property
    def by_table_row(self) -> Floats:
        """NaN where there is no prediction."""
        predicted = np.full(self.data.table.rows, np.nan)
        predicted[self.predictable.mask] = self.predicted
        return predicted

    @property
    def unscored(self) -> int:
        return int(self.data.in_scope.sum()) - self.predictions.n
