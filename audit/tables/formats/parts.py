"""A Parquet table in parts, each of which can be read on its own, in any process and in little memory."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile
lazy from pyarrow import dataset

from audit.tables.formats.parquet import is_parquet, open_dataset
from audit.tables.table import matches

BATCH_ROWS = 1_000_000
_READ_ROWS = 65_536


@dataclass(frozen=True, eq=False)
class Part:
    row_groups: list[Any]  # Arrow's fragments
    schema: pa.Schema
    columns: list[str]

    def batches(self) -> Iterator[pa.Table]:
        """More than one only if a single row group is very large."""
        unbuffered = dataset.ParquetFragmentScanOptions(pre_buffer=False, use_buffered_stream=True)
        held: list[pa.RecordBatch] = []
        for group in self.row_groups:
            for piece in group.to_batches(
                self.schema, self.columns, batch_size=_READ_ROWS, fragment_scan_options=unbuffered, use_threads=False
            ):
                if sum(map(len, held)) >= BATCH_ROWS:
                    yield pa.Table.from_batches(held)
                    held = []
                held.append(piece)
        yield pa.Table.from_batches(held)


def parquet_rows(path: Path) -> int | None:
    """None if it is no Parquet file or folder."""
    if path.is_dir():
        return int(open_dataset(path).count_rows())
    return int(ParquetFile(pa.OSFile(bytes(path))).metadata.num_rows) if is_parquet(path) else None


def split(path: Path, names: Collection[str], ends: Collection[int]) -> list[Part]:
    """With the named columns. Where row groups allow, a part ends so many rows from either end of the table."""
    table = open_dataset(path.resolve())
    header = table.schema.names
    wanted = {found for name in names for found in matches(name, header)}
    columns = [name for name in header if name in wanted] or header[:1]
    groups = [group for file in table.get_fragments() for group in file.split_by_row_group()]
    sizes = [group.row_groups[0].num_rows for group in groups]
    total = sum(sizes)
    parts: list[Part] = []
    start = passed = 0
    for group, size in zip(groups, sizes, strict=True):
        if not size:
            continue
        if not parts or passed + size - start > BATCH_ROWS or passed in ends or total - passed in ends:
            parts.append(Part([], table.schema, columns))
            start = passed
        parts[-1].row_groups.append(group)
        passed += size
    return parts
