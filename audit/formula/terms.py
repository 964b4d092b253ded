"""Formula algebra: from `a*b - 1` to a list of terms."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from audit import limits, prose
from audit.errors import AuditError
from audit.formula import syntax
from audit.formula.functions import FACTORS, arguments, function_of, unlagged_columns, vet
from audit.formula.parser import parse_sides
from audit.formula.syntax import Chain, Constant, Dot, Name, Node, Unary, column_names
from audit.tables.table import Numbers, Table, matches

Product = tuple[Node, ...]
_MOST_PRODUCTS = 500_000


@dataclass(frozen=True)
class Formula:
    """Vetted, but not yet tied to a table."""

    response: Node
    predictors: Node

    @property
    def has_dot(self) -> bool:
        return Dot() in syntax.walk(self.predictors)

    @property
    def removed(self) -> set[str]:
        """The columns that are only subtracted, as in `. - id`. They need not be read."""
        signed = list(_signed(self.predictors))
        kept = {name for sign, node in [("+", self.response), *signed] if sign == "+" for name in column_names(node)}
        return {node.name for sign, node in signed if sign == "-" and isinstance(node, Name)} - kept


@dataclass(frozen=True)
class Terms:
    response: Node
    intercept: bool
    products: tuple[Product, ...]  # by degree, then as written
    offsets: tuple[Node, ...]
    notes: tuple[str, ...]

    @property
    def variables(self) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(variable for product in self.products for variable in product))


def parse_formula(source: str) -> Formula:
    response, predictors = (vet(_numeral_as_name(side)) for side in parse_sides(source))
    if isinstance(predictors, Chain) and syntax.precedence(predictors) == syntax.SUM:
        predictors = Chain(tuple(map(_numeral_as_name, predictors.operands)), predictors.operators)
    while function_of(response) in FACTORS:
        if function_of(response) == "relevel" or len(arguments(response)) > 1:
            raise AuditError("To choose the event, write the response as a comparison, as in I(y == 'a') ~ x.")
        response = arguments(response)["x"]
    if not column_names(response) or Dot() in syntax.walk(response):
        raise AuditError("The response names no column. A name that is a number needs backticks, as in `2015`.")
    return Formula(response, predictors)


def _numeral_as_name(node: Node) -> Node:
    """A lone 2015, as the response or as a term, can only mean the column."""
    lone = isinstance(node, Constant) and isinstance(node.value, float) and node.value not in (0, 1)
    return Name(syntax.text(node)) if lone else node


def _signed(node: Node) -> Iterable[tuple[str, Node]]:
    if isinstance(node, Chain) and syntax.precedence(node) == syntax.SUM:
        yield from _signed(node.operands[0])
        yield from zip(node.operators, node.operands[1:], strict=True)
    elif isinstance(node, Unary) and node.operator != "!":
        yield node.operator, node.operand
    else:
        yield "+", node


def bind(node: Node, table: Table) -> Node:
    """The expression with every name spelled as the table's header spells it."""

    def resolved(part: Node) -> Node:
        if not isinstance(part, Name):
            return part
        if part.name == "pi" and not matches("pi", table.header):
            return Constant(math.pi)
        return Name(table.resolve(part.name))

    return syntax.rewrite(node, resolved)


def expand(formula: Formula, table: Table, reserved: Sequence[str]) -> Terms:
    """`reserved` columns (weights, clusters, time, ids) stay out of the dot."""
    response, predictors = bind(formula.response, table), bind(formula.predictors, table)
    in_offsets = [
        name for node in syntax.walk(predictors) if function_of(node) == "offset" for name in column_names(node)
    ]
    outside_dot = {*column_names(response), *reserved, *in_offsets}
    algebra = _Algebra([Name(name) for name in table.columns if name not in outside_dot], table, formula.has_dot)
    products = sorted(algebra.terms(predictors), key=len)

    offsets = [product for product in products if any(function_of(part) == "offset" for part in product)]
    if any(len(product) > 1 for product in offsets):
        raise AuditError("An offset() cannot be part of an interaction.")
    circular = [product for product in products if any(_is_response(part, response) for part in product)]
    kept = tuple(product for product in products if product not in offsets and product not in circular)
    if not kept and not algebra.intercept:
        raise AuditError("It has no terms and no intercept.")

    notes = [f"{name_of(product)} is left out, since it holds the response." for product in circular]
    if formula.has_dot and reserved:
        notes.append(f"The dot leaves out {prose.listing(reserved)}, declared for another role.")
    offset_nodes = tuple(arguments(product[0])["x"] for product in offsets if product not in circular)
    return Terms(response, algebra.intercept, kept, offset_nodes, tuple(notes))


