"""A signed model with absorbed effects, on rows whose levels it may not know."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats
from audit.formula.completeness import Reason, Usable, drop_incomplete, drop_singletons
from audit.formula.parser import parse_expression
from audit.formula.response import response_values
from audit.records.encoding import Absorbed
from audit.scoring.effects import absorber_of, known_levels, labels_of
from audit.scoring.new_rows import Scored


@dataclass(frozen=True, eq=False)
class Reabsorbed(Scored):
    """The coefficients stay frozen. Where most rows have no stored effect, as in a new year, it is estimated again."""

    @cached_property
    def estimated_anew(self) -> list[Absorbed]:
        rows = self.scope.mask
        return [
            each
            for each in self.encoding.absorbed
            if 2 * np.count_nonzero(known_levels(each, self.data.frame)[rows] < 0) > rows.sum()
        ]

    @property
    def _with_known_effects(self) -> Sequence[Absorbed]:
        return [each for each in self.encoding.absorbed if not any(each is other for other in self.estimated_anew)]

    @cached_property
    def predictable(self) -> Usable:
        usable = super().predictable
        frame = self.data.frame
        response = parse_expression(self.encoding.response_expression)
        if self.estimated_anew and not all(frame.table.find(name) for name in self.encoding.response_columns):
            usable.drop(usable.mask, Reason("new level", self.estimated_anew[0].name))
        elif self.estimated_anew:
            drop_incomplete(usable, frame, [response])
            usable.drop(frame.undefined(response), Reason("undefined", self.encoding.response))
            drop_singletons(usable, {each.name: labels_of(each, frame).codes for each in self.estimated_anew})
        return usable

    @cached_property
    def predicted(self) -> Floats:
        """Its errors are scaled to the leave-one-out errors at sign-off, when levels had other sizes."""
        frozen = super().predicted
        if not (self.estimated_anew and self.sample.n):
            return frozen
        absorber = absorber_of(self.estimated_anew, self.sample)
        y = self.sample.take(response_values(self.encoding, self.data.frame))
        residuals = absorber.sweep((y - frozen)[None])[0]
        room_then = np.prod([1 - each.count / each.rows for each in self.estimated_anew])
        return np.asarray(y - residuals / np.sqrt((1 - absorber.leverage).clip(1e-6) * room_then))
