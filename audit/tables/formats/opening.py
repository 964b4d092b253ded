"""Which reader takes a source. Files are told by their first bytes, as their endings are often wrong."""

import re
import sys
from pathlib import Path

import pyarrow as pa

from audit.common.errors import AuditError
from audit.records.plan import Reading
from audit.tables.cells.source import Source
from audit.tables.table import Wanted
from audit.tables.text.blocks import COMPRESSIONS, TextFile
from audit.tables.text.delimited import Delimited
lazy from audit.tables.formats.columnar import Arrow, Parquet
lazy from audit.tables.formats.frames import PandasFrame, open_statistical
lazy from audit.tables.formats.workbook import open_sheet

_SIGNATURES = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x00-\x1f]",
    "Arrow": rb"ARROW1\0",
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "SPSS": rb"\$FL[23]",
    "PDF": rb"%PDF-",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
}


def checked_path(given: str) -> Path:
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", given):
        raise AuditError(f"{given} is a URL, and only local files are read. Download it and give its path.")
    path = Path(given)
    if not path.is_file():
        raise AuditError(f"Cannot read {given}: {'it is not a file' if path.exists() else 'there is no such file'}.")
    return path


def open_file(path: Path, wanted: Wanted, reading: Reading) -> Source:
    """Readers are imported when needed: most bring a library that is slow to load."""
    with path.open("rb") as file:
        start = file.read(64)
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)), None)
    if kind is None:
        compression = next((name for magic, name in COMPRESSIONS.items() if start.startswith(magic)), None)
        return Delimited(TextFile(path, compression, reading.encoding), wanted, reading)
    if kind == "workbook":
        return open_sheet(path, wanted, reading)
    if kind in ("Parquet", "Arrow"):
        if kind == "Parquet":
            return Parquet(path, reading)
        return Arrow(path.name, pa.ipc.open_file(pa.OSFile(bytes(path))).read_all(), reading)
    if kind.startswith(("Stata", "SAS")):
        return open_statistical(path, kind, reading)
    raise AuditError(f"{path.name} holds {kind}, which cannot be read. Save the table as CSV, Excel or Parquet.")


def open_frame(frame: object, reading: Reading) -> Source:
    name = "the data frame"
    if "pandas" in sys.modules and isinstance(frame, sys.modules["pandas"].DataFrame):
        return PandasFrame(name, frame, reading)
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        return Arrow(name, pa.table(frame), reading)
    raise AuditError(f"The data must be a file's path, or a pandas or polars DataFrame, not {type(frame).__name__}.")