def name_of(product: Product) -> str:
    return ":".join(map(syntax.label, product))


def _is_response(variable: Node, response: Node) -> bool:
    """A change score may be adjusted for its starting value, so only a one-column response bars its column."""
    columns = column_names(response)
    return variable == response or (len(columns) == 1 and columns[0] in unlagged_columns(variable))


class _Algebra:
    def __init__(self, dot: list[Node], table: Table, has_dot: bool) -> None:
        self.dot = dot
        self.table = table
        self.has_dot = has_dot
        self.intercept = True

    def terms(self, node: Node) -> list[Product]:
        level = syntax.precedence(node)
        if isinstance(node, Dot):
            return _distinct((column,) for column in self.dot)
        if level in (syntax.SUM, syntax.SIGN) or isinstance(node, Constant):
            return self.sum(node)
        if isinstance(node, Chain) and level == syntax.POWER:
            return self.power(node)
        if isinstance(node, Chain) and set(node.operators) <= {"*", ":", "/"}:
            return self.product(node)
        if level in (syntax.OR, syntax.PRODUCT):
            raise AuditError(f"{syntax.text(node)} is not a term. Arithmetic goes inside I(); groups go in --cluster.")
        if not column_names(node):
            raise AuditError(f"{syntax.text(node)} names no column. A name that is a number needs backticks.")
        return [(node,)]

    def sum(self, node: Node) -> list[Product]:
        terms: dict[frozenset[Node], Product] = {}
        for sign, part in _signed(node):
            if part == Unary("-", Constant(1.0)):
                sign, part = "-", Constant(1.0)
            if isinstance(part, Constant):
                if part.value not in (0, 1):
                    raise AuditError(f"{syntax.text(part)} is not a term. Write a column's name in backticks.")
                self.intercept = (sign == "+") == (part.value == 1)
                continue
            for term in self.terms(part):
                if sign == "+":
                    terms.setdefault(frozenset(term), term)
                elif terms.pop(frozenset(term), None) is None and not self.has_dot:
                    raise AuditError(f"'- {name_of(term)}' removes nothing. For a difference, write I(a - b).")
            _limit(len(terms))
        return list(terms.values())

    def power(self, node: Chain) -> list[Product]:
        base, exponent = self.terms(node.operands[0]), node.operands[1]
        order = exponent.value if isinstance(exponent, Constant) and isinstance(exponent.value, float) else 0.0
        if len(base) < 2 or order < 1 or not order.is_integer():
            raise self.arithmetic(node, "crosses terms and raises nothing to a power")
        terms = base
        for _ in range(min(int(order), len(base)) - 1):
            terms = _distinct([*terms, *_cross(terms, base)])
        return terms

    def product(self, node: Chain) -> list[Product]:
        if len(set(node.operands)) < len(node.operands) or not all(
            column_names(n) or n == Dot() for n in node.operands
        ):
            raise self.arithmetic(node, "crosses terms and multiplies nothing")
        terms = self.terms(node.operands[0])
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            right = self.terms(operand)
            if symbol == "/":
                outer = tuple(dict.fromkeys(part for term in terms for part in term))
                if all(map(self.is_numeric, outer)):
                    raise self.arithmetic(node, "nests terms and divides nothing")
                terms = _distinct([*terms, *_cross([outer], right)])
            else:
                terms = _distinct([*(terms + right if symbol == "*" else []), *_cross(terms, right)])
        return terms

    def is_numeric(self, node: Node) -> bool:
        if isinstance(node, Name):
            return isinstance(self.table.columns.get(node.name), Numbers)
        return function_of(node) not in FACTORS

    @staticmethod
    def arithmetic(node: Node, meaning: str) -> AuditError:
        return AuditError(f"In a formula, {syntax.text(node)} {meaning}. For arithmetic, write I({syntax.text(node)}).")


def _cross(left: list[Product], right: list[Product]) -> list[Product]:
    if len(left) * len(right) > _MOST_PRODUCTS:
        _limit(len(left) * len(right))
    return _distinct(tuple(dict.fromkeys(a + b)) for a in left for b in right)


def _distinct(terms: Iterable[Product]) -> list[Product]:
    found: dict[frozenset[Node], Product] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
        _limit(len(found))
    return list(found.values())


def _limit(terms: int) -> None:
    if terms > limits.TERMS:
        raise AuditError(f"It expands to more than {limits.TERMS:,} terms, which is the limit. Cross fewer terms.")
