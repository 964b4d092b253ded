"""Running jobs on this machine, or on a Dask cluster."""

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from threading import Event
from typing import Any

lazy import distributed

from audit.common.errors import AuditError
from audit.portfolio.job import JobOutcome, broken, run_job, withdraw
from audit.portfolio.listing import Job

_MOST_WORKERS = 4
_CONNECT_SECONDS = 10
WAIT_FOR_A_WORKER_SECONDS = 30


def run_here(jobs: Sequence[Job], root: Path, workers: int | None) -> list[JobOutcome]:
    ended = Event()
    pool = ThreadPoolExecutor(workers or min(os.process_cpu_count() or 1, _MOST_WORKERS))
    try:
        futures = [pool.submit(run_job, job, root, lambda: not ended.is_set()) for job in jobs]
        return [_outcome(job, root, future) for job, future in zip(jobs, futures, strict=True)]
    finally:
        ended.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    if not find_spec("distributed"):
        raise AuditError("--scheduler needs Dask. Install it with: pip install '.[dask]'")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise AuditError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client


def run_on_cluster(jobs: Sequence[Job], root: Path, client: Any) -> list[JobOutcome]:
    futures = [client.submit(_run_on_worker, job, root, pure=False) for job in jobs]
    last_seen = time.monotonic()
    while not all(future.done() for future in futures) and time.monotonic() - last_seen < WAIT_FOR_A_WORKER_SECONDS:
        time.sleep(0.2)
        with suppress(OSError):
            if client.nthreads():
                last_seen = time.monotonic()
    return [
        _outcome(job, root, future)
        if future.done()
        else withdraw(job, root, broken(job, 2, "The Dask cluster has no worker to run it."))
        for job, future in zip(jobs, futures, strict=True)
    ]


def _run_on_worker(job: Job, root: Path) -> JobOutcome:
    """Dask cannot stop a running task, and only marks it cancelled when its client has gone."""
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return run_job(job, root, lambda: task.state != "cancelled" and worker.status.name not in ("closing", "closed"))


def _outcome(job: Job, root: Path, future: Any) -> JobOutcome:
    try:
        outcome: JobOutcome = future.result()
    except Exception as error:  # a lost worker must not cost the other jobs their index
        outcome = broken(job, 3, f"It was lost ({type(error).__name__}: {error}).")
    return outcome if outcome.files else withdraw(job, root, outcome)
