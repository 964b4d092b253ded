"""Expressions evaluated on a table, each once."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints, Mask
from audit.errors import AuditError, did_you_mean
from audit.formula import syntax
from audit.formula.functions import (
    ELEMENTWISE,
    FACTORS,
    SHIFTS,
    arguments,
    constant,
    constants,
    function_of,
    whole_number,
)
from audit.formula.syntax import Chain, Constant, Name, Node, Unary
from audit.tables.table import Column, Labels, Numbers, Table, Wanted, loose

TRUTH_LEVELS = ("False", "True")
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

    def visit(node: Node, in_factor: bool) -> None:
        if isinstance(node, Name):
            (labels if in_factor else names).add(node.name)
        function = function_of(node)
        for child in syntax.children(node):
            visit(child, function in FACTORS or (in_factor and function == "lag"))

    for node in nodes:
        visit(node, False)
    return Wanted(frozenset(names), frozenset(labels), optional=frozenset({"pi"} & names))


def level_text(value: float | str | bool) -> str:
    """A constant of a formula, spelled as a level."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", " ".join(value.split()))
    return syntax.text(Constant(value))


def find_level(value: float | str | bool, levels: tuple[str, ...]) -> int | None:
    wanted = level_text(value)
    if wanted in levels:
        return levels.index(wanted)
    near = [code for code, level in enumerate(levels) if loose(level) == loose(wanted)]
    return near[0] if len(near) == 1 else None


