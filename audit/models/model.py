"""A specification tied to a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats
from audit.formula.completeness import Usable
from audit.formula.design import Design
from audit.formula.terms import Terms
from audit.models.families import Family
from audit.models.links import LOG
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
    terms: Terms | None = None  # as written; a stored model has only its encoding
    unswept: Model | None = None  # if its absorbed effects have been swept out of the design: the model before that

    @property
    def is_given(self) -> bool:
        """Its predictions or its coefficients were given, so nothing is fitted."""
        return self.encoding.fixed is not None

    @property
    def given_coefficients(self) -> dict[str, float]:
        """Without the zeros of reference levels. A score has none."""
        pairs = zip(self.design.names, self.encoding.fixed or (), strict=False)
        return {} if self.encoding.is_score else {name: value for name, value in pairs if value}

    @cached_property
    def exposure(self) -> Floats | None:
        return np.exp(self.offset.clip(-300, 300)) if self.offset is not None and self.family.link is LOG else None
