"""One job, as a command in a process of its own, so that not even running out of memory stops the others."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile

from audit.common.errors import AuditError
from audit.plan.loading import make_plan
from audit.portfolio.listing import Job
from audit.records.plan import DEFAULT_FORMATS, Format
from audit.records.stored import Stored
from audit.report.destination import FILE_NAMES, Claim, replace_report

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class JobOutcome:
    name: str
    kind: str  # "audit" or "monitor"
    exit_code: int
    status: str  # the verdict, or "error"
    reason: str
    cause: str | None = None
    files: tuple[str, ...] = ()  # from the index's folder


def broken(job: Job, exit_code: int, reason: str) -> JobOutcome:
    return JobOutcome(job.name, "audit" if job.plan else "monitor", exit_code, "error", reason)


def run_job(job: Job, root: Path, is_wanted: Callable[[], bool]) -> JobOutcome:
    """The job is stopped as soon as it is no longer wanted."""
    folder = root / job.folder
    saved = folder / FILE_NAMES["json"]
    try:
        formats = _formats(job)
        earlier = _identity(saved)
        code, said = _run(_command(job, folder, formats), is_wanted)
        if code == 2:
            outcome = broken(job, 2, said[-1].removeprefix("Error: ") if said else "It could not be done.")
            # For want of Pango, the other formats are still written.
            written = [FILE_NAMES[kind] for kind in formats if _identity(saved) != earlier]
            return replace(
                outcome, files=tuple(f"{job.folder}/{name}" for name in written if (folder / name).is_file())
            )
        if code not in (0, 1, 3) or _identity(saved) == earlier:
            return broken(job, 3, " ".join([f"It stopped with code {code}.", *said[-2:]]))
        report = Stored.read(saved, "a report").content
    except AuditError as error:
        return broken(job, 2, str(error))
    files = tuple(f"{job.folder}/{FILE_NAMES[kind]}" for kind in formats)
    status = "error" if code == 3 else report["verdict"]
    return JobOutcome(job.name, report["kind"], code, status, report["reason"], report.get("likely_cause"), files)


def withdraw(job: Job, root: Path, outcome: JobOutcome) -> JobOutcome:
    """For a job that wrote nothing: an earlier night's report must not pass for this one's."""
    if (root / job.folder).is_dir():
        with suppress(AuditError):  # what is not its own stays
            replace_report(root / job.folder, {}, Claim((), outcome.kind))
    return outcome


def _run(command: list[str], is_wanted: Callable[[], bool]) -> tuple[int, list[str]]:
    """Its exit code and its lines of errors. It ends by itself once this process's end of its input is closed."""
    with TemporaryFile("w+", errors="replace") as errors:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors) as process:
            while process.poll() is None and is_wanted():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        errors.seek(0)
        return process.returncode, errors.read().strip().splitlines()


def _formats(job: Job) -> list[Format]:
    """The index is made from each job's JSON."""
    asked = job.format or (make_plan(Path(job.plan), (), {}).format if job.plan else DEFAULT_FORMATS)
    return list(dict.fromkeys((*asked, "json")))


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None


def _command(job: Job, folder: Path, formats: list[Format]) -> list[str]:
    words = ["run", job.data, job.plan] if job.plan else ["monitor", job.data, str(job.baseline), "--retry"]
    options = {"out": folder, "format": ",".join(formats), "fail-on": job.fail_on, "history": job.history}
    # -P keeps a folder named audit in the working directory from standing in for the package.
    return [
        sys.executable,
        "-P",
        "-m",
        "audit.cli.supervised",
        *words,
        "--in-batch",
        *(f"--{key}={value}" for key, value in options.items() if value),
    ]
