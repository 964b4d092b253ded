"""A header of several rows: units, questions or years under the names. A column may be named by any of them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from audit.common import prose
from audit.common.errors import AuditError
from audit.tables.cells.source import Source
from audit.tables.cells.spelling import DASHES, clean, decimal_marks, is_marker
from audit.tables.cleaning.header import filled
from audit.tables.table import Wanted, matches

_MOST_ROWS = 6
_ROUGH_VALUE = re.compile(r"^\D{0,8}(^|[\s<>≤≥~=])[-+]?\d[\d.,]*\W?$|^\d+[.,]\d")  # "<0.5" and "about 3" are data
_YEAR = re.compile(r"(19|20)\d\d")

type Row = Sequence[str]


def count_header_rows(source: Source, wanted: Wanted) -> int:
    """How many of the first rows, with the empty ones among them, belong to the header."""
    rows = source.first_rows.rows
    absent = [name for name in wanted.names | wanted.labels if not matches(name, source.header)]
    count = 0
    for position in range(min(_MOST_ROWS, len(rows) - 2)):
        row = [clean(cell) for cell in rows[position]]
        if not filled(row):
            continue
        # pandas writes the name of the index on a row of its own.
        names_the_index = not any(row[1:]) and (count or any(matches(name, row) for name in absent))
        below = rows[position + 1 :]
        if not (
            (names_the_index and not decimal_marks(row[0]))
            or _has_words(row, below, source)
            or _has_years(row, below, source)
        ):
            break
        count = position + 1
    return count


def _has_words(row: Row, below: Sequence[Row], source: Source) -> bool:
    """No number, and words or dashes where the numbers are."""
    numbers = source.first_rows.number_columns
    if any(decimal_marks(row[position]) for position in numbers):
        return False
    words = [position for position in numbers if row[position] and not is_marker(row[position])]
    data = (cells for cells in below if any(decimal_marks(clean(cells[position])) for position in numbers))
    if words and any(clean(cells[position]) == row[position] for cells in data for position in words):
        return False
    labelled = any(cell and cell not in DASHES for position, cell in enumerate(row) if position not in numbers)
    if len(words) < 2 and (labelled or not (words or DASHES.intersection(row))):
        return False
    return 2 * sum(bool(_ROUGH_VALUE.search(row[position])) for position in words) < max(len(words), 1)


def _has_years(row: Row, below: Sequence[Row], source: Source) -> bool:
    """Only years where the numbers are: under names that span columns, or over numbers that are nothing like them."""
    positions = [position for position in source.first_rows.number_columns if row[position]]
    if len(positions) < 2 or not all(_YEAR.fullmatch(row[position]) for position in positions):
        return False
    columns = [[clean(cells[position]) for cells in below] for position in positions]
    if any(all(_YEAR.fullmatch(cell) for cell in column if cell) for column in columns):
        return False
    names = [source.header[position] for position in positions]
    if "" in names or len(set(names)) < len(names):
        return True
    years = [int(row[position]) for position in positions]
    return max(years) - min(years) <= 10 and not any(_YEAR.fullmatch(cell) for column in columns for cell in column)


def names_from_all_rows(source: Source, count: int, wanted: Wanted) -> tuple[str, ...]:
    """Each column under the name that the user gave it: a cell of any header row, or all of them together."""
    below = [cells for cells in source.first_rows.rows[:count] if filled(cells)]
    asked = sorted(wanted.names | wanted.labels)
    if not below and (not source.above or all(len(matches(name, source.header)) == 1 for name in asked)):
        return source.header
    width = len(source.header)
    rows = [[*map(clean, cells), *[""] * width][:width] for cells in (*source.above, source.header, *below)]
    spanned = [_spread_right(upper, lower) for upper, lower in pairwise(rows)] + rows[-1:]
    joined = [" ".join(filter(None, cells)) for cells in zip(*spanned, strict=True)]
    own = spanned[len(source.above)]
    times = Counter(own)
    names = [
        whole if name and times[name] > 1 else given
        for given, name, whole in zip(source.header, own, joined, strict=True)
    ]
    taken = {names.index(found) for name in asked for found in matches(name, names)}
    for name in (name for name in asked if not matches(name, names)):
        for cells in (joined, *spanned):
            found = matches(name, cells)
            positions = [at for at, cell in enumerate(cells) if cell in found and at not in taken]
            if len(positions) > 1:
                options = prose.listing((f"`{joined[at]}`" for at in positions), word="or")
                raise AuditError(
                    f"The header of {source.name} has several rows, and '{name}' is in {len(positions)} of its "
                    f"columns. Name one in full: {options}."
                )
            if positions:
                names[positions[0]] = found[0]
                taken.add(positions[0])
                break
    return tuple(names)


def _spread_right(upper: Row, lower: Row) -> list[str]:
    """A name also stands over the unnamed columns on its right, if the next row tells them apart."""
    spread = list(upper)
    for position in range(1, len(spread)):
        if not spread[position] and lower[position] and lower[position - 1]:
            spread[position] = spread[position - 1]
    return spread
