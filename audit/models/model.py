"""A specification tied to a table."""

from dataclasses import dataclass

from audit.common.arrays import Floats
from audit.formula.completeness import Usable
from audit.formula.design import Design
from audit.formula.terms import Terms
from audit.models.families import Family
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
