"""Which reader takes a source. Files are told by their first bytes, as their endings are often wrong."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO
lazy from tempfile import TemporaryDirectory

import pyarrow as pa

from audit.common import limits
from audit.common.errors import AuditError
from audit.records.plan import Reading
from audit.tables.cells.source import Source
from audit.tables.table import Wanted
from audit.tables.text.blocks import TextFile
from audit.tables.text.delimited import Delimited
from audit.tables.text.unpacking import compression_of, open_unpacked
lazy from audit.tables.formats.archive import is_archive, open_member
lazy from audit.tables.formats.columnar import Arrow
lazy from audit.tables.formats.frames import PandasFrame
lazy from audit.tables.formats.parquet import Parquet, ParquetFolder
lazy from audit.tables.formats.statistical import Statistical
lazy from audit.tables.formats.workbook import open_sheet

_SIGNATURES = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x00-\x1f]",
    "Arrow": rb"ARROW1\0",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "SPSS": rb"\$FL[23]",
    "R data": rb"RD[AXB][23]\n|[XB]\n\0\0\0[\x02\x03]",
    "a tar archive": rb"(?s).{257}ustar[\0 ]",
    "PDF": rb"%PDF-",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
}


def checked_path(given: str) -> Path:
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", given):
        raise AuditError(f"{given} is a URL, and only local files are read. Download it and give its path.")
    path = Path(given)
    if not (path.is_file() or path.is_dir()):
        raise AuditError(f"Cannot read {given}: {'it is not a file' if path.exists() else 'there is no such file'}.")
    return path


@contextmanager
def opened(path: Path, wanted: Wanted, reading: Reading) -> Iterator[Source]:
    """Text is unpacked as it is read. Other formats need a file, so they are unpacked to one that does not last."""
    if path.is_dir():
        yield ParquetFolder(path, reading)
        return
    kind = _kind_of(path)
    is_packed = kind is not None and compression_of(path) is not None
    if not (is_packed or (kind == "workbook" and is_archive(path))):
        yield _open_file(path, kind, wanted, reading)
        return
    with TemporaryDirectory() as folder:
        if is_packed:
            with open_unpacked(path) as content:
                inner = _copied(content, Path(folder, path.name))
        else:
            with open_member(path, reading.sheet) as (name, content):
                inner = _copied(content, Path(folder, name))
            if reading.sheet and PurePosixPath(reading.sheet).name == name:
                reading = reading.model_copy(update={"sheet": None})
        yield _open_file(inner, _kind_of(inner), wanted, reading)


def _kind_of(path: Path) -> str | None:
    """None for text."""
    with open_unpacked(path) as file:
        start = file.read(512)
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)), None)


def _copied(content: IO[bytes], path: Path) -> Path:
    with path.open("wb") as file:
        while piece := content.read(1 << 22):
            file.write(piece)
            if file.tell() > limits.UNPACKED_BYTES:
                raise AuditError(f"{path.name} unpacks to over {limits.UNPACKED_BYTES / 1e9:g} GB. Unpack it yourself.")
    return path


def _open_file(path: Path, kind: str | None, wanted: Wanted, reading: Reading) -> Source:
    match kind:
        case None:
            return Delimited(TextFile(path, reading.encoding), wanted, reading)
        case "workbook":
            return open_sheet(path, wanted, reading)
        case "Parquet":
            return Parquet(path, reading)
        case "Arrow":
            return Arrow(path.name, pa.ipc.open_file(pa.OSFile(bytes(path))).read_all(), reading)
        case "Stata" | "SAS" | "SAS transport" | "SPSS":
            return Statistical(path, kind, reading)
        case "R data":
            raise AuditError(f"{path.name} is an R file, which cannot be read. In R, save the table with write.csv().")
    raise AuditError(f"{path.name} holds {kind}, which cannot be read. Save the table as CSV, Excel or Parquet.")


def open_frame(frame: object, reading: Reading) -> Source:
    name = "the data frame"
    if "pandas" in sys.modules and isinstance(frame, sys.modules["pandas"].DataFrame):
        return PandasFrame(name, frame, reading)
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        return Arrow(name, pa.table(frame), reading)
    raise AuditError(f"The data must be a file's path, or a pandas or polars DataFrame, not {type(frame).__name__}.")
