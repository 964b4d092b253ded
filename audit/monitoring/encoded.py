"""A stored specification on rows that it has not seen."""

import numpy as np

from audit import limits
from audit.arrays import Mask
from audit.fitting.families import family_named
from audit.fitting.model import Model
from audit.formula.completeness import Usable, drop_incomplete
from audit.formula.design import Design
from audit.formula.frame import Frame
from audit.formula.parser import parse_expression
from audit.formula.response import offset_values, response_values
from audit.records.encoding import Encoding
from audit.records.monitoring import Encoded
from audit.records.plan import Spec


def predictor_columns(encoding: Encoding) -> set[str]:
    return {name for variable in (*encoding.variables, *encoding.offsets) for name in variable.columns}


def at_most(rows: Mask, most: int, seed: int) -> Mask:
    """The rows, or a seeded sample of them."""
    if np.count_nonzero(rows) <= most:
        return rows
    chosen = np.zeros_like(rows)
    chosen[np.random.default_rng(seed).choice(np.flatnonzero(rows), most, replace=False, shuffle=False)] = True
    return chosen


def model_on(frame: Frame, encoded: Encoded, spec: Spec, design: Design, predictable: Usable) -> Model:
    """Its usable rows are those of `predictable` that have an outcome."""
    encoding, family = encoded.encoding, family_named(encoded.family, encoded.link)
    y, usable = response_values(encoding, frame), predictable.copy()
    drop_incomplete(usable, frame, [parse_expression(encoding.response_expression)])
    undefined = f"with a new level of {encoding.response}" if encoding.classes else undefined_reason(encoding.response)
    usable.drop(~(np.abs(y) <= limits.MAGNITUDE) | family.impossible(y), undefined)
    return Model(spec, family, encoding, design, y, offset_values(encoding, frame), usable, ())


def undefined_reason(name: str) -> str:
    return f"with an undefined {name}"
