"""The columns that no formula reads. They are only looked at, so one that cannot be read is passed over."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa

from audit.common.arrays import Mask
from audit.common.errors import AuditError
from audit.numerics.whole_numbers import has_fractions
from audit.records.plan import Reading
from audit.tables.cells.source import Source
from audit.tables.cells.stored import Cells, keep_rows
from audit.tables.column_names import GROUP_NAME, ID_NAME, TIME_NAME
from audit.tables.selection import Selection
from audit.tables.table import Column, ColumnError, Labels
from audit.tables.typing import columns
from audit.tables.typing.context import Context
from audit.tables.typing.dates import HAS_DATE_PARTS

# Past this, reading them would slow the audit, so only evident ids and dates are read.
MOST_CELLS = 3_000_000
_MOST_COLUMNS = 300
_MOST_EVIDENT = 4
_EARLY_ROWS = 5_000


def read_unused(
    source: Source, chosen: Selection, kept: Mask, reading: Reading, markers: set[str]
) -> dict[str, Column]:
    positions = unused_positions(source, chosen, len(kept))
    found = {}
    for position, cells in _readable(source, positions).items():
        name = source.header[position]
        context = Context(
            name, chosen.types.get(position), source, reading, str, set(markers), True, chosen.missing.get(position)
        )
        with suppress(AuditError):
            cells = columns.prepared(keep_rows(cells, kept), context)
            found[name] = columns.as_numbers(cells, context) or columns.as_labels(cells, context)
    return found


def unused_positions(source: Source, chosen: Selection, rows: int) -> list[int]:
    """Those that are worth reading in a table of so many rows."""
    once = {name for name, times in Counter(source.header).items() if name and times == 1}
    positions = [at for at, name in enumerate(source.header) if name in once and at not in chosen.positions]
    if len(positions) <= _MOST_COLUMNS and len(positions) * rows <= MOST_CELLS:
        return positions
    return [position for position in positions if _is_evident(source, position)][:_MOST_EVIDENT]


def _is_evident(source: Source, position: int) -> bool:
    if any(pattern.search(source.header[position]) for pattern in (ID_NAME, GROUP_NAME, TIME_NAME)):
        return True
    cells = source.first_rows.columns[position] if source.first_rows.rows else set()
    is_number = position in source.first_rows.number_columns
    return bool(cells) and not is_number and all(map(HAS_DATE_PARTS.search, cells))


def _readable(source: Source, positions: list[int]) -> dict[int, Cells]:
    try:
        return dict(sorted(source.read(positions).items())) if positions else {}
    except ColumnError as error:
        return _readable(source, [position for position in positions if source.header[position] != error.column])
    except AuditError, pa.ArrowException:
        return {}


def is_row_number(column: Column) -> bool:
    """Different in every row, and no measurement: it tells only how the file was sorted."""
    if isinstance(column, Labels):
        return len(column.levels) == len(column.codes)
    values = column.values
    early = values[:_EARLY_ROWS]
    if column.is_date or len(np.unique(early)) < len(early) or has_fractions(values):
        return False
    return bool(np.ptp(values) < 2 * len(values) and len(np.unique(values)) == len(values))
