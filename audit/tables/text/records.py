"""Record by record through a block in which lines and rows do not correspond."""

import csv
import io
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from audit.common import prose
from audit.common.errors import AuditError
from audit.tables.cells.source import EMPTY, NOTE, TOTALS
from audit.tables.cells.spelling import clean, decimal_marks, quoted
from audit.tables.cleaning.header import extent
from audit.tables.cleaning.totals import SURE_TOTAL
from audit.tables.text.dialect import Dialect


@dataclass(frozen=True)
class Misfit:
    line: int
    cells: list[str]


@dataclass
class Records:
    text: bytes = b""  # the rows that fit, each as wide as the dialect says
    lines: array[int] = field(default_factory=lambda: array("q"))  # where each of them starts
    skipped: dict[int, str] = field(default_factory=dict)  # the reason, by line
    misfits: list[Misfit] = field(default_factory=list)


def tidy(block: bytes, first_line: int, dialect: Dialect, name: str) -> Records:
    records = Records()
    kept = io.StringIO()
    writer = csv.writer(kept, delimiter=dialect.separator)
    named = extent(dialect.header)
    width = len(dialect.header)
    for line, text, cells in split(block, first_line, dialect, name):
        used = extent(cells)
        if not used:
            records.skipped[line] = EMPTY
        elif len(cells) >= named and used <= width:
            records.lines.append(line)
            if len(cells) == dialect.width:
                kept.write(text)
            else:
                writer.writerow(cells[:used] + [""] * (dialect.width - used))
        elif text.startswith("# "):
            records.skipped[line] = NOTE
        elif used == width + 1 and SURE_TOTAL.fullmatch(cells[width]):
            records.skipped[line] = TOTALS
        else:
            records.misfits.append(Misfit(line, cells))
    records.text = kept.getvalue().encode()
    return records


def split(block: bytes, first_line: int, dialect: Dialect, name: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each record's line, text and cells."""
    lines = io.StringIO(block.decode(), newline="\n").readlines()
    reader = csv.reader(lines, delimiter=dialect.separator)
    start = 0
    try:
        for cells in reader:
            own = lines[start : reader.line_num]
            if len(own) > 1 or (cells and cells[-1].endswith("\n")):
                _check_quotes(own, dialect)
            yield first_line + start, "".join(own), cells
            start = reader.line_num
    except csv.Error as error:
        raise AuditError(
            f"{name}, line {first_line + start}: a quote is opened and not closed where its cell ends: "
            f"{quoted(lines[start])}. Close it or remove it."
        ) from error


def _check_quotes(lines: list[str], dialect: Dialect) -> None:
    """A stray quote would take the following rows into its cell, and neither parser would object."""
    next(csv.reader(lines, delimiter=dialect.separator, strict=True))
    if dialect.width > 2 and all(line.count(dialect.separator) == dialect.width - 1 for line in lines):
        raise csv.Error("each line of the cell is a whole row")


def misfit_error(misfits: list[Misfit], dialect: Dialect, name: str) -> AuditError:
    first = misfits[0]
    width = extent(dialect.header)
    lines = prose.listing(str(misfit.line) for misfit in misfits[1:])
    others = f" Other lines that do not fit: {lines}." if lines else ""
    usual = Counter(map(len, [*dialect.first_rows.rows, *(misfit.cells for misfit in misfits)])).most_common(1)[0][0]
    fix = "Correct or remove the line"
    if usual != len(dialect.header) or len(first.cells) == dialect.width:
        fix = "Give every column a name in the header, or name the separator with --separator"
    elif not any(decimal_marks(clean(cell)) for cell in first.cells):
        fix += ". If a second table starts there, save each table in a file of its own"
    elif len(first.cells) > width:
        fix += "; a cell that holds the separator needs quotes"
    return AuditError(
        f"{name}, line {first.line}: {prose.count(len(first.cells), 'field')} where the header has {width}: "
        f"{quoted(dialect.separator.join(first.cells))}.{others} {fix}."
    )
