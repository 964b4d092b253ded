"""The functions that a formula may call, and the vetting of a syntax tree against them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from audit.errors import AuditError, did_you_mean
from audit.formula import syntax
from audit.formula.syntax import Call, Constant, Name, Node, Unary

# name: (parameters, implementation). "?" marks an optional parameter.
ELEMENTWISE: dict[str, tuple[str, Callable[..., Any]]] = {
    **{
        name: ("x", getattr(np, name))
        for name in ("log2", "log10", "log1p", "exp", "expm1", "sqrt", "cbrt", "square", "abs", "sign")
    },
    **{name: ("x", getattr(np, name)) for name in ("sin", "cos", "tanh", "arcsinh", "floor", "ceil")},
    "as.numeric": ("x", np.positive),
    "log": ("x base?", lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base)),
    "power": ("x exponent", np.power),
    "pmin": ("x y", np.minimum),
    "pmax": ("x y", np.maximum),
    "clip": ("x low high", np.clip),
    "ifelse": ("test yes no", lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))),
}
SHIFTS = ("lag", "diff")
SCALINGS = ("scale", "standardize", "center")
FACTORS = ("C", "relevel")
BASES = ("poly", "bs", "ns")

_PARAMETERS = {
    **{name: parameters for name, (parameters, _) in ELEMENTWISE.items()},
    **dict.fromkeys(SHIFTS, "x k?"),
    **dict.fromkeys(("I", "offset", "standardize", "center"), "x"),
    "scale": "x center? scale?",
    "C": "x contrast? levels?",
    "relevel": "x ref",
    "Treatment": "reference?",
    "poly": "x degree? raw?",
    "bs": "x df? knots? degree? Boundary.knots?",
    "ns": "x df? knots? Boundary.knots?",
}
_SYNONYMS = {
    **dict.fromkeys(("factor", "as.factor"), "C"),
    "contr.treatment": "Treatment",
    "ln": "log",
    "absolute": "abs",
    "asinh": "arcsinh",
    "ceiling": "ceil",
    "minimum": "pmin",
    "maximum": "pmax",
    "where": "ifelse",
}
_KEYWORD_SYNONYMS = {("Treatment", "base"): "reference", ("lag", "n"): "k", ("diff", "lag"): "k"}
# Parameters that take data; the others take constants.
_DATA_PARAMETERS = {"x", "y", "base", "exponent", "low", "high", "test", "yes", "no"}


def function_of(node: Node) -> str:
    """The one name for a function's several spellings; empty for anything but a call."""
    if not isinstance(node, Call):
        return ""
    name = node.function.removeprefix("np.").removeprefix("numpy.")
    return _SYNONYMS.get(name, name)


def arguments(node: Node) -> dict[str, Node]:
    """A call's arguments by parameter name, in the parameters' order."""
    assert isinstance(node, Call)
    function = function_of(node)
    declared = _PARAMETERS[function].split()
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
        case Unary("-", Constant(float(value))):
            return -value
        case Name("T" | "F" as letter):
            return letter == "T"
    raise AuditError(f"{syntax.text(node)} stands where a number or a quoted label should.")


def constants(node: Node) -> list[float | str | bool]:
    return [constant(item) for item in (syntax.children(node) if function_of(node) == "c" else [node])]


def whole_number(node: Node, lowest: int, highest: int) -> int:
    value = constant(node)
    if not isinstance(value, float) or not value.is_integer() or not lowest <= value <= highest:
        raise AuditError(f"{syntax.text(node)} stands where a whole number from {lowest} to {highest:,} should.")
    return int(value)


def vet(node: Node) -> Node:
    """The tree with its settings as constants, or an error if it calls anything that is not on the list."""
    return syntax.rewrite(node, _vet_call)


def _vet_call(node: Node) -> Node:
    function = function_of(node)
    if not isinstance(node, Call) or function == "c":
        return node
    if function not in _PARAMETERS:
        hint = " Use ns() for a natural spline." if function in ("cr", "rcs", "s") else ""
        offered = hint or f" The functions are {', '.join(sorted(_PARAMETERS, key=str.lower))}."
        near = "" if function == "exp10" else did_you_mean(function, _PARAMETERS)
        raise AuditError(f"The function {node.function}() is not allowed.{near or offered}")
    settings = {value: _setting(value, node) for key, value in arguments(node).items() if key not in _DATA_PARAMETERS}
    keywords = tuple((key, settings.get(value, value)) for key, value in node.keywords)
    return Call(node.function, (*node.arguments[:1], *(settings.get(a, a) for a in node.arguments[1:])), keywords)


def _setting(value: Node, call: Call) -> Node:
    if isinstance(value, Name) and function_of(call) == "C":
        if _SYNONYMS.get(value.name, value.name) != "Treatment":
            raise AuditError(f"{syntax.text(call)}: only treatment coding is offered, as in C(x, Treatment('a')).")
        return Call("Treatment", ())
    if function_of(value) != "Treatment":
        constants(value)
    return Constant(constant(value)) if isinstance(value, Name) else value


def unlagged_columns(node: Node) -> Iterator[str]:
    """The columns that are read on the row itself."""
    if isinstance(node, Name):
        yield node.name
    elif function_of(node) != "lag":
        for child in syntax.children(node):
            yield from unlagged_columns(child)
