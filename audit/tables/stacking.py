"""One table's rows after another's."""

from dataclasses import replace

import numpy as np

from audit.tables.table import Column, Labels, Numbers, Table


def below(first: Table, second: Table) -> Table:
    """The second table, with the first's rows above its own. A column that the first lacks is blank there."""

    def stacked(name: str, column: Column) -> Column:
        earlier = first.columns.get(name) or first.unused.get(name)
        if isinstance(column, Labels):
            return _labels(earlier, column, first.rows)
        values = earlier.values if isinstance(earlier, Numbers) else np.full(first.rows, np.nan)
        return Numbers(np.concatenate([values, column.values]), column.is_date)

    return replace(
        second,
        rows=first.rows + second.rows,
        columns={name: stacked(name, column) for name, column in second.columns.items()},
        labels={name: _labels(first.labels.get(name), column, first.rows) for name, column in second.labels.items()},
        locate=lambda row: first.locate(row) if row < first.rows else second.locate(row - first.rows),
    )


def _labels(earlier: Column | None, own: Labels, rows: int) -> Labels:
    earlier = earlier if isinstance(earlier, Labels) else Labels(np.full(rows, -1, np.int32), ())
    position = {level: code for code, level in enumerate(dict.fromkeys((*own.levels, *earlier.levels)))}
    recoded = np.array([*(position[level] for level in earlier.levels), -1], np.int32)
    return Labels(np.concatenate([recoded[earlier.codes], own.codes]), tuple(position))
