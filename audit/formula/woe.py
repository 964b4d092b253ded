"""Weights of evidence. What is learned is written into the call: `woe(x, breaks=c(5), values=c(-0.2, 0.4))`."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from audit.common import limits, prose
from audit.common.arrays import Floats, Ints, Mask
from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.columns import recoding
from audit.formula.functions import arguments, constant, constants, function_of, sorted_numbers
from audit.formula.parser import parse_expression
from audit.formula.syntax import Call, Constant, Node
from audit.records.encoding import Encoding
from audit.tables.table import Column, Labels, Numbers

BINS = 10
_SMALLEST_BIN = 0.025


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows to learn from. Each array has a value for each row of the table."""

    rows: Mask
    y: Floats
    weights: Floats | None


def calls_in(encoding: Encoding) -> list[Node]:
    written = (variable.expression for variable in encoding.variables if "woe(" in variable.expression)
    found = (node for text in written for node in syntax.walk(parse_expression(text)) if function_of(node) == "woe")
    return list(dict.fromkeys(found))


def hidden_parameters(encoding: Encoding) -> int:
    """Each bin is fitted to the outcome, though its term has one coefficient."""
    return sum(max(len(bin_labels(call)) - 2, 0) for call in calls_in(encoding))


def with_bins(call: Node, column: Column, rows: Mask) -> Call:
    """The bins follow the column alone, so every fold can share them."""
    given = arguments(call)
    if isinstance(column, Labels):
        if "breaks" in given:
            raise AuditError(f"{syntax.text(call)} has breaks, but its column holds labels. Leave them out.")
        present = np.flatnonzero(np.bincount(column.codes[rows] + 1)[1:])
        bins = ("levels", _listed([column.levels[code] for code in present]))
        count = len(present)
    else:
        breaks = sorted_numbers(given["breaks"]) if "breaks" in given else _quantile_breaks(column.values[rows])
        bins = ("breaks", _listed(sorted({point for point in breaks if np.isfinite(point)})))
        count = len(bins[1].arguments) + 1
    blank = (("missing", Constant(0.0)),) if column.missing[rows].any() else ()
    if not 2 <= count + len(blank) <= limits.LEVELS:
        raise AuditError(f"{syntax.text(call)} has {count:,} bins, and needs from 2 to {limits.LEVELS:,}.")
    return Call("woe", (given["x"],), (bins, *blank))


def _quantile_breaks(values: Floats) -> list[float]:
    """Deciles. A small bin joins its neighbour, unless the column has only a few values."""
    known = np.sort(values[~np.isnan(values)])
    distinct = np.unique(known)
    if len(distinct) <= BINS:
        return [float(value) for value in distinct[:-1]]
    deciles = np.unique(known[(np.arange(1, BINS) * len(known) - 1) // BINS])
    shares = np.searchsorted(known, deciles, side="right") / len(known)
    kept = deciles[(np.diff(shares, append=1) >= _SMALLEST_BIN) | (deciles == deciles[0])]
    # A column that is nearly all its largest value is parted just below it.
    return [float(point) for point in kept if point < known[-1]] or [float(distinct[-2])]


def _listed(values: list[str] | list[float]) -> Call:
    return Call("c", tuple(map(Constant, values)))


def bin_labels(call: Node) -> list[str]:
    given = arguments(call)
    blank = ["(blank)"] if "missing" in given else []
    if "levels" in given:
        return [*map(str, constants(given["levels"])), *blank]
    ends = [prose.exact(float(point)) for point in constants(given["breaks"])]
    if not ends:
        return ["any value", *blank]
    return [f"up to {ends[0]}", *(f"over {low} to {high}" for low, high in pairwise(ends)), f"over {ends[-1]}", *blank]


def bins_of(call: Node, column: Column) -> Ints:
    """Each row's position among `bin_labels`; -1 for a label or a blank that training never saw."""
    given = arguments(call)
    if "levels" in given:
        labels = column if isinstance(column, Labels) else column.as_labels()
        bins = recoding(labels, tuple(map(str, constants(given["levels"]))))[labels.codes]
    elif isinstance(column, Numbers):
        bins = np.searchsorted(np.array(constants(given["breaks"]), dtype=float), column.values)
    else:
        raise AuditError(f"{syntax.text(given['x'])} holds text, where woe() learned from numbers.")
    return np.where(column.missing, len(bin_labels(call)) - 1 if "missing" in given else -1, bins)


def class_totals(call: Node, column: Column, evidence: Evidence) -> tuple[Floats, Floats]:
    """The non-events and the events in each bin, with weights of mean 1."""
    bins = bins_of(call, column)
    rows = evidence.rows & (bins >= 0)
    weights = None if evidence.weights is None else evidence.weights[rows] / evidence.weights[rows].mean()
    totals = np.bincount(2 * bins[rows] + (evidence.y[rows] > 0), weights, 2 * len(bin_labels(call))).astype(float)
    return totals[::2], totals[1::2]


def shares(others: Floats, events: Floats) -> tuple[Floats, Floats]:
    """Of each class. Half a row of each keeps a bin of one class finite."""
    padding = 0.5 * ((others == 0) != (events == 0))
    return (others + padding) / max(others.sum(), 1e-300), (events + padding) / max(events.sum(), 1e-300)


def weights_of_evidence(others: Floats, events: Floats) -> Floats:
    """0 for an empty bin."""
    of_others, of_events = shares(others, events)
    return np.asarray(np.log(of_others.clip(1e-300) / of_events.clip(1e-300)))


def with_values(call: Node, column: Column, evidence: Evidence) -> Call:
    given = arguments(call)
    values = [float(value) for value in weights_of_evidence(*class_totals(call, column, evidence))]
    if "missing" in given:
        given["missing"] = Constant(values.pop())
    given["values"] = _listed(values)
    return Call("woe", (given.pop("x"),), tuple(given.items()))


def evaluate(call: Node, column: Column) -> Numbers:
    given = arguments(call)
    blank = [constant(given["missing"])] if "missing" in given else []
    return Numbers(np.array([*constants(given["values"]), *blank, np.nan], dtype=float)[bins_of(call, column)])
