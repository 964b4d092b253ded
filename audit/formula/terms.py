"""Formula algebra: from `a*b - 1` to a list of terms."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from audit.common import limits, prose
from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.functions import BASES, DATE_PARTS, FACTORS, arguments, function_of, unlagged_columns
from audit.formula.parser import parse_sides
from audit.formula.syntax import Call, Chain, Constant, Dot, Name, Node, Unary, column_names
from audit.formula.vetting import vet
from audit.tables.table import Numbers, Table, matches

Product = tuple[Node, ...]
_CROSSING = (syntax.SUM, syntax.PRODUCT, syntax.INTERACTION)


@dataclass(frozen=True)
class Formula:
    """Vetted, but not yet tied to a table."""

    response: Node
    predictors: Node
    factor_response: bool  # written as C(y), so its values are classes
    absorbed: tuple[Node, ...] = ()  # the factors after a bar, each as C(a), or as C(a):C(b)

    @property
    def has_dot(self) -> bool:
        return Dot() in syntax.walk(self.predictors)

    @property
    def removed(self) -> set[str]:
        """The columns that are only subtracted, as in `. - id`. They need not be read."""
        signed = list(_signed(self.predictors))
        if any(node != Dot() and Dot() in syntax.walk(node) for _, node in signed):
            return set()  # `.^2 - x` keeps the interactions of x
        kept = {name for sign, node in [("+", self.response), *signed] if sign == "+" for name in column_names(node)}
        return {node.name for sign, node in signed if sign == "-" and isinstance(node, Name)} - kept


@dataclass(frozen=True)
class Terms:
    response: Node
    intercept: bool
    products: tuple[Product, ...]  # by degree, then as written
    offsets: tuple[Node, ...]
    notes: tuple[str, ...]
    absorbed: tuple[Node, ...] = ()

    @property
    def variables(self) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(variable for product in self.products for variable in product))


def parse_formula(source: str) -> Formula:
    response, predictors = (vet(_numeral_as_name(side)) for side in parse_sides(source))
    predictors, absorbed = _parted_at_the_bar(predictors)
    inner = (*syntax.children(response), predictors)
    if any(function_of(node) == "cbind" for side in inner for node in syntax.walk(side)):
        raise AuditError("cbind() is the whole response, as in 'cbind(events, others) ~ x'.")
    if isinstance(predictors, Chain) and syntax.precedence(predictors) == syntax.SUM:
        predictors = Chain(tuple(map(_numeral_as_name, predictors.operands)), predictors.operators)
    factor_response = function_of(response) in FACTORS
    while function_of(response) in FACTORS:
        if function_of(response) == "relevel" or len(arguments(response)) > 1:
            raise AuditError("To choose the event, write the response as a comparison, as in I(y == 'a') ~ x.")
        response = arguments(response)["x"]
    if not column_names(response) or Dot() in syntax.walk(response):
        raise AuditError("The response names no column. A name that is a number needs backticks, as in `2015`.")
    if function_of(response) in BASES:
        raise AuditError(f"The response must be one column, and {syntax.text(response)} is a basis of several.")
    return Formula(response, predictors, factor_response, absorbed)


def _parted_at_the_bar(predictors: Node) -> tuple[Node, tuple[Node, ...]]:
    """fixest writes a^b for the pairs of two factors."""
    if not (isinstance(predictors, Chain) and predictors.operators[0] == "|"):
        return predictors, ()
    terms, effects, *others = predictors.operands
    if syntax.precedence(terms) < syntax.SUM or syntax.precedence(effects) < syntax.SUM:
        return predictors, ()  # conditions, which are refused as such
    if others:
        raise AuditError("It has a second |. List all absorbed effects after one, as in 'y ~ x | firm + year'.")
    factors = []
    for sign, part in _signed(effects):
        is_pair = isinstance(part, Chain) and set(part.operators) <= {"^", ":"}
        members = [
            arguments(each)["x"] if function_of(each) == "C" else each
            for each in (syntax.children(part) if is_pair else [part])
        ]
        if sign == "-" or not all(isinstance(each, Name) or function_of(each) in DATE_PARTS for each in members):
            raise AuditError(
                f"{syntax.text(part)} cannot be absorbed. After | come columns, or pairs such as firm^year."
            )
        coded = tuple(Call("C", (each,)) for each in members)
        factors.append(Chain(coded, (":",) * len(coded[1:])) if is_pair else coded[0])
    return terms, tuple(dict.fromkeys(factors))


def absorbed_name(factor: Node, spelling: Callable[[Node], str] = syntax.label) -> str:
    members = syntax.children(factor) if isinstance(factor, Chain) else [factor]
    return "^".join(spelling(arguments(each)["x"]) for each in members)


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
    response = bind(formula.response, table)
    predictors = bind(formula.predictors, table)
    in_offsets = [
        name for node in syntax.walk(predictors) if function_of(node) == "offset" for name in column_names(node)
    ]
    absorbed = tuple(bind(each, table) for each in formula.absorbed)
    outside_dot = {
        *column_names(response),
        *(name for each in absorbed for name in column_names(each)),
        *reserved,
        *in_offsets,
    }
    algebra = _Algebra([Name(name) for name in table.columns if name not in outside_dot], table)
    intercept, summands = _intercept_and_summands(predictors)
    products = sorted(algebra.sum(summands), key=len)

    offsets = [product for product in products if any(function_of(part) == "offset" for part in product)]
    if any(len(product) > 1 for product in offsets):
        raise AuditError("An offset() cannot be part of an interaction.")
    circular = [product for product in products if any(_is_response(part, response) for part in product)]
    set_aside = {*offsets, *circular}
    kept = tuple(product for product in products if product not in set_aside)
    if not kept and not intercept and not absorbed:
        raise AuditError("It has no terms and no intercept.")

    if alike := [name for name, times in Counter(map(name_of, kept)).items() if times > 1]:
        raise AuditError(f"A column and another term would both be reported as {alike[0]}. Rename the column.")

    notes = [f"{name_of(product)} is left out, since it holds the response." for product in circular]
    if formula.has_dot and reserved:
        notes.append(f"The dot leaves out {prose.listing(reserved)}, declared for another role.")
    offset_nodes = tuple(arguments(product[0])["x"] for product in offsets if product not in circular)
    return Terms(response, intercept or bool(absorbed), kept, offset_nodes, tuple(notes), absorbed)


def name_of(product: Product) -> str:
    return ":".join(map(syntax.label, product))


def _is_response(variable: Node, response: Node) -> bool:
    """A change score may be adjusted for its starting value, so only a one-column response bars its column."""
    columns = column_names(response)
    return variable == response or (len(columns) == 1 and columns[0] in unlagged_columns(variable))


def _intercept_and_summands(predictors: Node) -> tuple[bool, list[tuple[str, Node]]]:
    intercept = True
    summands = []
    for sign, part in _signed(predictors):
        if (sign, part) == ("+", Unary("-", Constant(1.0))):
            intercept = False
        elif part in (Constant(0.0), Constant(1.0)):
            intercept = (sign == "+") == (part == Constant(1.0))
        else:
            summands.append((sign, part))
    return intercept, summands


class _Algebra:
    def __init__(self, dot: list[Node], table: Table) -> None:
        self.dot = dot
        self.table = table
        self.met_dot = False
        self.steps = 0

    def terms(self, node: Node) -> list[Product]:
        level = syntax.precedence(node)
        if isinstance(node, Dot):
            self.met_dot = True
            return self.distinct((column,) for column in self.dot)
        if node in (Constant(0.0), Constant(1.0)):
            raise AuditError("Write the 0 or 1 of the intercept outside brackets, as in 'y ~ 0 + a * b'.")
        if level in (syntax.SUM, syntax.SIGN):
            return self.sum(_signed(node))
        if isinstance(node, Chain) and level == syntax.POWER:
            return self.power(node)
        if isinstance(node, Chain) and _crosses(node):
            return self.product(node)
        _refuse_if_no_term(node)
        return [(node,)]

    def sum(self, summands: Iterable[tuple[str, Node]]) -> list[Product]:
        terms: dict[frozenset[Node], Product] = {}
        for sign, part in summands:
            for term in self.terms(part):
                if sign == "+":
                    terms.setdefault(frozenset(term), term)
                elif terms.pop(frozenset(term), None) is None and not self.dot_left_out(term):
                    raise AuditError(f"'- {name_of(term)}' removes nothing. For a difference, write I(a - b).")
            _limit(len(terms))
        return list(terms.values())

    def dot_left_out(self, term: Product) -> bool:
        """`. - id` is no mistake when the dot has already left out the id."""
        return self.met_dot and all(isinstance(part, Name) for part in term) and not set(term) <= set(self.dot)

    def power(self, node: Chain) -> list[Product]:
        exponent = node.operands[1]
        order = exponent.value if isinstance(exponent, Constant) and isinstance(exponent.value, float) else 0.0
        base = self.terms(node.operands[0]) if order >= 1 and order.is_integer() else []
        if len(base) < 2 and not (base and node.operands[0] == Dot()):
            raise _arithmetic(node, "crosses terms and raises nothing to a power")
        terms = base
        for _ in range(min(int(order), len(base)) - 1):
            terms = self.distinct([*terms, *self.cross(terms, base)])
        return terms

    def product(self, node: Chain) -> list[Product]:
        named = [operand for operand in node.operands if Dot() not in syntax.walk(operand)]
        if len(set(named)) < len(named) or not all(map(column_names, named)):
            raise _arithmetic(node, "crosses terms and multiplies nothing")
        terms = self.terms(node.operands[0])
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            right = self.terms(operand)
            if symbol == "/":
                if all(map(self.is_numeric, _joined(terms + right))):
                    raise _arithmetic(node, "nests terms and divides nothing")
                terms = self.distinct([*terms, *self.cross([_joined(terms)], right)])
            else:
                crossed = self.cross(terms, [_joined(right)] if symbol == "%in%" else right)
                terms = self.distinct([*(terms + right if symbol == "*" else []), *crossed])
        return terms

    def is_numeric(self, node: Node) -> bool:
        if isinstance(node, Name):
            return isinstance(self.table.columns.get(node.name), Numbers)
        return function_of(node) not in (*FACTORS, "cut")

    def cross(self, left: list[Product], right: list[Product]) -> list[Product]:
        return self.distinct(_joined([a, b]) for a in left for b in right)

    def distinct(self, terms: Iterable[Product]) -> list[Product]:
        found: dict[frozenset[Node], Product] = {}
        for term in terms:
            found.setdefault(frozenset(term), term)
            _limit(len(found))
            self.steps += 1 + len(term)
            if self.steps > limits.EXPANSION_STEPS:
                raise AuditError(f"Expanding it passes the limit of {limits.EXPANSION_STEPS:,} steps. Simplify it.")
        return list(found.values())


def _joined(terms: list[Product]) -> Product:
    return tuple(dict.fromkeys(part for term in terms for part in term))


def _crosses(node: Chain) -> bool:
    """R's `b %in% a` nests b in a; with a list of values on its right, it is a condition."""
    nests = node.operators == ("%in%",) and bool(column_names(node.operands[1]))
    return nests or set(node.operators) <= {"*", ":", "/"}