class Frame:
    """With `strict`, comparing with a label that never occurs is taken for a typing error."""

    def __init__(self, table: Table, time: str | None, cluster: str | None, *, strict: bool = True) -> None:
        self.table = table
        self.strict = strict
        self.time = None if time is None else self._time_values(table.resolve(time))
        self.clusters = None if cluster is None else self.labels(Name(table.resolve(cluster)))
        self._values: dict[Node, Column] = {}
        self._missing: dict[str, Mask | None] = {}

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
        if not set(column.levels) <= set(TRUTH_LEVELS):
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

    def lacks_input(self, node: Node) -> Mask:
        """The rows on which a cell that the expression reads is missing, or lies before the first period."""
        lacking = np.zeros(self.table.rows, dtype=bool)
        if isinstance(node, Name) and (missing := self.missing(node.name)) is not None:
            return missing
        for child in syntax.children(node):
            lacking |= self.lacks_input(child)
        if function_of(node) in SHIFTS:
            earlier = self._shifted(lacking, node, True)
            return earlier if function_of(node) == "lag" else earlier | lacking
        return lacking

    def holds(self, condition: Node) -> Mask:
        column = self.value(condition)
        if not isinstance(column, Labels) or not set(column.levels) <= set(TRUTH_LEVELS):
            raise AuditError("It must be true or false for each row, as in 'area <= 4000'.")
        return np.asarray(self.numbers(condition) > 0)

    def _evaluate(self, node: Node) -> Column:
        level = syntax.precedence(node)
        match node:
            case Name(name):
                return self.table.columns[name]
            case Constant(float(value) | bool(value)):
                return Numbers(np.broadcast_to(float(value), self.table.rows))
            case Unary("!", operand):
                return _truth(1 - self._logical(operand))
            case Unary(sign, operand):
                return Numbers(-self.numbers(operand) if sign == "-" else self.numbers(operand))
            case Chain() if level in (syntax.OR, syntax.AND):
                return _truth(_connect(map(self._logical, node.operands), decisive=level == syntax.OR))
            case Chain() if level == syntax.COMPARISON:
                steps = zip(node.operators, pairwise(node.operands), strict=True)
                return _truth(_connect((self._compare(symbol, *pair) for symbol, pair in steps), decisive=False))
            case Chain() if level != syntax.INTERACTION:
                total = self.numbers(node.operands[0])
                for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
                    total = _ARITHMETIC[symbol](total, self.numbers(operand))
                return Numbers(total)
        return self._call(node)

    def _call(self, node: Node) -> Column:
        function = function_of(node)
        if function in ELEMENTWISE:
            _, implementation = ELEMENTWISE[function]
            return Numbers(implementation(*map(self.numbers, arguments(node).values())))
        if function not in ("I", *SHIFTS, *FACTORS):
            raise AuditError(f"{syntax.text(node)} cannot be used inside an expression.")
        inner = arguments(node)["x"]
        if function == "I":
            return self.value(inner)
        if function in FACTORS:
            return self.labels(inner)
        if function == "lag" and isinstance(self.value(inner), Labels):
            return self.labels(node)
        earlier = self._shifted(self.numbers(inner), node, np.nan)
        return Numbers(earlier if function == "lag" else self.numbers(inner) - earlier)

    def _logical(self, node: Node) -> Floats:
        values = self.numbers(node)
        return np.where(np.isfinite(values), values != 0, np.nan)

    def _compare(self, symbol: str, left: Node, right: Node) -> Floats:
        if symbol not in _ORDERINGS and symbol not in ("==", "!="):
            found = _connect((self._compare("==", left, Constant(item)) for item in constants(right)), decisive=True)
            return 1 - found if symbol == "not in" else found
        if isinstance(left, Constant) and not isinstance(right, Constant):
            return self._compare(symbol.translate(str.maketrans("<>", "><")), right, left)
        column = self.value(left)
        a, b = self._coded(column, left, symbol, right) if isinstance(column, Labels) else self._dated(column, right)
        outcome = _ORDERINGS[symbol](a, b) if symbol in _ORDERINGS else (a == b) == (symbol == "==")
        return np.where(np.isfinite(a) & np.isfinite(b), outcome, np.nan)

    def _dated(self, column: Numbers, right: Node) -> tuple[Floats, Floats | float]:
        if not column.is_date or syntax.column_names(right):
            return column.values, self.numbers(right)
        try:
            moment = np.datetime64(right.value if isinstance(right, Constant) and isinstance(right.value, str) else "?")
        except ValueError:
            raise AuditError(f"Compare a date with one written as '2027-01-31', not {syntax.text(right)}.") from None
        return column.values, float((moment.astype("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D"))

    def _coded(self, column: Labels, left: Node, symbol: str, right: Node) -> tuple[Floats, Floats | float]:
        if symbol in _ORDERINGS or (
            set(column.levels) <= set(TRUTH_LEVELS) and right in (Constant(0.0), Constant(1.0))
        ):
            return self.numbers(left), self.numbers(right)
        codes = np.where(column.missing, np.nan, column.codes)
        if syntax.column_names(right):
            other = self.labels(right)
            position = {level: code for code, level in enumerate(column.levels)}
            return codes, np.array([*(position.get(level, -1) for level in other.levels), np.nan])[other.codes]
        code = find_level(constant(right), column.levels)
        if code is None and self.strict:
            wanted = level_text(constant(right))
            raise AuditError(f"{syntax.text(left)} is never '{wanted}'.{did_you_mean(wanted, column.levels)}")
        return codes, -1.0 if code is None else float(code)

    def _shifted(self, values: Any, call: Node, fill: float) -> Any:
        steps = whole_number(arguments(call).get("k", Constant(1.0)), 1, 100_000)
        order, series = self._succession
        shifted = np.full(self.table.rows, fill, dtype=values.dtype)
        same = series[steps:] == series[:-steps]
        shifted[order[steps:][same]] = values[order[:-steps][same]]
        return shifted

    @cached_property
    def _succession(self) -> tuple[Ints, Ints]:
        """The rows in time order within clusters, and the cluster of each."""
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
        return order, series[order]


def _truth(values: Floats) -> Labels:
    return Labels(np.where(np.isnan(values), -1, values).astype(np.int32), TRUTH_LEVELS)


def _connect(operands: Iterable[Floats], *, decisive: bool) -> Floats:
    """Or and and in three-valued logic: one decisive operand settles a row, even beside a missing one."""

    def connect(a: Floats, b: Floats) -> Floats:
        return np.where((a == decisive) | (b == decisive), float(decisive), np.maximum(a, b))

    listed = list(operands)
    if not listed:
        raise AuditError("A list to compare with cannot be empty.")
    return reduce(connect, listed)
