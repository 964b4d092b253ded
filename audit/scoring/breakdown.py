"""Any column as a few labels, by which outcomes can be reported."""

from itertools import pairwise

import numpy as np

from audit.common import prose
from audit.common.arrays import Rows
from audit.tables.table import Column, Labels, Table

BLANK = "(blank)"
_MOST_VALUES = 50
_BANDS = 5


def breakdown(table: Table, name: str | None, rows: Rows) -> Labels | None:
    """On these rows, with blanks as a level of their own. None if the table lacks the column."""
    column = table.find(name) if name else None
    if column is None:
        return None
    labels = _as_labels(column.take(rows))
    return Labels(np.where(labels.missing, len(labels.levels), labels.codes), (*labels.levels, BLANK))


def _as_labels(column: Column) -> Labels:
    """A number with many values is cut into fifths."""
    if isinstance(column, Labels):
        return column
    known = column.values[~column.missing]
    if len(np.unique(known)) <= _MOST_VALUES:
        return column.as_labels()
    cuts = np.unique(np.quantile(known, np.arange(1, _BANDS) / _BANDS, method="lower"))
    if not column.is_date:
        cuts = np.unique(
            [prose.rounded(float(cut), float(np.diff(cuts).min() if len(cuts) > 1 else 0) / 4) for cut in cuts]
        )
    ends = [column.text(cut) for cut in cuts]
    levels = (f"up to {ends[0]}", *(f"over {low} to {high}" for low, high in pairwise(ends)), f"over {ends[-1]}")
    return Labels(np.where(column.missing, -1, np.searchsorted(cuts, column.values)).astype(np.int32), levels)
