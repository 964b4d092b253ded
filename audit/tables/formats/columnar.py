"""Sources whose columns have types of their own: Arrow tables, and what builds on them."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.common.arrays import Floats
from audit.common.errors import AuditError
from audit.records.plan import Reading
from audit.tables.cells import arrow
from audit.tables.cells.first_rows import EDGE_ROWS, FirstRows, sample_rows
from audit.tables.cells.source import IN_UTC, Source
from audit.tables.cells.spelling import clean_name
from audit.tables.cells.stored import EXACT_INTEGERS, Cells, Texts, Words, from_dictionary, spell
from audit.tables.table import ColumnError, Numbers

ObjectRows = Iterable[Sequence[object]]
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Columnar(Source):
    def __init__(self, name: str, header: Iterable[str], head: ObjectRows, tail: ObjectRows, reading: Reading) -> None:
        super().__init__(name)
        self.header = tuple("" if column.startswith("__index_level_") else clean_name(column) for column in header)
        if reading.names is not None:
            raise AuditError(f"--names is for a file with no header, but {name} names its columns. Leave it out.")
        self.first_rows = FirstRows.of_objects(head)
        self.tail = [list(map(spell, row)) for row in tail]

    @abstractmethod
    def column(self, position: int) -> Cells: ...

    def read(self, positions: Collection[int], verbatim: Collection[int] = ()) -> dict[int, Cells]:
        return {position: self.column(position) for position in positions}

    def from_arrow(self, column: pa.ChunkedArray, position: int) -> Cells:
        name = self.header[position]
        if pa.types.is_duration(column.type) or pa.types.is_time(column.type):
            self.note_durations([timedelta()], position)
        if pa.types.is_timestamp(column.type) and column.type.tz not in (None, "UTC"):
            self.note("dates", IN_UTC.format(f"'{name}'"), debatable=True)
        try:
            return _cells(column)
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
            raise ColumnError(
                f"Column '{name}' of {self.name} holds {column.type}, which is not numbers, dates or text. "
                "Convert it or leave it out.",
                name,
            ) from error


class Arrow(Columnar):
    def __init__(self, name: str, table: pa.Table, reading: Reading) -> None:
        head = table[: sample_rows(table.num_columns)]
        tail = table[-EDGE_ROWS:]
        super().__init__(name, table.column_names, rows_of(head.columns), rows_of(tail.columns), reading)
        self._table = table

    def column(self, position: int) -> Cells:
        return self.from_arrow(self._table.column(position), position)


def rows_of(columns: Iterable[pa.ChunkedArray]) -> ObjectRows:
    return zip(*map(_objects, columns), strict=True)


def _objects(column: pa.ChunkedArray) -> list[object]:
    """A column that Python cannot hold is blank here, and is refused only if it is in use."""
    # Nothing asks what the sampled dates are, and Python's own do not reach as far as Arrow's.
    is_date = pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
    try:
        return list((column.cast(pa.string()) if is_date else column).to_pylist())
    except pa.ArrowException, ValueError, OverflowError, KeyError:
        return [None] * len(column)


def _cells(column: pa.ChunkedArray) -> Cells:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _categorical(column)
    if pa.types.is_time(kind):
        return _cells(column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns")))
    if pa.types.is_date(kind):
        return _cells(column.cast(pa.timestamp("ms")))
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return Numbers(_days(column), is_date=pa.types.is_timestamp(kind))
    if pa.types.is_floating(kind) or pa.types.is_null(kind):
        return Numbers(_floats(column))
    if pa.types.is_integer(kind) and not (np.abs(values := _floats(column)) >= EXACT_INTEGERS).any():
        return Numbers(values)
    texts = from_dictionary(pc.dictionary_encode(column.cast(pa.large_string())))
    if pa.types.is_decimal(kind):
        return replace(texts, words=Words(texts.words.array, arrow.floats(texts.words.array.cast(pa.float64()))))
    return texts


def _floats(column: pa.ChunkedArray) -> np.ndarray:
    """Always a copy, so that the table and the caller's frame cannot change each other."""
    return np.concatenate([np.empty(0), *map(arrow.floats, column.cast(pa.float64(), safe=False).chunks)])


def _days(column: pa.ChunkedArray) -> np.ndarray:
    ticks = column.cast(pa.int64()).fill_null(0).to_numpy()
    seconds, fraction = np.divmod(ticks, per_second := _TICKS_A_SECOND[column.type.unit])
    days: Floats = np.where(column.is_null().to_numpy(), np.nan, (seconds + fraction / per_second) / 86_400)
    return days


def _categorical(column: pa.ChunkedArray) -> Texts:
    whole = column.unify_dictionaries().combine_chunks()
    words = Words(arrow.strings([spell(level) for level in whole.dictionary.to_pylist()]))
    return Texts(arrow.codes(whole.indices.cast(pa.int32())), words, categorical=True, ordered=whole.type.ordered)
