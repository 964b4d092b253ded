"""`audit.batch`."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from audit.common import prose
from audit.common.clock import timestamp
from audit.common.errors import AuditError
from audit.common.files import write_whole
from audit.plan.loading import checked
from audit.portfolio.job import JobOutcome, broken, run_job
from audit.portfolio.listing import Delivery, Job, read_portfolio
from audit.records.findings import WORST_FIRST
from audit.report import destination
lazy from audit.report.writers.templating import environment

_MOST_WORKERS = 4
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Batch:
    jobs: list[JobOutcome]  # in the portfolio's order
    index: Path

    @property
    def exit_code(self) -> int:
        return max(job.exit_code for job in self.jobs)


def batch(
    portfolio: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    formats: str | Sequence[str] | None = None,
    fail_on: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Batch:
    """Run a portfolio's jobs in local processes, or on the Dask cluster at `scheduler`, and write index.html."""
    formats = formats.replace(" ", "").split(",") if isinstance(formats, str) else formats
    listed = read_portfolio(Path(portfolio), checked(Delivery, {"format": formats, "fail_on": fail_on}, "The options"))
    if workers is not None and workers < 1:
        raise AuditError(f"--workers cannot be {workers}. Give 1 or more.")
    chosen = out or listed.out
    destination.check_writable(Path(chosen or destination.REPORTS))
    with _executor(scheduler, workers) as executor:
        root = Path(chosen) if chosen else destination.new_folder(Path(portfolio).stem)
        futures = [executor.submit(run_job, job, root.absolute()) for job in listed.job]
        jobs = [_outcome(job, future) for job, future in zip(listed.job, futures, strict=True)]
    write_whole(root / "index.html", _index(listed.title, jobs).encode())
    return Batch(jobs, root / "index.html")


@contextmanager
def _executor(scheduler: str | None, workers: int | None) -> Iterator[Executor]:
    if not scheduler:
        pool = ThreadPoolExecutor(workers or min(os.cpu_count() or 1, _MOST_WORKERS))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise AuditError("--scheduler needs Dask. Install it with: pip install 'regression-audit[dask]'") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise AuditError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]


def _outcome(job: Job, future: Future[JobOutcome]) -> JobOutcome:
    try:
        return future.result()
    except Exception as error:  # a lost worker must not cost the other jobs their index
        return broken(job, 3, f"It was lost ({type(error).__name__}: {error}).")


def _index(title: str, jobs: Sequence[JobOutcome]) -> str:
    ranked = sorted(jobs, key=lambda job: WORST_FIRST.index(job.status))
    tally = prose.listing(f"{count} {status}" for status, count in Counter(job.status for job in ranked).items())
    summary = f"{prose.count(len(jobs), 'job')}: {tally}."
    return (
        environment()
        .get_template("index.html.j2")
        .render(title=title, summary=summary, jobs=ranked, created=timestamp())
    )
