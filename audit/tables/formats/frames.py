"""pandas frames, and the Stata and SAS files that pandas reads."""

import struct
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from audit.common.errors import AuditError
from audit.records.plan import Reading
from audit.tables.cells import arrow
from audit.tables.cells.first_rows import EDGE_ROWS, sample_rows
from audit.tables.cells.spelling import clean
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
        return self._cells(self._frame.iloc[:, position], position)

    def _cells(self, series: pd.Series[Any], position: int) -> Cells:
        kind = series.dtype
        if isinstance(kind, pd.CategoricalDtype):
            words = Words(arrow.strings([spell(level) for level in kind.categories]))
            return Texts(series.cat.codes.to_numpy(np.int32), words, categorical=True, ordered=bool(kind.ordered))
        if isinstance(kind, pd.PeriodDtype):
            series = series.dt.to_timestamp()
        elif isinstance(kind, pd.SparseDtype):
            series = pd.Series(series.to_numpy())
        try:
            if kind != np.dtype(object) or pd.api.types.infer_dtype(series) == "string":
                return self.from_arrow(pa.chunked_array(pa.table({"": series}).column(0)), position)
            return from_objects(series.where(series.notna(), None))
        except (TypeError, pa.ArrowException) as error:
            name = self.header[position]
            raise ColumnError(
                f"Column '{name}' of {self.name} is not numbers, dates or text. Convert it or leave it out.", name
            ) from error


class Stata(PandasFrame):
    def __init__(self, path: Path, reading: Reading) -> None:
        self._path = path
        super().__init__(path.name, pd.read_stata(path, convert_categoricals=False, compression=None), reading)
        self._all_labelled: pd.DataFrame | None = None
        with suppress(ValueError):  # pandas refuses labels that repeat, perhaps in a column that is not in use
            self._all_labelled = self._labelled(None)

    def _labelled(self, columns: list[str] | None) -> pd.DataFrame:
        return pd.read_stata(self._path, columns=columns, compression=None)

    def column(self, position: int) -> Cells:
        name = self._frame.columns[position]
        if self._frame[name].dtype.kind not in "iuf":
            return super().column(position)
        try:
            series = (self._labelled([name]) if self._all_labelled is None else self._all_labelled)[name]
        except ValueError as error:
            raise ColumnError(
                f"Column '{name}' of {self.name} gives two values the same label. Relabel or recode it.", name
            ) from error
        if series.dtype == "category":
            first = ~series.duplicated() & series.notna()
            pairs = zip(series[first], self._frame[name][first], strict=True)
            self.stored_codes[self.header[position]] = {clean(spell(label)): spell(code) for label, code in pairs}
        # As plain cells, a measurement with a label on 99 is told from a set of categories.
        return self._cells(series.astype(object) if series.dtype == "category" else series, position)


def open_statistical(path: Path, kind: str, reading: Reading) -> PandasFrame:
    try:
        if kind == "Stata":
            return Stata(path, reading)
        form = "xport" if kind == "SAS transport" else "sas7bdat"
        encoding = reading.encoding or ("infer" if form == "sas7bdat" else "cp1252")
        frame = pd.read_sas(path, format=form, encoding=encoding, compression=None)  # type: ignore[call-overload]
    except (ValueError, LookupError, struct.error, StopIteration) as error:
        raise AuditError(f"Cannot read {path.name} as a {kind} file: {error}") from error
    if form == "xport":
        frame = frame.replace(2.0**-260, 0.0)  # pandas decodes the format's zero as its smallest number
    return PandasFrame(path.name, frame, reading)


def _name(label: Hashable) -> str:
    return " ".join(map(spell, label)) if isinstance(label, tuple) else spell(label)


def _rows(frame: pd.DataFrame) -> ObjectRows:
    rows: ObjectRows = np.where(frame.isna(), np.array(None), frame.astype(object)).tolist()
    return rows
