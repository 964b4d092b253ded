"""The Python interface."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from audit.checks.framework.thresholds import find_check, overrides_of
from audit.common.files import file_sha256
from audit.monitoring.reference import reference_of
from audit.pipeline.stages import Progress, audit_study
from audit.pipeline.statsmodels_fit import to_statsmodels
from audit.plan.loading import Specifications, make_plan
from audit.records.findings import Override
from audit.records.plan import Plan
from audit.records.report import Audit
from audit.report.result import Outcome
from audit.study.models import Study, prepare


@dataclass(frozen=True, eq=False, repr=False)
class Result(Outcome[Audit]):
    study: Study = field(kw_only=True)

    @property
    def recommended(self) -> str | None:
        return self.report.recommended

    def to_statsmodels(self, name: str | None = None) -> Any:
        """A specification (default: the proposed one) fitted by statsmodels, on the audit's rows and design."""
        return to_statsmodels(self.study, self.report, name or self.report.proposed)


def run(
    data: object,
    specifications: str | os.PathLike[str] | Specifications | Mapping[str, str] = (),
    *,
    plan: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Result:
    """Audit competing specifications of a file, or of a pandas or polars frame.

    `specifications` is a plan's path, a formula, a list of formulas or of `[[spec]]` dictionaries, or a mapping
    of names to formulas. `options` are the plan's keys, and `test` may also be a frame. Nothing is written until
    `Result.write`. Bad input raises `AuditError`.
    """
    listed: Specifications = ()
    if isinstance(specifications, os.PathLike) or (isinstance(specifications, str) and _is_path(specifications)):
        plan = specifications
    elif isinstance(specifications, Mapping):
        listed = [{"name": name, "formula": formula} for name, formula in specifications.items()]
    else:
        listed = [specifications] if isinstance(specifications, str) else specifications
    test = None if isinstance(options.get("test"), str | os.PathLike) else options.pop("test", None)
    path = None if plan is None else Path(plan)
    return run_plan(data, make_plan(path, listed, options), command="audit.run() in Python", plan_path=path, test=test)


def _is_path(text: str) -> bool:
    return text.lower().endswith(".toml") or ("~" not in text and Path(text[:255]).is_file())


def _overrides(plan: Plan) -> list[Override]:
    """A plan may also name the monitoring checks, which an audit otherwise need not load."""
    from audit.pipeline.catalogue import CHECKS

    for waiver in plan.waiver:
        find_check(waiver.check, CHECKS)
    return overrides_of(plan.thresholds, CHECKS)


def run_plan(
    data: object,
    plan: Plan,
    *,
    command: str,
    plan_path: Path | None = None,
    test: object | None = None,
    progress: Progress = lambda _: None,
    today: date | None = None,
    weights_may_be_counts: bool = True,
) -> Result:
    overrides = _overrides(plan) if plan.thresholds or plan.waiver else []
    files = {} if plan_path is None else {str(plan_path): file_sha256(plan_path)}
    # Our threads each take a block of rows; BLAS threads inside them would only contend.
    with threadpool_limits(1, "blas"):
        progress("Reading the data")
        study = prepare(data, plan, weights_may_be_counts=weights_may_be_counts)
        test = plan.test if test is None else test
        report = audit_study(
            study, test=test, overrides=overrides, command=command, files=files, progress=progress, today=today
        )
        report = report.model_copy(update={"reference": reference_of(study, report)})
    return Result(report, plan, study=study)
