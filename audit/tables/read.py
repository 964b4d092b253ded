"""From a file or a data frame to a Table."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from audit.common import prose
from audit.common.arrays import Mask
from audit.common.errors import AuditError
from audit.common.files import file_sha256, parts_of
from audit.records.plan import Reading
from audit.tables.cells.source import Source
from audit.tables.cells.spelling import quoted
from audit.tables.cells.stored import Cells, Texts, keep_rows
from audit.tables.cleaning.rows import find_observations
from audit.tables.cleaning.stacked_header import count_header_rows, names_from_all_rows
from audit.tables.formats.opening import checked_path, open_frame, opened
from audit.tables.selection import Selection, select
from audit.tables.table import Column, ColumnError, Inferred, Labels, Numbers, Table, Wanted, matches
from audit.tables.typing import columns
from audit.tables.typing.context import Context
from audit.tables.unused import read_unused, unused_positions

INFER_ALL = Reading()
_PLAIN_MARKERS = {"na", "n/a", "nan", "null", "<na>"}


def read_table(source: str | os.PathLike[str] | object, wanted: Wanted, reading: Reading = INFER_ALL) -> Table:
    """Read the wanted columns of a file, or of a pandas or polars frame."""
    if not isinstance(source, str | os.PathLike):
        table = _table(open_frame(source, reading), wanted, reading)
        return replace(table, sha256=_content_digest(table))
    with being_read(source) as path, opened(path, wanted, reading) as file, ThreadPoolExecutor(1) as pool:
        digest = pool.submit(file_sha256, path)
        return replace(_table(file, wanted, reading), name=name_of(path), sha256=digest.result())


def name_of(path: Path) -> str:
    return (path.name or path.resolve().name).encode(errors="replace").decode()  # a file's name may be any bytes


@contextmanager
def being_read(source: str | os.PathLike[str]) -> Iterator[Path]:
    """Its path. Whatever goes wrong in reading it becomes a message."""
    try:
        path = checked_path(os.fsdecode(source))
        with _unchanged(path):
            yield path
    except MemoryError:  # Arrow's is an ArrowException too
        raise
    except (OSError, pa.ArrowException) as error:
        raise AuditError(f"Cannot read {os.fsdecode(source)}: {getattr(error, 'strerror', None) or error}") from error
    finally:
        pa.default_memory_pool().release_unused()


@contextmanager
def _unchanged(path: Path) -> Iterator[None]:
    """The rows and the hash must be of the same content. A change also explains whatever else went wrong."""

    def state() -> list[tuple[int, int, int]]:
        return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in map(Path.stat, parts_of(path))]

    before = state()
    try:
        yield
    finally:
        if state() != before:
            raise AuditError(f"{path.name} changed while it was being read. Run again when it is complete.")


def _content_digest(table: Table) -> str:
    digest = hashlib.sha256()
    for name, column in (*table.columns.items(), *table.labels.items()):
        if isinstance(column, Numbers):
            digest.update(ascii((name, table.rows, column.is_date)).encode())
            digest.update(np.where(column.missing, np.nan, column.values).data)  # NaN has many bit patterns
        else:
            digest.update(ascii((name, table.rows, column.levels)).encode())
            digest.update(column.codes.astype(np.int32).data)
    return digest.hexdigest()


def _table(source: Source, wanted: Wanted, reading: Reading) -> Table:
    if not source.header:
        raise AuditError(f"{source.name} has no columns.")
    header_rows = count_header_rows(source, wanted)
    source.header = names_from_all_rows(source, header_rows, wanted)
    if wanted.discreet and not any(matches(name, source.header) for name in wanted.names | wanted.labels):
        raise AuditError(f"{source.name} has none of the columns in use. Check that it is the right file.")
    chosen = select(source, wanted, reading)
    dispensable = chosen.others - chosen.labels if wanted.lenient else set()
    source.expect(unused_positions(source, chosen, source.likely_rows) if wanted.unused else ())
    cells = _read(source, chosen, dispensable)
    kept, dropped = find_observations(source, cells, chosen.named | chosen.others, header_rows)
    if not kept.any():
        raise AuditError(f"{source.name} has no rows of data.")
    if not kept.all():
        for position in cells:
            cells[position] = keep_rows(cells[position], kept)
    locate = _locator(source.locator(), kept)
    markers = set(source.markers)
    contexts = {
        position: Context(
            source.header[position],
            chosen.types.get(position),
            source,
            reading,
            locate,
            markers,
            position in chosen.dates,
            chosen.missing.get(position),
        )
        for position in sorted(chosen.positions & cells.keys())
    }
    typed, labels = _typed(cells, contexts, chosen, dispensable)
    for position in chosen.others & typed.keys():
        if typed[position].missing.all():
            del typed[position]
            contexts[position].note("left out", "Left out for having no values: {}.")
    notes = [*source.notes, *_marker_note(markers, typed.values()), *_column_notes(contexts.values())]
    unused = read_unused(source, chosen, kept, reading, markers) if wanted.unused else {}
    return Table(
        name=source.name,
        sha256="",
        rows=int(kept.sum()),
        header=source.header,
        columns={source.header[position]: typed[position] for position in sorted(typed)},
        labels={source.header[position]: labels[position] for position in sorted(labels)},
        locate=locate,
        dropped=dict(dropped),
        inferred=tuple(dict.fromkeys(notes)),
        unused=unused,
        source_rows=None if kept.all() else np.flatnonzero(kept),
        stored_codes=source.stored_codes,
    )


def _read(source: Source, chosen: Selection, dispensable: set[int]) -> dict[int, Cells]:
    positions = chosen.positions
    while True:
        try:
            return source.read(positions or {0}, chosen.verbatim)  # one column at least, to count the rows
        except ColumnError as error:
            position = source.header.index(error.column)
            if position not in dispensable & positions:
                raise
            source.note("left out", _left_out(error))
            positions.remove(position)


def _left_out(error: ColumnError) -> str:
    return f"'{error.column}' is left out. {error}"


def _typed(
    cells: dict[int, Cells], contexts: Mapping[int, Context], chosen: Selection, dispensable: set[int]
) -> tuple[dict[int, Column], dict[int, Labels]]:
    """Numbers come first, because they show how the table spells missing."""
    typed: dict[int, Column] = {}
    labels: dict[int, Labels] = {}
    by_content = chosen.named | chosen.others

    @contextmanager
    def leniently(position: int) -> Iterator[None]:
        try:
            yield
        except ColumnError as error:
            if position not in dispensable:
                raise
            contexts[position].notes.clear()
            contexts[position].source.note("left out", _left_out(error))
            by_content.remove(position)

    for position, context in contexts.items():
        with leniently(position):
            cells[position] = columns.prepared(cells[position], context)
            if position in by_content and (numbers := columns.as_numbers(cells[position], context)):
                typed[position] = numbers
                if position not in chosen.labels:
                    del cells[position]
    for position, context in contexts.items():
        is_text = position in by_content and position not in typed
        if is_text or position in chosen.labels:
            with leniently(position):
                stored = cells.pop(position)
                column = columns.as_labels(stored, context)
                if is_text and isinstance(stored, Texts):
                    columns.check_read_as_labels(stored, column, context)
                if is_text:
                    typed[position] = column
                if position in chosen.labels:
                    labels[position] = column
    return typed, labels


def _locator(in_source: Callable[[int], str], kept: Mask) -> Callable[[int], str]:
    dropped = np.flatnonzero(~kept)
    kept_above = dropped - np.arange(len(dropped))
    return lambda row: in_source(int(row + np.searchsorted(kept_above, row, side="right")))


def _marker_note(markers: set[str], typed: Iterable[Column]) -> list[Inferred]:
    unusual = sorted(marker for marker in markers if marker.casefold() not in _PLAIN_MARKERS)
    if not unusual or not any(isinstance(column, Numbers) and column.missing.any() for column in typed):
        return []
    return [Inferred("missing", f"Read as missing in number columns: {prose.listing(map(quoted, unusual))}.")]


def _column_notes(contexts: Iterable[Context]) -> list[Inferred]:
    names: dict[Inferred, dict[str, None]] = defaultdict(dict)
    for context in contexts:
        for note in context.notes:
            names[note][context.name] = None
    return [replace(note, columns=tuple(named)) for note, named in names.items()]
