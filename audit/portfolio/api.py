"""`audit.batch`."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from audit.common import prose
from audit.common.clock import timestamp
from audit.common.cluster import connected
from audit.common.errors import AuditError
from audit.plan.loading import checked
from audit.portfolio.job import JobOutcome
from audit.portfolio.listing import Delivery, read_portfolio
from audit.portfolio.running import run_here, run_on_cluster
from audit.records.findings import WORST_FIRST
from audit.records.plan import formats_in
from audit.report import destination
from audit.report.destination import INDEX, Claim
from audit.report.ownership import Origin, marked
lazy from audit.report.writers.templating import environment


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
    formats = formats_in(formats) if isinstance(formats, str) else formats
    listed = read_portfolio(Path(portfolio), checked(Delivery, {"format": formats, "fail_on": fail_on}, "The options"))
    if workers is not None and workers < 1:
        raise AuditError(f"--workers cannot be {workers}. Give 1 or more.")
    chosen = out or listed.out
    destination.check_writable(Path(chosen or destination.REPORTS))
    claim = Claim([INDEX], "batch")
    with connected(scheduler) if scheduler else nullcontext() as client:
        root = Path(chosen) if chosen else destination.new_folder(Path(portfolio).stem)
        destination.replace_report(root, {}, claim)  # a batch that is stopped must not leave the last one's index
        here = root.absolute()
        jobs = run_on_cluster(listed.job, here, client) if client else run_here(listed.job, here, workers)
    index = marked(INDEX, _index(listed.title, jobs).encode(), Origin("batch"))
    destination.replace_report(root, {INDEX: index}, claim)
    return Batch(jobs, root / INDEX)


def _index(title: str, jobs: Sequence[JobOutcome]) -> str:
    ranked = sorted(jobs, key=lambda job: WORST_FIRST.index(job.status))
    tally = prose.listing(f"{count} {status}" for status, count in Counter(job.status for job in ranked).items())
    summary = f"{prose.count(len(jobs), 'job')}: {tally}."
    return (
        environment()
        .get_template("index.html.j2")
        .render(title=title, summary=summary, jobs=ranked, created=timestamp())
    )
