"""Running jobs on this machine, or on a Dask cluster."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any

lazy import distributed

from audit.common.cluster import NO_WORKER, wait_for
from audit.portfolio.job import JobOutcome, broken, run_job, withdraw
from audit.portfolio.listing import Job

_MOST_WORKERS = 4


def run_here(jobs: Sequence[Job], root: Path, workers: int | None) -> list[JobOutcome]:
    ended = Event()
    pool = ThreadPoolExecutor(workers or min(os.process_cpu_count() or 1, _MOST_WORKERS))
    try:
        futures = [pool.submit(run_job, job, root, lambda: not ended.is_set()) for job in jobs]
        return [_outcome(job, root, future) for job, future in zip(jobs, futures, strict=True)]
    finally:
        ended.set()
        pool.shutdown(cancel_futures=True)


def run_on_cluster(jobs: Sequence[Job], root: Path, client: Any) -> list[JobOutcome]:
    futures = [client.submit(_run_on_worker, job, root, pure=False) for job in jobs]
    wait_for(futures, client)
    return [
        _outcome(job, root, future) if future.done() else withdraw(job, root, broken(job, 2, NO_WORKER))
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
