"""The response's values, and the way back from a transformed response to its original units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from audit.common.arrays import Floats, Rows
from audit.formula import syntax
from audit.formula.columns import recoding
from audit.formula.frame import Frame
from audit.formula.functions import arguments, function_of, unlagged_columns
from audit.formula.parser import parse_expression
from audit.formula.syntax import Call, Chain, Constant, Name, Node, Unary
from audit.records.encoding import Encoding


def response_values(encoding: Encoding, frame: Frame) -> Floats:
    """One for each row of the table."""
    node = parse_expression(encoding.response_expression)
    return frame.numbers(node) if encoding.classes is None else class_values(node, encoding.classes, frame)


def class_values(response: Node, classes: tuple[str, str], frame: Frame) -> Floats:
    """0 or 1, and NaN for any other label."""
    labels = frame.labels(response)
    outcomes = recoding(labels, classes)
    events: Floats = np.where(outcomes < 0, np.nan, outcomes)[labels.codes]
    return events


def offset_values(encoding: Encoding, frame: Frame) -> Floats | None:
    offsets = [frame.numbers(parse_expression(offset.expression)) for offset in encoding.offsets]
    with np.errstate(invalid="ignore"):
        return np.sum(offsets, axis=0) if offsets else None


@dataclass(frozen=True, eq=False)
class Step:
    """One operation on the way from a column to the response: `times * u + plus`, `log(u)` or `u ** times`."""

    kind: Literal["affine", "log", "power"]
    times: Floats | float = 1.0
    plus: Floats | float = 0.0

    def at(self, rows: Rows) -> Step:
        times, plus = (value[rows] if isinstance(value, np.ndarray) else value for value in (self.times, self.plus))
        return Step(self.kind, times, plus)

    def undo(self, values: Floats) -> Floats:
        if self.kind == "affine":
            return (values - self.plus) / self.times
        return np.exp(values) if self.kind == "log" else np.maximum(values, 0) ** (1 / self.times)

    def log_slope(self, inputs: Floats) -> Floats:
        if self.kind == "affine":
            return np.broadcast_to(np.log(np.abs(self.times)), inputs.shape)
        power = 0.0 if self.kind == "log" else self.times
        return np.log(np.abs(power) if self.kind == "power" else 1.0) + (power - 1) * np.log(inputs)


def steps_from(column: str, node: Node, frame: Frame) -> list[Step] | None:
    """The operations that undo `node` down to `column`, outermost first; None if it cannot be undone."""
    if node == Name(column):
        return []
    peeled = _peel(column, node, frame)
    if peeled is None:
        return None
    steps, inner = peeled
    if steps and steps[-1].kind == "power" and (frame.numbers(inner) < 0).any():
        return None
    rest = steps_from(column, inner, frame)
    return None if rest is None else steps + rest


def _peel(column: str, node: Node, frame: Frame) -> tuple[list[Step], Node] | None:
    if isinstance(node, Unary) and node.operator == "-":
        return [Step("affine", -1.0)], node.operand
    if isinstance(node, Chain):
        return _peel_chain(column, node, frame)
    if not isinstance(node, Call) or function_of(node) == "c" or "x" not in (given := arguments(node)):
        return None
    function = function_of(node)
    inner = given["x"]
    if function == "diff":
        earlier = Call("lag", (inner, given.get("k", Constant(1.0))))
        return [Step("affine", plus=-frame.numbers(earlier))], inner
    if function in ("log", "log2", "log10"):
        base = frame.numbers(given["base"]) if "base" in given else {"log": np.e, "log2": 2, "log10": 10}[function]
        return [Step("affine", 1 / np.log(base)), Step("log")], inner
    simple = {"I": [], "log1p": [Step("log"), Step("affine", plus=1.0)], "sqrt": [Step("power", 0.5)]}
    return (simple[function], inner) if function in simple else None


def _peel_chain(column: str, node: Chain, frame: Frame) -> tuple[list[Step], Node] | None:
    left = node.operands[0] if len(node.operands) == 2 else Chain(node.operands[:-1], node.operators[:-1])
    symbol = node.operators[-1]
    right = node.operands[-1]
    on_left, on_right = (column in unlagged_columns(side) for side in (left, right))
    if on_left == on_right or symbol not in ("+", "-", "*", "/", "^", "**"):
        return None
    inner, other = (left, frame.numbers(right)) if on_left else (right, frame.numbers(left))
    if symbol in "+-":
        sign = -1.0 if symbol == "-" else 1.0
        return [Step("affine", plus=sign * other) if on_left else Step("affine", sign, other)], inner
    if symbol == "*":
        return [Step("affine", other)], inner
    if symbol == "/":
        with np.errstate(divide="ignore"):
            return [Step("affine", 1 / other)] if on_left else [Step("affine", other), Step("power", -1.0)], inner
    return ([Step("power", other)], inner) if on_left and not syntax.column_names(right) else None
