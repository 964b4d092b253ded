"""Rows that are not observations."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from audit.common.arrays import Ints, Mask
from audit.tables.cells.source import EMPTY, NOTE, Source
from audit.tables.cells.spelling import DASHES, clean, decimal_marks, is_marker, is_note, quoted
from audit.tables.cells.stored import Cells, Texts, blank_at, length
from audit.tables.cleaning.header import filled
from audit.tables.cleaning.totals import find_totals
from audit.tables.table import loose

UNITS = "units row"
REPEATED_HEADER = "repeated header"
TOTALS = "totals row"
_ROUGH_VALUE = re.compile(r"(^|[\s<>≤≥~=])[-+]?\d[\d.,]*\W?$|^\d+[.,]\d")  # "<0.5" and "about 3" are no units


def find_observations(source: Source, cells: Mapping[int, Cells], measured: set[int]) -> tuple[Mask, Counter[str]]:
    """Which rows to keep, and how many go for each reason. Totals are sought in the `measured` columns."""
    kept = np.ones(length(next(iter(cells.values()))), np.bool_)
    dropped = Counter(source.dropped)
    if not len(kept):
        return kept, dropped

    def drop(reason: str, rows: Ints) -> None:
        dropped[reason] += int(kept[rows].sum())
        kept[rows] = False

    if source.has_empty_rows:
        drop(EMPTY, _empty_rows(source, cells, len(kept)))
        dropped[EMPTY] -= int(np.argmax(kept[::-1]))  # those that end the table are no rows at all
    drop(REPEATED_HEADER, _repeated_headers(source, cells, len(kept)))
    drop(UNITS, _units_row(source, kept))
    drop(NOTE, _closing_notes(source, len(kept)))
    drop(TOTALS, find_totals(source, cells, measured, kept))
    return kept, +dropped


def _empty_rows(source: Source, cells: Mapping[int, Cells], count: int) -> Ints:
    rows: Ints = np.arange(count)
    for position in dict.fromkeys([*_cheapest_first(cells), *range(len(source.header))]):
        if not len(rows):
            break
        rows = rows[blank_at(cells[position] if position in cells else source.read([position])[position], rows)]
    return rows


def _repeated_headers(source: Source, cells: Mapping[int, Cells], count: int) -> Ints:
    """Rows that give every column its own name, as where files were joined."""
    named = [position for position in _cheapest_first(cells) if source.header[position]]
    # One column of labels may well have its name among them.
    if len(named) < 2 and not source.first_rows.number_columns.intersection(named):
        return np.empty(0, np.int64)
    rows: Ints = np.arange(count)
    for position in named:
        rows = rows[_says(cells[position], rows, source.header[position], alone=len(named) == 1)]
    return rows


def _says(column: Cells, rows: Ints, name: str, *, alone: bool) -> Mask:
    if isinstance(column, Texts):
        codes = column.codes[rows]
        present = np.flatnonzero(np.bincount(codes + 1)[1:])
        found = np.isin(codes, [code for code in present if loose(column.words[code]) == loose(name)])
        return found & (not (alone and name.isdecimal()))
    is_year = len(name) == 4 and name.isdecimal() and not alone
    return np.equal(column.values[rows], int(name)) if is_year else np.zeros(len(rows), np.bool_)


def _cheapest_first(cells: Mapping[int, Cells]) -> list[int]:
    words = {position: len(column.words) if isinstance(column, Texts) else 0 for position, column in cells.items()}
    return sorted(words, key=words.__getitem__)


def _units_row(source: Source, kept: Mask) -> Ints:
    """A first row that has no number, and words above the numbers."""
    first = int(np.argmax(kept))
    nothing = np.empty(0, np.int64)
    if first + 2 >= len(source.first_rows.rows):
        return nothing
    row, *below = ([clean(cell) for cell in cells] for cells in source.first_rows.rows[first:])
    numbers = source.first_rows.number_columns
    if any(decimal_marks(row[position]) for position in numbers):
        return nothing
    words = [position for position in numbers if row[position] and not is_marker(row[position])]
    if any(cells[position] == row[position] for cells in below for position in words):
        return nothing
    labelled = any(cell and cell not in DASHES for position, cell in enumerate(row) if position not in numbers)
    if len(words) < 2 and (labelled or not (words or DASHES.intersection(row))):
        return nothing
    if any(_ROUGH_VALUE.search(row[position]) for position in words):
        return nothing
    source.note(
        "layout", f"Left out as units or names, at {source.locator()(first)}: {quoted(', '.join(filter(None, row)))}."
    )
    return np.array([first])


def _closing_notes(source: Source, count: int) -> Ints:
    rows = []
    for row, cells in zip(range(count - 1, 0, -1), reversed(source.tail), strict=False):
        if filled(cells) == 1 and len(cells) > 1 and is_note(cells) and not _is_usual(source, cells):
            rows.append(row)
        elif filled(cells):
            break
    return np.array(rows, np.int64)


def _is_usual(source: Source, cells: list[str]) -> bool:
    """Whether a row with one cell is an observation that lacks the rest: others have a label as wordy there."""
    position = next(position for position, cell in enumerate(cells) if cell.strip())
    return (
        any(filled(row) > 1 and is_note([row[position]]) for row in source.first_rows.rows)
        and ":" not in cells[position]
    )
