"""`audit.monitor`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit.common.errors import AuditError, did_you_mean
from audit.models.estimator import Estimator
from audit.monitoring.job import MonitorJob
from audit.monitoring.night import judge_night
from audit.numerics.blas import one_blas_thread
from audit.plan.fitted_objects import estimator_of
from audit.records.monitoring import Baseline, MonitorReport
from audit.report.result import ReportResult


@dataclass(frozen=True, eq=False, repr=False)
class MonitorResult(ReportResult[MonitorReport]):
    @property
    def likely_cause(self) -> str | None:
        return self.report.likely_cause


def monitor(
    data: object,
    baseline: str | os.PathLike[str],
    *,
    history: str | os.PathLike[str] | None = None,
    record: bool = True,
    retry: bool = False,
    models: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> MonitorResult:
    """Judge a refreshed file or frame against a baseline, and add the run to its history.

    `options` are those of `audit monitor`. With `out`, the report is written there, and only then is the run
    added; with `record=False` it never is. `models` are the fitted estimators that the audit was given, by name.
    Bad input raises `AuditError`.
    """
    job = MonitorJob.of(
        Path(baseline), None if history is None else Path(history), options, recorded=record, may_be_retry=retry
    )
    result = MonitorResult(
        judge(data, job, "audit.monitor() in Python", _estimators(job.baseline, models or {}), scheduler), job.plan
    )
    if job.plan.out:
        result.write()
    job.record(result.report)
    return result


def judge(
    data: object, job: MonitorJob, command: str, estimators: Sequence[Estimator] = (), scheduler: str | None = None
) -> MonitorReport:
    earlier = job.earlier()
    with one_blas_thread():
        return judge_night(
            data,
            job.baseline,
            job.plan,
            sha256=job.sha256,
            earlier=earlier,
            command=command,
            estimators=estimators,
            may_be_retry=job.may_be_retry,
            scheduler=scheduler,
        )


def _estimators(baseline: Baseline, models: Mapping[str, Any]) -> list[Estimator]:
    known = [spec.name for spec in baseline.plan.spec if spec.estimator]
    if unknown := sorted(models.keys() - set(known)):
        raise AuditError(f"The audit had no fitted estimator named '{unknown[0]}'.{did_you_mean(unknown[0], known)}")
    signed = (each for each in (baseline.model, *baseline.rivals) if each.name in models)
    return [estimator_of(each.name, models[each.name]).for_classes(each.encoding.classes) for each in signed]