def _refuse_if_no_term(node: Node) -> None:
    level = syntax.precedence(node)
    written = syntax.text(node)
    if level in (syntax.OR, syntax.PRODUCT):
        raise AuditError(f"{written} is not a term. Arithmetic goes inside I(); groups go in --cluster.")
    if not column_names(node):
        raise AuditError(f"{written} names no column. A name that is a number needs backticks, and none takes quotes.")
    # In `a + b > 5` the comparison takes in the whole sum, which is seldom what was meant.
    if level < syntax.SUM and any(syntax.precedence(part) in _CROSSING for part in _bare_parts(node)):
        raise AuditError(f"{written} would be one term. Put each condition inside I(), as in 'a + I(b > 5)'.")


def _bare_parts(node: Node) -> Iterable[Node]:
    """The parts of an expression that no function encloses."""
    for child in () if function_of(node) else syntax.children(node):
        yield child
        yield from _bare_parts(child)


def _arithmetic(node: Node, meaning: str) -> AuditError:
    return AuditError(f"In a formula, {syntax.text(node)} {meaning}. For arithmetic, write I({syntax.text(node)}).")


def _limit(terms: int) -> None:
    if terms > limits.TERMS:
        raise AuditError(f"It expands to more than {limits.TERMS:,} terms, which is the limit. Cross fewer terms.")
