"""A Parquet file, or a folder of parts."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile
lazy from pyarrow import dataset

from audit.common.errors import AuditError
from audit.common.files import parts_of
from audit.records.plan import Reading
from audit.tables.cells.first_rows import EDGE_ROWS, sample_rows
from audit.tables.cells.stored import Cells
from audit.tables.formats.columnar import Columnar, rows_of
from audit.tables.table import ColumnError

_INT96_UNIT = "us"  # nanoseconds would wrap around beyond the year 2262
_UNREADABLE = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError, OSError)
# Beside these stand files that are no longer part of the table.
_TRANSACTION_LOGS = ("_delta_log", ".hoodie", "metadata/*.metadata.json")


class _ByColumn(Columnar):
    """Each column is read alone, so that a damaged one costs no other."""

    def __init__(self, name: str, names: list[str], rows: int, reading: Reading) -> None:
        if not rows:
            raise AuditError(f"{name} has no rows of data.")
        self._names = names
        first = min(rows, sample_rows(len(names)))
        last = min(rows, EDGE_ROWS)
        head = rows_of(_or_blank(self._head, column, first) for column in names)
        tail = rows_of(_or_blank(self._tail, column, last) for column in names)
        super().__init__(name, names, head, tail, reading)

    @abstractmethod
    def _head(self, column: str, rows: int) -> pa.ChunkedArray: ...

    @abstractmethod
    def _tail(self, column: str, rows: int) -> pa.ChunkedArray: ...

    @abstractmethod
    def _whole(self, column: str) -> pa.ChunkedArray: ...

    def column(self, position: int) -> Cells:
        try:
            stored = self._whole(self._names[position])
        except _UNREADABLE as error:
            name = self.header[position]
            raise ColumnError(f"Column '{name}' of {self.name} cannot be read: {error}", name) from error
        return self.from_arrow(stored, position)


def _or_blank(read: Callable[[str, int], pa.ChunkedArray], column: str, rows: int) -> pa.ChunkedArray:
    try:
        return read(column, rows)
    except _UNREADABLE:
        return pa.chunked_array([pa.nulls(rows)])


class Parquet(_ByColumn):
    def __init__(self, path: Path, reading: Reading) -> None:
        self._file = ParquetFile(pa.OSFile(bytes(path)), coerce_int96_timestamp_unit=_INT96_UNIT)
        super().__init__(path.name, self._file.schema_arrow.names, self._file.metadata.num_rows, reading)

    def _head(self, column: str, rows: int) -> pa.ChunkedArray:
        batches = []
        for batch in self._file.iter_batches(rows, columns=[column]):
            batches.append(batch)
            if sum(map(len, batches)) >= rows:
                break
        return pa.Table.from_batches(batches).column(column)[:rows]

    def _tail(self, column: str, rows: int) -> pa.ChunkedArray:
        groups = deque[int]()
        while sum(self._file.metadata.row_group(group).num_rows for group in groups) < rows:
            groups.appendleft(self._file.num_row_groups - 1 - len(groups))
        return self._file.read_row_groups(list(groups), [column]).column(column)[-rows:]

    def _whole(self, column: str) -> pa.ChunkedArray:
        return self._file.read([column]).column(column)


class ParquetFolder(_ByColumn):
    """Folders named key=value give the partition columns."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self._parts = open_dataset(path)
        super().__init__(path.resolve().name, self._parts.schema.names, self._parts.count_rows(), reading)

    def _head(self, column: str, rows: int) -> pa.ChunkedArray:
        return self._parts.head(rows, columns=[column], fragment_readahead=1).column(0)

    def _tail(self, column: str, rows: int) -> pa.ChunkedArray:
        """Parts have no order, so no total or note closes them."""
        return pa.chunked_array([], pa.null())

    def _whole(self, column: str) -> pa.ChunkedArray:
        return self._parts.to_table(columns=[column]).column(0)


def open_dataset(path: Path) -> Any:
    """A file, or a folder of parts, as an Arrow dataset."""
    name = path.resolve().name
    if any(any(path.glob(log)) for log in _TRANSACTION_LOGS):
        raise AuditError(f"{name} is a Delta, Hudi or Iceberg table, which keeps old rows. Export it as Parquet.")
    parts = parts_of(path)
    if not parts or not all(map(is_parquet, parts)):
        raise AuditError(f"{name} is a folder, and not one of Parquet files alone. Give the file to read.")
    options = {"format": dataset.ParquetFileFormat(coerce_int96_timestamp_unit=_INT96_UNIT)}
    if path.is_dir():
        options |= {"partitioning": "hive", "partition_base_dir": str(path)}
    first = dataset.dataset(list(map(str, parts)), **options)
    # Left to itself, Arrow would take the first part's columns and types for all.
    schemas = [first.schema, *(fragment.physical_schema for fragment in first.get_fragments())]
    return dataset.dataset(first.files, schema=pa.unify_schemas(schemas, promote_options="permissive"), **options)


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"
