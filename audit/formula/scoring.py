"""A stored encoding applied to rows that it has not seen."""

from audit.formula.completeness import Reason, Usable, drop_incomplete
from audit.formula.design import Design
from audit.formula.frame import Frame
from audit.formula.parser import parse_expression
from audit.formula.syntax import Name, Node
from audit.records.encoding import Absorbed, Encoding, Variable


def _read(encoding: Encoding) -> list[Variable | Absorbed]:
    return [*encoding.offsets, *encoding.variables, *encoding.absorbed]


def predictor_expressions(encoding: Encoding) -> list[Node]:
    return [parse_expression(variable.expression) for variable in _read(encoding)]


def scorable(encoding: Encoding, design: Design, frame: Frame, scope: Usable) -> Usable:
    """The rows that get a prediction. A new level is counted and left out, never scored as the reference."""
    usable = scope.copy()
    expressions = predictor_expressions(encoding)
    drop_incomplete(usable, frame, expressions)
    for variable, expression in zip(_read(encoding), expressions, strict=True):
        usable.drop(frame.undefined(expression), Reason("undefined", variable.name))
    for part in design.parts:
        if part.variable.kind == "factor":
            usable.drop(part.codes(slice(None)) < 0, Reason("new level", part.variable.name))
    return usable


def columns_read(encoding: Encoding) -> list[Node]:
    """Everything that new rows must bring, but their outcome."""
    return [*predictor_expressions(encoding), *map(Name, encoding.inputs)]
