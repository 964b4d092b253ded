"""Telling equal rows, whatever their order and whatever file they came from."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from audit.tables.table import Column, Labels, Table

Hashes = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(table: Table, names: Iterable[str]) -> Hashes:
    hashes = np.zeros(table.rows, dtype=np.uint64)
    for name in sorted(names):
        hashes += _cells(table.columns.get(name) or table.labels[name])
        hashes *= _ODD
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _cells(column: Column) -> Hashes:
    if isinstance(column, Labels):
        levels = (hashlib.blake2b(level.encode(errors="replace"), digest_size=8).digest() for level in column.levels)
        hashes: Hashes = np.frombuffer(b"".join([*levels, bytes(8)]), "<u8")[column.codes]
        return hashes
    # Single precision, as a file that is saved again may lose its last digits.
    with np.errstate(over="ignore"):
        values = np.nan_to_num(column.values.astype(np.float32), nan=np.inf) + np.float32(0)
    return values.view(np.uint32).astype(np.uint64)


def digest_of(rows: int, sum_of_hashes: int) -> str:
    return hashlib.sha256(f"{rows} {sum_of_hashes % 2**64}".encode()).hexdigest()[:32]
