"""A table on a page: figures aligned on the decimal point, and widths known before layout."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from audit.common import prose
from audit.records.report import Compared
from audit.report.numerals import figure
from audit.report.tables.table import Cell, ReportColumn, ReportTable
from audit.report.text import breadth, clip, clip_formula

FULL_WIDTH = 52.0
HALF_WIDTH = 25.0  # ems of a table's type
MOST_PADDING = 40  # quarter ems; the stylesheet has a class for each
_GAP = 1.0
_BOLD = 1.08
_MONOSPACED = 0.49
_LEAST_TEXT = 9.0
_SMALLEST = 0.86  # a table is set this much smaller before it is split
_QUARTERS = {".": 1, ",": 1, " ": 1, "(": 1.33, ")": 1.33, "−": 2.74, "<": 2.74, "+": 2.74, "%": 3, "e": 1.8}
_WHOLE_PART = re.compile(r"[^\d]*[\d,]*")


@dataclass(frozen=True)
class SetColumn:
    heading: str
    cells: list[str]
    classes: list[str]  # of each cell, for the stylesheet
    kind: str  # "text", "formula", "number" or "estimate"
    least: float  # that it can wrap into
    width: float  # at which nothing wraps


def _set(column: ReportColumn) -> SetColumn:
    if column.kind in ("text", "formula"):
        return _words(column)
    if column.kind == "estimate":
        return _aligned(column.heading, list(map(_with_error, column.values)), "estimate")
    return _aligned(column.heading, _figures(cast(Sequence[float | None], column.values), column.kind, column.digits))


def _with_error(cell: Cell) -> str:
    if not isinstance(cell, Compared):
        return ""
    return figure(cell.estimate) + ("" if cell.se is None else f" ({figure(cell.se, digits=2)})")


def _figures(values: Sequence[float | None], kind: str, digits: int) -> list[str]:
    cells = [figure(value, kind, digits) for value in values]
    if kind == "number" and "e" not in "".join(cells):
        decimals = [len(cell.partition(".")[2]) for cell, value in zip(cells, values, strict=True) if value] or [0]
        # Values of like size read best with the same decimals. The smallest keeps at least three digits.
        variety = max(decimals) - min(decimals)
        spare = max(0, digits - 3)
        if variety <= 2 + spare:
            cells = [figure(value, "fixed", max(decimals) - (spare if variety > 1 else 0)) for value in values]
    if kind != "plain" or any("," in cell for cell in cells):  # plain values may be years
        cells = [re.sub(r"^(−?\d)(\d{3})\b", r"\1,\2", cell) for cell in cells]
    return cells


def _aligned(heading: str, cells: Sequence[str], kind: str = "number") -> SetColumn:
    # In quarter ems: a digit is two, and a point or a comma one.
    fractions = [_quarters(_WHOLE_PART.sub("", cell, count=1)) for cell in cells]
    deepest = min(max(fractions, default=0), MOST_PADDING)
    padding = [0 if c == prose.UNDEFINED else max(0, deepest - f) for c, f in zip(cells, fractions, strict=True)]
    widest = max(((_quarters(cell) + pad) / 4 for cell, pad in zip(cells, padding, strict=True)), default=0)
    # A heading may take two lines.
    wrapped = min(7, max(_ems(heading) / 2 + 0.5, *map(_ems, heading.split()), 0))
    least, width = (max(widest + 0.3, _BOLD * ems) + _GAP for ems in (wrapped, _ems(heading)))
    return SetColumn(heading, list(cells), [f"n p{pad}" for pad in padding], kind, least, max(least, width))


def _ems(text: str) -> float:
    """A little more than the text's width in the serif face."""
    wide = len(re.findall("[A-Zmw=<>%&+−]", text))
    narrow = len(re.findall(r"[ fijlrt.,:;()\[\]-]", text))
    return 0.5 * breadth(text) + 0.24 * wide - 0.19 * narrow


def _quarters(text: str) -> int:
    return round(sum(_QUARTERS.get(letter, 2) for letter in text))


def _words(column: ReportColumn) -> SetColumn:
    heading = column.heading
    kind = column.kind
    cells = [figure(value, "plain") if isinstance(value, float) else str(value or "") for value in column.values]
    shorten = clip_formula if kind == "formula" else clip
    cells = [shorten(cell, column.most) for cell in cells] if column.most else cells
    # A column of long labels is set smaller.
    small = " small" if kind == "text" and max(map(breadth, cells), default=0) > 44 else ""
    classes = [kind + small + (" wide" if breadth(cell) > 20 else "") for cell in cells]
    widths = [_MONOSPACED * breadth(cell) if kind == "formula" else _ems(cell) for cell in cells]
    width = max([_BOLD * _ems(heading), *widths]) + 0.8 + _GAP  # with the indent after a column of numbers
    return SetColumn(heading, cells, classes, kind, min(width, _LEAST_TEXT), width)


def fitted(table: ReportTable, room: float = FULL_WIDTH) -> list[list[SetColumn]]:
    """One table, or as many as it takes, each with the first column. Widths become percentages."""
    present = list(map(_set, table.shown))
    tables = [present[:1]] if present else []
    for column in present[1:]:
        if len(tables[-1]) > 1 and sum(other.least for other in tables[-1]) + column.least > room / _SMALLEST:
            tables.append(present[:1])
        tables[-1].append(column)
    return [_shared_out(part, room) for part in tables]


def type_size(columns: list[SetColumn], room: float) -> float:
    """The share of the usual size at which a fitted table has room for its figures."""
    return min(1.0, room / sum(column.least for column in columns))


def lines(columns: list[SetColumn], room: float) -> int:
    """About how many lines a fitted table takes."""
    needs = ([math.ceil(_ems(cell) / (c.width * room / 100)) for cell in c.cells] for c in columns)
    return sum(max(row) for row in zip(*needs, strict=True))


def _shared_out(columns: list[SetColumn], room: float) -> list[SetColumn]:
    """Spare room goes to text that would wrap, then to headings that would, and then to all alike."""
    widths = [column.least for column in columns]
    for wanted in (
        [column.width - column.least if column.kind in ("text", "formula") else 0 for column in columns],
        [column.width - column.least if column.kind in ("number", "estimate") else 0 for column in columns],
        [room] * len(columns),
    ):
        granted = min(1.0, max(0.0, room - sum(widths)) / (sum(wanted) or 1))
        widths = [width + granted * want for width, want in zip(widths, wanted, strict=True)]
    return [replace(c, width=round(100 * width / sum(widths), 2)) for c, width in zip(columns, widths, strict=True)]


def as_lines(table: ReportTable) -> list[str]:
    """For a terminal."""
    columns = []
    for column in map(_set, table.shown):
        cells = [cell.replace("−", "-").replace("…", "...") for cell in (column.heading, *column.cells)]
        pad = str.ljust if column.kind in ("text", "formula") else str.rjust
        columns.append([pad(cell, max(map(len, cells))) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
