"""The directory that a report goes to."""

import os
import re
import shlex
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
lazy import fcntl

from audit.common.errors import AuditError
from audit.common.files import write_whole
from audit.records.plan import Format
lazy from audit.report.ownership import Origin, origin_of

REPORTS = Path("reports")
INDEX = "index.html"
_KINDS = {"audit": "an audit", "monitor": "a monitoring run", "baseline": "a sign-off", "batch": "a batch"}
# JSON comes first because it is replaced first: the others can be rebuilt from it.
FILE_NAMES: dict[Format, str] = {
    "json": "report.json",
    "html": "report.html",
    "pdf": "report.pdf",
    "md": "summary.md",
    "junit": "junit.xml",
    "xlsx": "report.xlsx",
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


@dataclass(frozen=True)
class Claim:
    """What a run is about to write in a folder."""

    names: Collection[str]
    kind: str
    only_plan: str | None = None  # if a plan file chose the folder, only reports with this plan's hash may be replaced
    source: Path | None = None  # the file that is being read, which is never touched

    def is_source(self, path: Path) -> bool:
        return self.source is not None and path.exists() and path.samefile(self.source)


def replaceable(folder: Path, claim: Claim) -> list[Path]:
    """The files of an earlier run. Refuses if the run would replace anything else, or mix two kinds of report."""
    names = [INDEX] if claim.kind == "batch" else FILE_NAMES.values()
    paths = (folder / name for name in names)
    try:
        origins = {path: origin_of(path) for path in paths if os.path.lexists(path) and not claim.is_source(path)}
    except OSError as error:
        raise _refusal(folder, error) from error
    for path, origin in origins.items():
        if origin is None and path.name in claim.names:
            raise AuditError(
                f"{path} was not written by audit, or has been changed since, so it is not replaced. "
                "Move it, or name another directory with --out."
            )
        if origin and origin.kind != claim.kind:
            raise AuditError(
                f"{path} is from {_KINDS.get(origin.kind)}, so it is not replaced. Name another directory with --out."
            )
    ours = {path: origin for path, origin in origins.items() if origin}
    plans = {origin.plan for origin in ours.values()} - {""}
    if claim.only_plan and ours and plans != {Origin.of(claim.kind, claim.only_plan).plan}:
        raise AuditError(
            f"The plan's `out` points to {folder}, which holds the report of another plan. "
            f"To replace that report, give --out {shlex.quote(str(folder))}."
        )
    return list(ours)


def replace_report(folder: Path, documents: Mapping[str, bytes], claim: Claim) -> None:
    """At every moment the folder holds whole files of one run only. With no documents, the earlier ones just go."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        new = [folder / name for name in documents if not claim.is_source(folder / name)]
        with TemporaryDirectory(prefix=".staging-", dir=folder) as staging:
            for path in new:
                write_whole(Path(staging, path.name), documents[path.name])
            with _locked(folder):
                # The first new file replaces its elder in one step, so the folder is never without a report.
                for path in set(replaceable(folder, claim)) - set(new[:1]):
                    path.unlink()
                for path in new:
                    Path(staging, path.name).replace(path)
    except OSError as error:
        raise _refusal(folder, error) from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """A second run waits its turn. The system frees the lock of a run that is killed."""
    with ExitStack() as held:
        if sys.platform != "win32":
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            with suppress(OSError):  # some network drives have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
