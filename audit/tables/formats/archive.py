"""The one table in a ZIP archive."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile, is_zipfile

from audit.common import prose
from audit.common.errors import AuditError

_MARKS_A_WORKBOOK = {"[Content_Types].xml", "mimetype"}
_NO_TABLE = re.compile(r"(?i)(^|/)(__MACOSX/|\.[^./]|readme|licen[cs]e)|(/|\.(pdf|md|docx?|html?|names|png|jpe?g))$")


def is_archive(path: Path) -> bool:
    """A workbook is a ZIP file too."""
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return not _MARKS_A_WORKBOOK.intersection(archive.namelist())


@contextmanager
def open_member(path: Path, chosen: str | None) -> Iterator[tuple[str, IO[bytes]]]:
    """The table's name and content. Among several, `chosen` names one."""
    try:
        with ZipFile(path) as archive:
            tables = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
            if not tables:
                raise AuditError(f"{path.name} is an archive with no table in it.")
            named = [name for name in tables if chosen in (name, PurePosixPath(name).name)] if tables[1:] else tables
            if len(named) != 1:
                listed = prose.listing((f"'{name}'" for name in tables), 12)
                raise AuditError(
                    f"{path.name} holds {len(tables)} files: {listed}. Name one with --sheet, or unpack it."
                )
            with archive.open(named[0]) as member:
                yield PurePosixPath(named[0]).name, member
    except (BadZipFile, RuntimeError, EOFError, zlib.error) as error:
        raise AuditError(f"Cannot read {path.name}: it is damaged or has a password. Unpack it first.") from error
