"""From a file or a data frame to a Table."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from audit.errors import AuditError
from audit.records.plan import Reading
from audit.tables.table import Column, Labels, Numbers, Table, Wanted, matches, resolve

INFER = Reading()


def read_table(source: str | os.PathLike[str] | object, wanted: Wanted, reading: Reading = INFER) -> Table:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        try:
            name, digest, first = path.name, hashlib.sha256(path.read_bytes()).hexdigest(), 2
            arrow = pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(strings_can_be_null=True))
        except (OSError, pa.ArrowInvalid) as error:
            raise AuditError(f"Cannot read {path}: {error}.") from error
    else:
        arrow = pa.table(source)
        name, digest, first = "the data frame", hashlib.sha256(str(arrow.to_pydict()).encode()).hexdigest(), 1
    header = tuple(column.strip() for column in arrow.column_names)

    def found(names: frozenset[str]) -> set[str]:
        return {resolve(n, header, name) for n in names if n not in wanted.optional or matches(n, header)}

    names, labels = set(header) - {""} if wanted.everything else found(wanted.names), found(wanted.labels)
    typed = {n: _column(arrow.column(i)) for i, n in enumerate(header) if n in names | labels}
    return Table(
        name,
        digest,
        arrow.num_rows,
        header,
        {n: c for n, c in typed.items() if n in names},
        {n: c.as_labels() if isinstance(c, Numbers) else c for n, c in typed.items() if n in labels},
        lambda row: f"line {row + first}",
    )


def _column(cells: pa.ChunkedArray) -> Column:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return Numbers(np.array(cells.to_numpy(), dtype=np.float64))
    if pa.types.is_temporal(cells.type):
        return Numbers((cells.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D"), is_date=True)
    texts = cells.to_pylist()
    levels = {level: code for code, level in enumerate(sorted(set(texts) - {None}))}
    return Labels(np.array([levels.get(text, -1) for text in texts], np.int32), tuple(map(str, levels)))
