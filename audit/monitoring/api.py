"""`audit.monitor`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from audit.monitoring.job import MonitorJob
from audit.monitoring.night import judge_night
from audit.records.monitoring import MonitorReport
from audit.report.result import Outcome


@dataclass(frozen=True, eq=False, repr=False)
class MonitorResult(Outcome[MonitorReport]):
    @property
    def likely_cause(self) -> str | None:
        return self.report.likely_cause


def monitor(
    data: object,
    baseline: str | os.PathLike[str],
    *,
    history: str | os.PathLike[str] | None = None,
    record: bool = True,
    **options: Any,
) -> MonitorResult:
    """Judge a refreshed file or frame against a baseline, and add the run to its history.

    `options` are those of `audit monitor`. With `out`, the report is written there, and only then is the run
    added; with `record=False` it never is. Bad input raises `AuditError`.
    """
    job = MonitorJob.of(Path(baseline), None if history is None else Path(history), options, recorded=record)
    result = MonitorResult(judge(data, job, "audit.monitor() in Python"), job.plan)
    if job.plan.out:
        result.write()
    job.record(result.report)
    return result


def judge(data: object, job: MonitorJob, command: str) -> MonitorReport:
    earlier = job.earlier()
    with threadpool_limits(1, "blas"):
        return judge_night(data, job.baseline, job.plan, sha256=job.sha256, earlier=earlier, command=command)
