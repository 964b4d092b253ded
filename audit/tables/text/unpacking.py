"""Compressed files, read as a stream."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
lazy from compression import bz2, gzip, lzma, zstd

from audit.common.errors import AuditError

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY",
    "xz": rb"\xfd7zXZ",
    "Zstandard": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # the second starts a frame to skip
}


def compression_of(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(8)
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    if (compression := compression_of(path)) is None:
        with path.open("rb") as file:
            yield file
        return
    module: Any = {"gzip": gzip, "bzip2": bz2, "xz": lzma, "Zstandard": zstd}[compression]
    try:
        with module.open(path) as stream:
            yield stream
    except (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise AuditError(f"Cannot read {path.name}: its {compression} data is damaged or cut short.") from error
