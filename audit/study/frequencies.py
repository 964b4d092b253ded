"""A table of counts, in which each row stands for several."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from audit.common import limits, prose
from audit.common.arrays import Floats, Ints
from audit.common.errors import AuditError
from audit.models.model import Model
from audit.numerics.order_statistics import combination_codes
from audit.numerics.whole_numbers import has_fractions
from audit.sampling.data import Data
from audit.tables.table import Column, Inferred, Labels, Numbers, Table

_SMALLEST_TABLE = 4


def expanded(table: Table, column: str, *, keep: bool) -> Table:
    """The table that repeats each row as often as the column says. Without `keep`, it lacks that column."""
    counts = table.columns[column]
    if not isinstance(counts, Numbers):
        raise AuditError(f"The frequencies in {column} are text, such as '{counts.levels[0]}'. Give whole numbers.")
    values = counts.values
    if (faulty := ~(values >= 0) | (values != np.floor(values))).any():
        first = int(faulty.argmax())
        found = "blank" if np.isnan(values[first]) else prose.exact(values[first])
        raise AuditError(
            f"A frequency is a whole number from 0 up, but {column} is {found} at {table.locate(first)}. "
            "Correct it or, if these are sampling or precision weights, give them as --weights."
        )
    if not 0 < (total := float(values.sum())) <= limits.FREQUENCY_ROWS:
        raise AuditError(
            f"The frequencies in {column} add up to {total:,.0f}, and must be from 1 to {limits.FREQUENCY_ROWS:,}."
        )
    others = {name: each for name, each in table.columns.items() if keep or name != column}
    counted = replace(table, columns=others).take(np.flatnonzero(values))
    compact = replace(
        counted,
        columns={name: _without_absent_levels(each) for name, each in counted.columns.items()},
        labels={name: _without_absent_levels(each) for name, each in counted.labels.items()},
    )
    wording = f"Each of the {table.rows:,} rows stands for as many as {{}} says: {total:,.0f} in all."
    whole = compact.take(np.repeat(np.arange(compact.rows, dtype=np.int32), values[values > 0].astype(np.intp)))
    return replace(whole, inferred=(*table.inferred, Inferred("frequency", wording, column, (column,))))


def _without_absent_levels[AnyColumn: Column](column: AnyColumn) -> AnyColumn:
    """The expanded file would not know a level that only rows of frequency 0 have."""
    if not isinstance(column, Labels):
        return column
    present = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:] > 0
    codes = np.append(np.cumsum(present) - 1, -1).astype(np.int32)[column.codes]
    return replace(column, codes=codes, levels=tuple(compress(column.levels, present)))


def weights_are_counts(data: Data, models: Sequence[Model]) -> bool:
    """Whether the file is a cross-tabulation: one row for each outcome under each combination of the other columns."""
    model = models[0]
    rows = model.usable.mask
    if (
        model.encoding.is_grouped
        or data.weights is None
        or (weights := data.weights[rows]).mean() < 2
        or has_fractions(weights)
    ):
        return False
    y = model.y[rows]
    is_discrete = len(np.unique(y)) <= max(2, len(y) / 3) or (model.family.counts and not has_fractions(y))
    if len(y) < _SMALLEST_TABLE or not is_discrete:
        return False
    table = data.table
    used = {**table.columns, **table.labels}
    passed_over = {*model.encoding.response_columns, data.id_column}
    inputs = [each for name, each in used.items() if name not in passed_over and _values(each) is not data.weights]
    # The formula may leave out some of the table's dimensions, and a row number is none of them.
    dimensions = [each for each in table.unused.values() if len(np.unique(_values(each)[rows])) <= len(y) / 2]
    return any(_is_tabulated(y, [_values(each)[rows] for each in columns]) for columns in (inputs, inputs + dimensions))


def _values(column: Column) -> Floats | Ints:
    return column.codes if isinstance(column, Labels) else column.values


def _is_tabulated(y: Floats, columns: Sequence[Floats | Ints]) -> bool:
    """No two rows are alike, yet most share all but the outcome with another."""
    cells = combination_codes(columns, len(y))
    if combination_codes([cells, y], len(y)).max() + 1 < len(y):
        return False
    return bool((np.bincount(cells)[cells] > 1).mean() >= 0.5)
