"""pandas frames."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import pyarrow as pa

from audit.records.plan import Reading
from audit.tables.cells import arrow
from audit.tables.cells.first_rows import EDGE_ROWS, sample_rows
from audit.tables.cells.stored import Cells, Texts, Words, from_objects, spell
from audit.tables.formats.columnar import Columnar, ObjectRows
from audit.tables.table import ColumnError


class PandasFrame(Columnar):
    def __init__(self, name: str, frame: pd.DataFrame, reading: Reading) -> None:
        named = [level for level in frame.index.names if level is not None and level not in frame.columns]
        self._frame = frame = frame.reset_index(level=named, allow_duplicates=True) if named else frame
        head = frame.head(sample_rows(frame.shape[1]))
        tail = frame.tail(EDGE_ROWS)
        super().__init__(name, map(_name, frame.columns), _rows(head), _rows(tail), reading)

    def column(self, position: int) -> Cells:
        series = self._frame.iloc[:, position]
        kind = series.dtype
        if isinstance(kind, pd.CategoricalDtype):
            words = Words(arrow.strings([spell(level) for level in kind.categories]))
            return Texts(
                series.cat.codes.to_numpy(np.int32),
                words,
                categorical=True,
                ordered=bool(kind.ordered),
                has_stored_order=not kind.categories.is_monotonic_increasing,  # pandas sorts them unless it is told
            )
        if isinstance(kind, pd.PeriodDtype):
            series = series.dt.to_timestamp()
        elif isinstance(kind, pd.SparseDtype):
            series = pd.Series(series.to_numpy())
        try:
            if kind != np.dtype(object) or pd.api.types.infer_dtype(series) == "string":
                return self.from_arrow(pa.chunked_array(pa.table({"": series}).column(0)), position)
            self.note_durations(series.head(1000), position)
            return from_objects(series.where(series.notna(), None))
        except (TypeError, pa.ArrowException) as error:
            name = self.header[position]
            raise ColumnError(
                f"Column '{name}' of {self.name} is not numbers, dates or text. Convert it or leave it out.", name
            ) from error


def _name(label: Hashable) -> str:
    return " ".join(map(spell, label)) if isinstance(label, tuple) else spell(label)


def _rows(frame: pd.DataFrame) -> ObjectRows:
    rows: ObjectRows = np.where(frame.isna(), np.array(None), frame.astype(object)).tolist()
    return rows
