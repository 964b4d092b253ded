"""Means, scales and breaks, written into an expression as the numbers that the training rows give."""

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats, Mask
from audit.common.errors import AuditError
from audit.formula import syntax, woe
from audit.formula.frame import Frame
from audit.formula.functions import (
    BASES,
    SCALINGS,
    SUMMARIES,
    arguments,
    constant,
    constants,
    function_of,
    switch,
    whole_number,
)
from audit.formula.parser import parse_expression
from audit.formula.syntax import Call, Chain, Constant, Node
from audit.records.encoding import Encoding
from audit.tables.table import Numbers


def known_values(node: Node, frame: Frame, scope: Mask) -> Floats:
    values = frame.numbers(node)
    values = values[scope & (np.abs(values) <= limits.MAGNITUDE)]
    if len(values) < 2:
        raise AuditError(f"Too few rows: {syntax.text(node)} has a value in {len(values)}.")
    return values


def with_learned(node: Node, frame: Frame, scope: Mask, evidence: woe.Evidence | None) -> Node:
    """The expression in a form that gives each row's value from that row, and so can score new rows."""

    def learned(part: Node) -> Node:
        function = function_of(part)
        if function == "woe":
            if evidence is None:
                raise AuditError(f"{syntax.text(part)} is for a predictor of a two-valued response.")
            column = frame.value(arguments(part)["x"])
            return woe.with_values(woe.with_bins(part, column, evidence.rows), column, evidence)
        counted_cut = _is_counted_cut(part)
        if not (counted_cut or function in SUMMARIES or function in SCALINGS):
            return part
        values = known_values(arguments(part)["x"], frame, scope)
        if function in SUMMARIES:
            return _summary(part, values, frame)
        return _equal_intervals(part, values) if counted_cut else _scaled(part, values)

    return syntax.rewrite(node, learned)


def with_other_evidence(encoding: Encoding, frame: Frame, evidence: woe.Evidence) -> Encoding:
    """The same bins, with their weights of evidence learned from other rows."""

    def relearned(part: Node) -> Node:
        if function_of(part) != "woe":
            return part
        return woe.with_values(part, frame.value(arguments(part)["x"]), evidence)

    variables = (
        each.model_copy(
            update={"expression": syntax.text(syntax.rewrite(parse_expression(each.expression), relearned))}
        )
        for each in encoding.variables
    )
    return encoding.model_copy(update={"variables": tuple(variables)})


def _is_counted_cut(node: Node) -> bool:
    return function_of(node) == "cut" and len(constants(arguments(node)["breaks"])) == 1


def depends_on_the_rows(node: Node) -> bool:
    """Whether this call would give other values in another file."""
    function = function_of(node)
    given = arguments(node) if function not in ("", "c") else {}
    if function == "scale":
        return any(constant(given.get(key, Constant(True))) is True for key in ("center", "scale"))
    if function == "poly":
        return not switch(node, "raw", default=False)
    if function in BASES:
        has_ends = "Boundary.knots" in given or {"lower_bound", "upper_bound"} <= given.keys()
        return not has_ends or ("df" in given and "knots" not in given)
    return function in (*SUMMARIES, *SCALINGS, "woe") or _is_counted_cut(node)


def _summary(call: Node, values: Floats, frame: Frame) -> Constant:
    function = function_of(call)
    given = arguments(call)
    shares = [constant(given["probs"])] if "probs" in given else []
    if not all(isinstance(share, float) and 0 <= share <= 1 for share in shares):
        raise AuditError(f"{syntax.text(call)} needs one share between 0 and 1.")
    _, summarise = SUMMARIES[function]
    value = float(summarise(values, *shares))
    column = frame.value(given["x"])
    if isinstance(column, Numbers) and column.is_date and function not in ("sd", "std"):
        return Constant(column.text(value))
    return Constant(value)


def _scaled(call: Node, values: Floats) -> Node:
    """As in R, each setting of scale() is TRUE, FALSE or the number to use."""
    function = function_of(call)
    given = arguments(call)
    centre, spread = (constant(given.get(key, Constant(True))) for key in ("center", "scale"))
    if isinstance(centre, str) or isinstance(spread, str):
        raise AuditError(f"The settings of {syntax.text(call)} must be TRUE, FALSE or numbers.")
    centre = float(values.mean() if centre is True else centre)
    centred = Chain((given["x"], Constant(centre)), ("-",))
    if function == "center" or spread is False:
        return centred
    if spread is True:
        if np.ptp(values) == 0:
            raise AuditError(f"{syntax.text(call)} needs values that vary.")
        spread = float(np.linalg.norm(values - centre) / np.sqrt(len(values) - (function == "scale")))
    return Chain((centred, Constant(spread)), ("/",))


def _equal_intervals(call: Node, values: Floats) -> Call:
    given = arguments(call)
    breaks = np.linspace(values.min(), values.max(), whole_number(given["breaks"], 2, limits.LEVELS - 1) + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(values) / 1000  # as R does, so that both ends fall inside
    given["breaks"] = Call("c", tuple(Constant(float(point)) for point in breaks))
    return Call("cut", (given.pop("x"),), tuple(given.items()))
