"""Expressions evaluated on a table, each once."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from audit.common import limits, prose
from audit.common.arrays import Floats, Ints, Mask
from audit.common.errors import AuditError, did_you_mean
from audit.formula import columns, syntax, woe
from audit.formula.columns import connect, find_level, is_text, level_text, truth
from audit.formula.functions import (
    BASES,
    DATE_PARTS,
    ELEMENTWISE,
    FACTORS,
    SCALINGS,
    SHIFTS,
    SUMMARIES,
    arguments,
    constant,
    constants,
    function_of,
    whole_number,
)
from audit.formula.syntax import Chain, Constant, Name, Node, Unary
from audit.tables.table import Column, Labels, Numbers, Table, Wanted

_LEAST_IN_STEP = 0.25  # of the rows that follow another of their cluster
_MEMBERSHIPS = ("in", "not in", "%in%")
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "**": np.power,
    "%": np.mod,
    "%%": np.mod,
    "//": np.floor_divide,
    "%/%": np.floor_divide,
}
_ORDERINGS: dict[str, Callable[..., Any]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def wanted_by(nodes: Iterable[Node]) -> Wanted:
    """The columns that these expressions read. One that only stands inside C() is never read as numbers."""
    names: set[str] = set()
    labels: set[str] = set()
    dates: set[str] = set()

    def visit(node: Node, in_factor: bool) -> None:
        if isinstance(node, Name):
            (labels if in_factor else names).add(node.name)
        function = function_of(node)
        if _needs_an_order(node):
            dates.update(syntax.column_names(node))
        for child in syntax.children(node):
            visit(child, function in FACTORS or (in_factor and function == "lag"))

    for node in nodes:
        visit(node, False)
    return Wanted(frozenset(names), frozenset(labels), dates=frozenset(dates), optional=frozenset({"pi"} & names))


def _needs_an_order(node: Node) -> bool:
    if isinstance(node, Chain):
        return bool(_ORDERINGS.keys() & node.operators)
    return function_of(node) in (*DATE_PARTS, *BASES, *SCALINGS, *SUMMARIES, "cut", "diff", "as.numeric")


class Frame:
    """With `strict`, comparing with a label that never occurs is taken for a typing error."""

    def __init__(self, table: Table, time: str | None, clusters: Sequence[str], *, strict: bool = True) -> None:
        self.table = table
        self.strict = strict
        self._roles = time, clusters
        self.time = None if time is None else self._time_values(table.resolve(time))
        self.clusterings = [self.labels(Name(table.resolve(name))) for name in clusters]
        self.clusters = next(iter(self.clusterings), None)
        self._values: dict[Node, Column] = {}
        self._missing: dict[str, Mask | None] = {}
        self._undefined: dict[Node, Mask | None] = {}

    def afresh(self, table: Table | None = None) -> Frame:
        """With nothing evaluated yet, on this table or another with its columns."""
        return Frame(table or self.table, *self._roles, strict=self.strict)

    def _time_values(self, name: str) -> Numbers:
        column = self.table.columns[name]
        if isinstance(column, Labels):
            raise AuditError(
                f"The time column '{name}' holds text, such as '{column.levels[0]}'. Give dates or numbers."
            )
        return column

    def value(self, node: Node) -> Column:
        """Numbers may be non-finite where an input is missing or outside a function's domain."""
        if node not in self._values:
            with np.errstate(all="ignore"):
                self._values[node] = self._evaluate(node)
        return self._values[node]

    def numbers(self, node: Node) -> Floats:
        column = self.value(node)
        if isinstance(column, Numbers):
            return column.values
        if isinstance(node, Constant) and (day := columns.days(str(node.value))) is not None:
            return np.broadcast_to(day, self.table.rows)
        if is_text(column):
            raise AuditError(f"{syntax.text(node)} holds text, such as '{column.levels[0]}', where numbers are needed.")
        return np.array([*(level == "True" for level in column.levels), np.nan])[column.codes]

    def labels(self, node: Node) -> Labels:
        if isinstance(node, Name) and node.name in self.table.labels:
            return self.table.labels[node.name]
        if function_of(node) == "lag":
            inner = self.labels(arguments(node)["x"])
            return Labels(self._shifted(inner.codes, node, -1), inner.levels)
        column = self.table.columns[node.name] if isinstance(node, Name) else self.value(node)
        if isinstance(column, Labels):
            return column
        return Numbers(np.where(np.isfinite(column.values), column.values, np.nan), column.is_date).as_labels()

    def missing(self, name: str) -> Mask | None:
        """None for a complete column."""
        if name not in self._missing:
            mask = (self.table.columns.get(name) or self.table.labels[name]).missing
            self._missing[name] = mask if mask.any() else None
        return self._missing[name]

    def undefined(self, node: Node) -> Mask | None:
        """The rows on which an expression has no usable value; None if there are none."""
        if node not in self._undefined:
            value = self.value(node)
            mask = value.missing if isinstance(value, Labels) else ~(np.abs(value.values) <= limits.MAGNITUDE)
            self._undefined[node] = mask if mask.any() else None
        return self._undefined[node]

    def lacks_input(self, node: Node) -> Mask:
        """The rows on which a cell that the expression reads is missing, or lies before the first period."""
        lacking = np.zeros(self.table.rows, dtype=bool)
        if isinstance(node, Name) and (missing := self.missing(node.name)) is not None:
            return missing
        for child in syntax.children(node):
            lacking |= self.lacks_input(child)
        if function_of(node) in SHIFTS:
            earlier: Mask = self._shifted(lacking, node, True)
            return earlier if function_of(node) == "lag" else earlier | lacking
        return lacking

    def precedes_the_data(self, node: Node) -> Mask:
        """The rows on which the expression reads a period that the table lacks."""
        early = np.zeros(self.table.rows, dtype=bool)
        for child in syntax.children(node):
            early |= self.precedes_the_data(child)
        return early | self._shifted(early, node, True) if function_of(node) in SHIFTS else early

    def holds(self, condition: Node) -> Mask:
        column = self.value(condition)
        if not isinstance(column, Labels) or is_text(column):
            raise AuditError("It must be true or false for each row, as in 'area <= 4000'.")
        return np.asarray(self.numbers(condition) > 0)

    def _evaluate(self, node: Node) -> Column:
        level = syntax.precedence(node)
        match node:
            case Name(name):
                return self.table.columns[name]
            case Constant(float(value) | bool(value)):
                return Numbers(np.broadcast_to(float(value), self.table.rows))
            case Constant(str(word)):
                return Labels(np.broadcast_to(np.int32(0), self.table.rows), (level_text(word),))
            case Unary("!", operand):
                return truth(1 - self._logical(operand))
            case Unary(sign, operand):
                return Numbers(-self.numbers(operand) if sign == "-" else self.numbers(operand))
            case Chain() if level in (syntax.OR, syntax.AND):
                return truth(connect(map(self._logical, node.operands), decisive=level == syntax.OR))
            case Chain() if level == syntax.COMPARISON or node.operators == ("%in%",):
                steps = zip(node.operators, pairwise(node.operands), strict=True)
                return truth(connect((self._compare(symbol, *pair) for symbol, pair in steps), decisive=False))
            case Chain() if level == syntax.INTERACTION and all(function_of(each) == "C" for each in node.operands):
                return reduce(columns.crossed, map(self.labels, node.operands))
            case Chain() if set(node.operators) <= set(_ARITHMETIC):
                total = self.numbers(node.operands[0])
                for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
                    total = _ARITHMETIC[symbol](total, self.numbers(operand))
                return Numbers(total)
            case Chain(operands, (*earlier, "%in%")) if "%in%" not in earlier:
                return self.value(Chain((Chain(operands[:-1], tuple(earlier)), operands[-1]), ("%in%",)))
        return self._call(node)

    def _call(self, node: Node) -> Column:
        function = function_of(node)
        given = arguments(node) if function not in ("", "c") else {}
        if function == "ifelse" and any(is_text(self.value(given[side])) for side in ("yes", "no")):
            return columns.choose(self.numbers(given["test"]), self.labels(given["yes"]), self.labels(given["no"]))
        if function in ELEMENTWISE:
            _, implementation = ELEMENTWISE[function]
            return Numbers(implementation(*map(self.numbers, given.values())))
        if function in DATE_PARTS:
            return columns.date_part(node, self.value(given["x"]))
        if function in SHIFTS:
            return self._shift(node, given["x"])
        match function:
            case "I":
                return self.value(given["x"])
            case "cbind":
                events, others = map(self.numbers, given.values())
                return Numbers(np.where(np.minimum(events, others) < 0, -1, events / (events + others)))
            case "score":
                return Numbers(self.numbers(given["x"]))
            case "woe" if "values" in given:
                return woe.evaluate(node, self.value(given["x"]))
            case "C" if len(given) == 1:
                return self.labels(given["x"])
            case "cut":
                return columns.cut(node, self.numbers(given["x"]))
            case "is.na":
                return truth(self.value(given["x"]).missing.astype(float))
        raise AuditError(f"{syntax.text(node)} cannot be used inside an expression.{_way_round(node)}")

    def _shift(self, call: Node, inner: Node) -> Column:
        column = self.value(inner)
        if function_of(call) == "diff":
            return Numbers(self.numbers(inner) - self._shifted(self.numbers(inner), call, np.nan))
        if isinstance(column, Labels):
            return self.labels(call)
        return Numbers(self._shifted(column.values, call, np.nan), column.is_date)

    def _logical(self, node: Node) -> Floats:
        values = self.numbers(node)
        return np.where(np.isnan(values), np.nan, values != 0)

    def _compare(self, symbol: str, left: Node, right: Node) -> Floats:
        if symbol in _MEMBERSHIPS:
            if not (items := constants(right)):
                raise AuditError("A list to compare with cannot be empty.")
            found = connect((self._compare("==", left, Constant(item)) for item in items), decisive=True)
            return 1 - found if symbol == "not in" else found
        if isinstance(left, Constant) and not isinstance(right, Constant):
            return self._compare(symbol.translate(str.maketrans("<>", "><")), right, left)
        column = self.value(left)
        if isinstance(column, Numbers):
            a = column.values
            b = self._comparable(column, left, right)
        elif symbol in _ORDERINGS or not (is_text(column) or is_text(self.value(right))):
            a = self.numbers(left)
            b = self.numbers(right)
        else:
            a = np.where(column.missing, np.nan, column.codes)
            b = self._as_codes(column, left, right)
        outcome = _ORDERINGS[symbol](a, b) if symbol in _ORDERINGS else (a == b) == (symbol == "==")
        return np.where(np.isnan(a) | np.isnan(b), np.nan, outcome)

    def _comparable(self, column: Numbers, left: Node, right: Node) -> Floats:
        quoted = isinstance(right, Constant) and isinstance(right.value, str)
        if column.is_date and not syntax.column_names(right) and columns.days(syntax.text(right).strip('"')) is None:
            raise AuditError(f"Compare a date with one written as '2027-01-31', not {syntax.text(right)}.")
        if quoted and not column.is_date:
            raise AuditError(
                f"{syntax.text(left)} holds numbers, and {syntax.text(right)} is text. Compare it with a number "
                "without quotes, or declare its type with --types."
            )
        other = self.numbers(right)
        is_constant = len(other) and not syntax.column_names(right)
        return np.array(columns.as_stored(float(other[0]), column.values)) if is_constant else other

    def _as_codes(self, column: Labels, left: Node, right: Node) -> Floats:
        if syntax.column_names(right):
            other = self.labels(right)
            return np.where(other.missing, np.nan, columns.recoding(other, column.levels)[other.codes])
        code = find_level(constant(right), column.levels)
        if code is None and self.strict:
            wanted = level_text(constant(right))
            hint = did_you_mean(wanted, column.levels) or f" Its levels are {prose.listing(column.levels, 8)}."
            raise AuditError(f"{syntax.text(left)} is never '{wanted}'.{hint}")
        return np.array(-1.0 if code is None else float(code))

    def _shifted(self, values: Any, call: Node, fill: float) -> Any:
        steps = whole_number(arguments(call).get("k", Constant(1.0)), 1, 100_000)
        order, places = self._succession
        earlier = np.searchsorted(places, places - steps)
        found = places[earlier] == places - steps
        shifted = np.full(self.table.rows, fill, dtype=values.dtype)
        shifted[order[found]] = values[order[earlier[found]]]
        return shifted

    @cached_property
    def _succession(self) -> tuple[Ints, Ints]:
        """The rows in time order within clusters, and the place of each: the next period's is 1 more."""
        if self.time is None:
            raise AuditError("lag() and diff() need the order of the rows. Name the time column with --time.")
        series = np.zeros(self.table.rows, np.int32) if self.clusters is None else self.clusters.codes
        known = np.flatnonzero(~self.time.missing & (series >= 0))
        order = known[np.lexsort((self.time.values[known], series[known]))]
        tied = np.flatnonzero((np.diff(self.time.values[order]) == 0) & (np.diff(series[order]) == 0))
        if len(tied):
            first, second = (self.table.locate(int(row)) for row in order[tied[0] : tied[0] + 2])
            raise AuditError(
                f"lag() and diff() need one row per time, but {first} and {second} share theirs. "
                "If the file holds several series, name their column with --cluster."
            )
        _, periods = np.unique(self.time.values[order], return_inverse=True)
        places = (series[order].astype(np.int64) << 32) + periods
        followers = np.count_nonzero(np.diff(series[order]) == 0)
        if self.strict and np.count_nonzero(np.diff(places) == 1) < _LEAST_IN_STEP * followers:
            raise AuditError(
                "lag() and diff() look back one period among the file's times, but each cluster has times of its own. "
                "For the previous row, number the rows of each cluster 1, 2, 3 and give that column as --time."
            )
        return order, places


def _way_round(node: Node) -> str:
    function = function_of(node)
    if function in SUMMARIES or function in SCALINGS:
        return " It would differ from file to file: write the number."
    if function == "c":
        return " For a factor, write C() with a capital."
    return " To multiply, write *." if syntax.precedence(node) == syntax.INTERACTION else ""
