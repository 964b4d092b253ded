"""Rows that are not observations."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from audit.common.arrays import Ints, Mask
from audit.common.errors import AuditError
from audit.tables.cells.source import EMPTY, NOTE, TOTALS, Source
from audit.tables.cells.spelling import is_marker, is_note, quoted
from audit.tables.cells.stored import Cells, Texts, blank_at, length
from audit.tables.cleaning.header import filled
from audit.tables.cleaning.totals import find_totals
from audit.tables.table import ColumnError, loose

HEADER = "header row"
REPEATED_HEADER = "repeated header"
_MOST_HEADERS = 100  # that are looked into


def find_observations(
    source: Source, cells: Mapping[int, Cells], measured: set[int], header_rows: int
) -> tuple[Mask, Counter[str]]:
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
    repeated = _repeated_headers(source, cells, len(kept))
    _refuse_second_table(source, cells, measured, repeated, header_rows)
    drop(REPEATED_HEADER, repeated)
    for row in np.flatnonzero(kept[:header_rows]).tolist():
        shown = quoted(", ".join(filter(None, source.first_rows.rows[row])))
        source.note("layout", f"Read as part of the header, at {source.locator()(row)}: {shown}.")
    drop(HEADER, np.arange(header_rows))
    drop(NOTE, _closing_notes(source, len(kept)))
    drop(TOTALS, find_totals(source, cells, measured, kept))
    return kept, +dropped


def _empty_rows(source: Source, cells: Mapping[int, Cells], count: int) -> Ints:
    return _rows_with_at_most(0, source, cells, np.arange(count))


def _rows_with_at_most(most: int, source: Source, cells: Mapping[int, Cells], rows: Ints) -> Ints:
    """Of these rows, those with no more filled cells than that. Columns not in use are read only as far as needed."""
    filled_cells = np.zeros(len(rows), np.int8)
    for position in dict.fromkeys([*_cheapest_first(cells), *range(len(source.header))]):
        if not len(rows):
            break
        with suppress(ColumnError):
            column = cells[position] if position in cells else source.read([position])[position]
            filled_cells += ~blank_at(column, rows)
        sparse = filled_cells <= most
        rows = rows[sparse]
        filled_cells = filled_cells[sparse]
    return rows


def _refuse_second_table(
    source: Source, cells: Mapping[int, Cells], measured: set[int], repeated: Ints, header_rows: int
) -> None:
    """A header after a gap or a title. Where files were only joined, it follows the last row directly."""
    numbers = [cells[position] for position in measured & cells.keys() & source.first_rows.number_columns]
    headers = repeated
    if numbers and all(isinstance(column, Texts) for column in numbers):
        worded = np.logical_and.reduce([_rows_with_words(column) for column in numbers if isinstance(column, Texts)])
        last_number = len(worded) - np.argmax(_rows_with_numbers(numbers[0])[::-1])
        headers = np.union1d(repeated, np.flatnonzero(worded[:last_number])[:_MOST_HEADERS])
    headers = headers[headers > header_rows + 1]
    most_in_a_title = int(len(source.header) > 2)
    after_a_break = {
        *(_rows_with_at_most(most_in_a_title, source, cells, headers - 1) + 1).tolist(),
        *filter(source.follows_a_skipped_line, headers.tolist()),
    }
    if after_a_break:
        raise AuditError(
            f"{source.name}, {source.locator()(min(after_a_break))}: a second table starts here, with a header of its "
            "own. Save each table in a file of its own. If they are one table, delete the lines between its rows."
        )


def _rows_with_words(column: Texts) -> Mask:
    words = ~column.words.as_numbers.valid
    words[words] = [bool(word) and not is_marker(word) for word in column.words.pick(np.flatnonzero(words))]
    return column.rows_with(words)


def _rows_with_numbers(column: Cells) -> Mask:
    return column.rows_with(column.words.as_numbers.valid) if isinstance(column, Texts) else ~column.missing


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
    return np.equal(column.at(rows), int(name)) if is_year else np.zeros(len(rows), np.bool_)


def _cheapest_first(cells: Mapping[int, Cells]) -> list[int]:
    words = {position: len(column.words) if isinstance(column, Texts) else 0 for position, column in cells.items()}
    return sorted(words, key=words.__getitem__)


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
