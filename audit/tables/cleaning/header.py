"""Finding the header among the first rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from audit.tables.cells.spelling import clean, clean_name, decimal_marks
from audit.tables.table import Inferred, Wanted, loose

SEARCHED_ROWS = 100


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    row: int  # rows above this one are titles
    body: int  # the first row of data
    found: int  # how many of the wanted columns it has
    above: Sequence[Sequence[str]] = ()  # the rows on top of it that may name columns too


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def extent(cells: Sequence[str]) -> int:
    """The width without blank cells at the end."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def find_header(rows: Sequence[list[str]], wanted: Wanted, names: tuple[str, ...] | None) -> Header:
    """The row that holds most of the wanted columns, else the first that is as full as the data."""
    rows = rows[:SEARCHED_ROWS]
    keys = {loose(name) for name in wanted.names | wanted.labels}

    def found(cells: Sequence[str]) -> int:
        return len(keys.intersection(map(loose, cells)))

    if names is not None:
        first = next((row for row, cells in enumerate(rows) if not _is_title(cells, len(names))), 0)
        return Header(tuple(map(clean_name, names)), first, first, found(names))
    usual = _first_full(rows)
    scores = [(found(cells), -_values(cells, keys), filled(cells)) for cells in rows]
    row = max(range(len(rows)), key=lambda row: (scores[row][0], row == usual, *scores[row][1:]))
    # A row of data may hold a wanted name as a label.
    if row > usual and scores[row][1] < scores[usual][1] and filled(rows[usual]) >= filled(rows[row]):
        row = usual
    cells = [rows[row][0].removeprefix("# "), *rows[row][1:]] if rows[row] else []
    above = list(takewhile(lambda cells: filled(cells) > 1, reversed(rows[max(row - 3, 0) : row])))
    return Header(tuple(map(clean_name, cells)), row, row + 1, found(cells), above[::-1])


def _is_title(cells: list[str], width: int) -> bool:
    """Above data that has no header. A row with a number in it is never passed over."""
    return (len(cells) < width or not filled(cells)) and not _values(cells, set())


def _values(cells: list[str], keys: set[str]) -> int:
    """How many cells are numbers that cannot be column names, as years can."""
    numbers = (cell for cell in map(clean, cells) if decimal_marks(cell) and loose(cell) not in keys)
    return sum(1 for cell in numbers if not (cell.isdecimal() and 1800 <= int(cell[:5]) <= 2100))


def _first_full(rows: Sequence[list[str]]) -> int:
    counts = Counter(count for count in map(filled, rows) if count)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    # One name may be lacking, over an index column.
    full = [row for row, cells in enumerate(rows) if filled(cells) >= max(usual - 1, min(usual, 2), 1)]
    for row, next_row in pairwise(full):
        cells = rows[row]
        below = rows[next_row]
        lacks_index_name = not cells[0].strip() and filled(cells) == len(cells) - 1
        if lacks_index_name or filled(cells) >= usual or _values(below, set()):
            return row
    return full[0] if full else 0


def title_note(rows: Sequence[list[str]], header: Header, place: str) -> list[Inferred]:
    if not any(map(filled, rows[: header.row])):
        return []
    return [Inferred("layout", f"The table starts at {place}; what stands above it is not read.")]
