"""Tables, column by column: figures aligned on the decimal point, and widths known before layout."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from audit import prose
from audit.records.findings import Evidence
from audit.records.report import Compared
from audit.report.text import breadth

FULL_WIDTH, HALF_WIDTH = 52.0, 25.0  # ems of a table's type
MOST_PADDING = 40  # quarter ems; the stylesheet has a class for each
_GAP = 1.0
_BOLD, _MONOSPACED = 1.08, 0.49
_LEAST_TEXT = 9.0
_SMALLEST = 0.86  # a table is set this much smaller before it is split
_QUARTERS = {".": 1, ",": 1, " ": 1, "(": 1.33, ")": 1.33, "−": 2.74, "<": 2.74, "+": 2.74, "%": 3, "e": 1.8}
_WHOLE_PART = re.compile(r"[^\d]*[\d,]*")


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    classes: list[str]  # of each cell, for the stylesheet
    kind: str  # "text", "formula", "number" or "estimate"
    least: float  # that it can wrap into
    width: float  # at which nothing wraps


def figure(value: float | None, kind: str = "number", digits: int = 4) -> str:
    """One number as a table shows it."""
    if value is None:
        return prose.UNDEFINED
    match kind:
        case "p":
            text = "<0.001" if value < 0.001 else f"{value:.3f}"
        case "count":
            text = f"{value:z,.0f}" if value == round(value) else f"{value:z,.1f}"
        case "percent":
            text = "<0.1%" if 0 < value < 0.0005 else f"{value:z,.1%}"
        case "change":
            text = f"{value:+z,.1%}" if abs(value) < 1e4 else f"{prose.number(100 * value, 2, signed=True)}%"
        case "fixed" if abs(value) < 1e9:
            text = f"{value:z,.{digits}f}"
        case "exact" if 1e-4 <= abs(value) < 1e10:
            text = prose.exact(round(value) if abs(value) >= 1e3 else float(f"{value:.4g}"))
        case _ if 0 < abs(value) < 1e-4:  # one such value would otherwise widen its whole column
            text = f"{value:.{digits - 1}e}"
        case _:
            text = prose.number(value, digits)
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "−")


def numbers(heading: str, values: Iterable[float | None], kind: str = "number", digits: int = 4) -> Column | None:
    """None when no value is defined, so that a table shows only what applies."""
    known = list(values)
    if all(value is None for value in known):
        return None
    cells = [figure(value, kind, digits) for value in known]
    if kind == "number" and "e" not in "".join(cells):
        decimals = [len(cell.partition(".")[2]) for cell, value in zip(cells, known, strict=True) if value] or [0]
        # Values of like size read best with the same decimals. The smallest keeps at least three digits.
        spread, spare = max(decimals) - min(decimals), max(0, digits - 3)
        if spread <= 2 + spare:
            cells = [figure(value, "fixed", max(decimals) - (spare if spread > 1 else 0)) for value in known]
    if kind != "exact" or any("," in cell for cell in cells):  # exact values may be years
        cells = [re.sub(r"^(−?\d)(\d{3})\b", r"\1,\2", cell) for cell in cells]
    return aligned(heading, cells)


def aligned(heading: str, cells: Sequence[str], kind: str = "number") -> Column:
    # In quarter ems: a digit is two, and a point or a comma one.
    fractions = [_quarters(_WHOLE_PART.sub("", cell, count=1)) for cell in cells]
    deepest = min(max(fractions, default=0), MOST_PADDING)
    padding = [0 if c == prose.UNDEFINED else max(0, deepest - f) for c, f in zip(cells, fractions, strict=True)]
    widest = max(((_quarters(cell) + pad) / 4 for cell, pad in zip(cells, padding, strict=True)), default=0)
    # A heading may take two lines.
    wrapped = min(7, max(_ems(heading) / 2 + 0.5, *map(_ems, heading.split()), 0))
    least, width = (max(widest + 0.3, _BOLD * ems) + _GAP for ems in (wrapped, _ems(heading)))
    return Column(heading, list(cells), [f"n p{pad}" for pad in padding], kind, least, max(least, width))


def estimates(heading: str, coefficients: Iterable[Compared | None]) -> Column:
    """Each with its standard error, where it has one."""
    cells = [
        figure(c.estimate) + ("" if c.se is None else f" ({figure(c.se, digits=2)})") if c else "" for c in coefficients
    ]
    return aligned(heading, cells, "estimate")


def _ems(text: str) -> float:
    """A little more than the text's width in the serif face."""
    wide, narrow = len(re.findall("[A-Zmw=<>%&+−]", text)), len(re.findall(r"[ fijlrt.,:;()\[\]-]", text))
    return 0.5 * breadth(text) + 0.24 * wide - 0.19 * narrow


def _quarters(text: str) -> int:
    return round(sum(_QUARTERS.get(letter, 2) for letter in text))


def words(heading: str, values: Iterable[object], kind: str = "text") -> Column | None:
    """None when every cell is empty."""
    cells = [str(value or "") for value in values]
    # A column of long labels is set smaller.
    small = " small" if kind == "text" and max(map(breadth, cells), default=0) > 44 else ""
    classes = [kind + small + (" wide" if breadth(cell) > 20 else "") for cell in cells]
    widths = [_MONOSPACED * breadth(cell) if kind == "formula" else _ems(cell) for cell in cells]
    width = max([_BOLD * _ems(heading), *widths]) + 0.8 + _GAP  # with the indent after a column of numbers
    return Column(heading, cells, classes, kind, min(width, _LEAST_TEXT), width) if any(cells) else None


def evidence_columns(evidence: Evidence) -> list[Column | None]:
    columns = []
    for heading, cells in zip(evidence.headings, zip(*evidence.rows, strict=False), strict=False):
        if heading.kind == "text" or any(isinstance(cell, str) for cell in cells):
            shown = [figure(cell, "exact") if isinstance(cell, float) else cell for cell in cells]
            columns.append(words(heading.label, shown))
        else:
            columns.append(numbers(heading.label, cells, heading.kind, 3))
    return columns


def fitted(columns: Iterable[Column | None], room: float = FULL_WIDTH) -> list[list[Column]]:
    """One table, or as many as it takes, each with the first column. Widths become percentages."""
    present = [column for column in columns if column]
    tables = [present[:1]] if present else []
    for column in present[1:]:
        if len(tables[-1]) > 1 and sum(other.least for other in tables[-1]) + column.least > room / _SMALLEST:
            tables.append(present[:1])
        tables[-1].append(column)
    return [_shared_out(table, room) for table in tables]


def type_size(columns: list[Column], room: float) -> float:
    """The share of the usual size at which a fitted table has room for its figures."""
    return min(1.0, room / sum(column.least for column in columns))


def lines(columns: list[Column], room: float) -> int:
    """About how many lines a fitted table takes."""
    needs = ([math.ceil(_ems(cell) / (c.width * room / 100)) for cell in c.cells] for c in columns)
    return sum(max(row) for row in zip(*needs, strict=True))


def _shared_out(columns: list[Column], room: float) -> list[Column]:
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
