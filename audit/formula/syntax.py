"""The syntax tree of the formula language, and its text."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

# R's order, loosest first.
OR, AND, NOT, COMPARISON, SUM, PRODUCT, PERCENT, INTERACTION, SIGN, POWER, ATOM = range(11)
PRECEDENCE = {
    **dict.fromkeys(("|", "or"), OR),
    **dict.fromkeys(("&", "and"), AND),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!=", "in", "not in"), COMPARISON),
    **dict.fromkeys(("+", "-"), SUM),
    **dict.fromkeys(("*", "/", "%", "//"), PRODUCT),
    **dict.fromkeys(("%%", "%/%", "%in%"), PERCENT),
    ":": INTERACTION,
    **dict.fromkeys(("^", "**"), POWER),
}
LITERALS: dict[str, float | bool] = {
    **dict.fromkeys(("TRUE", "True", "true"), True),
    **dict.fromkeys(("FALSE", "False", "false"), False),
    "np.pi": math.pi,
    "np.inf": math.inf,
}


@dataclass(frozen=True)
class Constant:
    value: float | str | bool


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Dot:
    """Every other column."""


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[tuple[str, Node], ...] = ()


@dataclass(frozen=True)
class Unary:
    operator: str  # "-", "+" or "!"
    operand: Node


@dataclass(frozen=True)
class Chain:
    """Operators of one precedence, left to right. Flat, so that a sum of 1,000 terms is not 1,000 deep."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


Node = Constant | Name | Dot | Call | Unary | Chain


def precedence(node: Node) -> int:
    match node:
        case Chain():
            return PRECEDENCE[node.operators[0]]
        case Unary():
            return NOT if node.operator == "!" else SIGN
        case Constant(float(value)) if value < 0:
            return SIGN
    return ATOM


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Call():
            return (*node.arguments, *(value for _, value in node.keywords))
        case Unary():
            return (node.operand,)
        case Chain():
            return node.operands
    return ()


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def column_names(node: Node) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.name for part in walk(node) if isinstance(part, Name)))


def rewrite(node: Node, change: Callable[[Node], Node]) -> Node:
    """Apply `change` to every node, leaves first."""
    match node:
        case Call():
            arguments = tuple(rewrite(argument, change) for argument in node.arguments)
            keywords = tuple((key, rewrite(value, change)) for key, value in node.keywords)
            node = Call(node.function, arguments, keywords)
        case Unary():
            node = replace(node, operand=rewrite(node.operand, change))
        case Chain():
            node = replace(node, operands=tuple(rewrite(operand, change) for operand in node.operands))
    return change(node)


def quote(name: str) -> str:
    """A column's name as a formula must spell it."""
    if re.fullmatch(r"[^\W\d][\w.]*", name) and name not in {*LITERALS, "not"}:
        return name
    return f"Q({_string(name)})" if "`" in name else f"`{name}`"


def _string(value: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'


def text(node: Node) -> str:
    """Text that parses back to the same expression."""
    match node:
        case Constant(str(value)):
            return _string(value)
        case Constant(value):
            return repr(value).removesuffix(".0").replace("inf", "np.inf")
        case Name(name):
            return quote(name)
        case Call():
            keywords = (f"{key}={text(value)}" for key, value in node.keywords)
            return f"{node.function}({', '.join([*map(text, node.arguments), *keywords])})"
        case Unary():
            return node.operator + _operand(node.operand, node)
        case Chain():
            joints = ["", *(symbol if symbol in ("^", ":") else f" {symbol} " for symbol in node.operators)]
            return "".join(joint + _operand(part, node) for joint, part in zip(joints, node.operands, strict=True))
    return "."


def _operand(node: Node, parent: Node) -> str:
    return f"({text(node)})" if precedence(node) <= precedence(parent) else text(node)


def label(node: Node) -> str:
    """As the report prints it: a lone column needs no backticks, unless it would pass for the intercept."""
    if isinstance(node, Name):
        return "`Intercept`" if node.name == "Intercept" else node.name
    return text(node)
