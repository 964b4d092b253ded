"""The directory that a report goes to."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from audit.common.errors import AuditError
from audit.common.files import write_whole
from audit.records.plan import Format

REPORTS = Path("reports")
# JSON comes first because it is replaced first: the others can be rebuilt from it.
FILE_NAMES: dict[Format, str] = {
    "json": "report.json",
    "html": "report.html",
    "pdf": "report.pdf",
    "md": "summary.md",
    "junit": "junit.xml",
}


def _refusal(folder: Path, error: OSError) -> AuditError:
    return AuditError(f"Cannot write to {folder}: {error.strerror}. Name another directory with --out.")


def check_writable(folder: Path) -> None:
    """Leaves nothing behind, so that an audit that is refused later makes no directory."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        TemporaryFile(dir=nearest).close()
        blocked = [name for name in FILE_NAMES.values() if (folder / name).is_dir()]
    except OSError as error:
        raise _refusal(folder, error) from error
    if blocked:
        raise AuditError(f"Cannot write {folder / blocked[0]}: it is a directory. Move it, or name another --out.")


def new_folder(name: str) -> Path:
    safe = re.sub(r"\W+", "-", name)[:50].strip("-") or "audit"
    stem = f"{safe}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    attempts = count(2)
    folder = REPORTS / stem
    while True:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            folder = REPORTS / f"{stem}-{next(attempts)}"
        except OSError as error:
            raise _refusal(folder, error) from error
        else:
            return folder


def replace_report(folder: Path, documents: Mapping[Format, bytes], keep: Path | None = None) -> list[Path]:
    """At every moment the folder holds whole files of one run only. The file `keep` is never touched."""
    paths = {kind: folder / name for kind, name in FILE_NAMES.items()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ours = {kind: path for kind, path in paths.items() if not (keep and path.exists() and path.samefile(keep))}
        new = {path: documents[kind] for kind, path in ours.items() if kind in documents}
        with TemporaryDirectory(prefix=".staging-", dir=folder) as staging:
            for path, content in new.items():
                write_whole(Path(staging, path.name), content)
            # The first new file replaces its elder in one step, so the folder is never without a report.
            for path in set(ours.values()) - set(list(new)[:1]):
                path.unlink(missing_ok=True)
            for path in new:
                Path(staging, path.name).replace(path)
    except OSError as error:
        raise _refusal(folder, error) from error
    return [paths[kind] for kind in documents]
