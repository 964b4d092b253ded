"""The functions that a formula may call, and their arguments."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from audit.common import limits
from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.syntax import Call, Chain, Constant, Name, Node, Unary

# name: (parameters, implementation). "?" marks an optional parameter.
ELEMENTWISE: dict[str, tuple[str, Callable[..., Any]]] = {
    **{
        name: ("x", getattr(np, name))
        for name in ("log2", "log10", "log1p", "exp", "expm1", "sqrt", "cbrt", "square", "abs", "sign")
    },
    **{name: ("x", getattr(np, name)) for name in ("sin", "cos", "tan", "arcsin", "arctan", "tanh", "arcsinh")},
    **{name: ("x", getattr(np, name)) for name in ("floor", "ceil", "trunc")},
    "as.numeric": ("x", np.positive),
    "round": ("x digits?", lambda x, digits=0.0: np.rint(x * 10.0**digits) / 10.0**digits),
    "log": ("x base?", lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base)),
    "power": ("x exponent", np.power),
    "pmin": ("x y", np.minimum),
    "pmax": ("x y", np.maximum),
    "clip": ("x low high", np.clip),
    "ifelse": ("test yes no", lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))),
}
# One number from a column, learned from the training rows.
SUMMARIES: dict[str, tuple[str, Callable[..., Any]]] = {
    **{name: ("x na.rm?", getattr(np, name)) for name in ("mean", "median", "min", "max", "std")},
    "sd": ("x na.rm?", lambda x: np.std(x, ddof=1)),
    "quantile": ("x probs na.rm?", np.quantile),
}
DATE_PARTS = ("year", "quarter", "month", "wday")
SHIFTS = ("lag", "diff")
SCALINGS = ("scale", "standardize", "center")
FACTORS = ("C", "relevel")
BASES = ("poly", "bs", "ns")

PARAMETERS = {
    **{name: parameters for name, (parameters, _) in (ELEMENTWISE | SUMMARIES).items()},
    **dict.fromkeys(SHIFTS, "x k?"),
    **dict.fromkeys(("I", "offset", "score", "standardize", "center", "is.na", "notna", "as.Date", *DATE_PARTS), "x"),
    "scale": "x center? scale?",
    "C": "x contrast? levels?",
    "relevel": "x ref",
    "Treatment": "reference?",
    "cut": "x breaks labels? include.lowest? right?",
    "woe": "x breaks? levels? values? missing?",
    "cbind": "x y",
    "between": "x low high",
    "isin": "x values",
    "astype": "x type",
    "poly": "x degree? raw?",
    "bs": "x df? knots? degree? intercept? Boundary.knots? lower_bound? upper_bound?",
    "ns": "x df? knots? intercept? Boundary.knots?",
}
_SYNONYMS = {
    **dict.fromkeys(("factor", "as.factor", "as.character"), "C"),
    **dict.fromkeys(("isna", "isnull", "isnan"), "is.na"),
    **dict.fromkeys(("as.integer", "int"), "trunc"),
    **dict.fromkeys(("as.double", "float"), "as.numeric"),
    "contr.treatment": "Treatment",
    "notnull": "notna",
    "ln": "log",
    "pow": "power",
    "absolute": "abs",
    "asin": "arcsin",
    "atan": "arctan",
    "asinh": "arcsinh",
    "ceiling": "ceil",
    "minimum": "pmin",
    "maximum": "pmax",
    **dict.fromkeys(("where", "if_else"), "ifelse"),
}
_KEYWORD_SYNONYMS = {
    ("Treatment", "base"): "reference",
    ("lag", "n"): "k",
    ("lag", "periods"): "k",
    ("diff", "lag"): "k",
    ("diff", "periods"): "k",
    ("bs", "include_intercept"): "intercept",
    ("cut", "bins"): "breaks",
    ("cut", "include_lowest"): "include.lowest",
    ("clip", "lower"): "low",
    ("clip", "upper"): "high",
    ("round", "decimals"): "digits",
    ("quantile", "q"): "probs",
}
_SETTING_WORDS: dict[str, float | bool] = {"T": True, "F": False, "Inf": math.inf}


def function_of(node: Node) -> str:
    """The one name for a function's several spellings; empty for anything but a call."""
    if not isinstance(node, Call):
        return ""
    name = node.function.removeprefix("np.").removeprefix("numpy.").removeprefix("pd.")
    return _SYNONYMS.get(name, name)


def arguments(node: Node) -> dict[str, Node]:
    """A call's arguments by parameter name, in the parameters' order."""
    assert isinstance(node, Call)
    function = function_of(node)
    declared = PARAMETERS[function].split()
    names = [parameter.removesuffix("?") for parameter in declared]
    given = dict(zip(names, node.arguments, strict=False))
    given.update((_KEYWORD_SYNONYMS.get((function, key), key), value) for key, value in node.keywords)
    required = {parameter for parameter in declared if not parameter.endswith("?")}
    if len(given) != len(node.arguments) + len(node.keywords) or not required <= set(given) <= set(names):
        raise AuditError(f"{syntax.text(node)} does not fit {node.function}({', '.join(names)}).")
    return {name: given[name] for name in names if name in given}


def constant(node: Node) -> float | str | bool:
    match node:
        case Constant(value):
            return value
        case Unary("-" | "+" as sign, operand) if isinstance(number := constant(operand), float):
            return -number if sign == "-" else number
        case Name(word) if word in _SETTING_WORDS:
            return _SETTING_WORDS[word]
    raise AuditError(f"{syntax.text(node)} stands where a number or a quoted label should.")


def constants(node: Node) -> list[float | str | bool]:
    """The items of c(1, 2), [1, 2] or 1:2."""
    if function_of(node) == "c":
        return [value for item in syntax.children(node) for value in constants(item)]
    if isinstance(node, Chain) and node.operators == (":",):
        first = whole_number(node.operands[0], -(10**9), 10**9)
        return list(map(float, range(first, whole_number(node.operands[1], first, first + limits.LEVELS) + 1)))
    return [constant(node)]


def sorted_numbers(node: Node) -> list[float]:
    values = constants(node)
    if not values or not all(isinstance(value, float) for value in values):
        raise AuditError(f"{syntax.text(node)} stands where numbers should.")
    return sorted(map(float, values))


def switch(call: Node, parameter: str, *, default: bool) -> bool:
    value = constant(arguments(call).get(parameter, Constant(default)))
    if not isinstance(value, bool):
        raise AuditError(f"In {syntax.text(call)}, {parameter} must be TRUE or FALSE.")
    return value


def whole_number(node: Node, lowest: int, highest: int) -> int:
    value = constant(node)
    if not isinstance(value, float) or not value.is_integer() or not lowest <= value <= highest:
        raise AuditError(f"{syntax.text(node)} stands where a whole number from {lowest} to {highest:,} should.")
    return int(value)


def unlagged_columns(node: Node) -> Iterator[str]:
    """The columns that are read on the row itself."""
    if isinstance(node, Name):
        yield node.name
    elif function_of(node) != "lag":
        for child in syntax.children(node):
            yield from unlagged_columns(child)


def longest_lag(node: Node) -> int:
    """How many periods back the expression reads."""
    own = whole_number(arguments(node).get("k", Constant(1.0)), 1, 100_000) if function_of(node) in SHIFTS else 0
    return own + max(map(longest_lag, syntax.children(node)), default=0)
