"""The Python interface."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from audit.checks.framework.thresholds import find_check, overrides_of
from audit.common.files import file_sha256
from audit.models.estimator import Estimator
from audit.numerics.blas import one_blas_thread
from audit.pipeline.prediction import predict
from audit.pipeline.stages import Progress, audit_study
from audit.pipeline.statsmodels_fit import to_statsmodels
from audit.plan.fitted_objects import translate_all, under_their_settings
from audit.plan.loading import make_plan
from audit.records.findings import Override
from audit.records.plan import Plan
from audit.records.report import Audit
from audit.report.result import ReportResult
from audit.study.models import Study, prepare
lazy from audit.pipeline.catalogue import CHECKS


@dataclass(frozen=True, eq=False, repr=False)
class Result(ReportResult[Audit]):
    study: Study = field(kw_only=True)

    @property
    def recommended(self) -> str | None:
        return self.report.recommended

    def to_statsmodels(self, name: str | None = None) -> Any:
        """A specification (default: the proposed one) fitted by statsmodels, on the audit's rows and design."""
        return to_statsmodels(self.study, self.report, name or self.report.proposed)

    def predict(self, data: object, name: str | None = None) -> Any:
        """A DataFrame of `predicted`, `low` and `high`, by a specification (default: the proposed one)."""
        return predict(self.study, self.report, name or self.report.proposed, data)


def run(
    data: object,
    specifications: Any = (),
    *,
    plan: str | os.PathLike[str] | None = None,
    response: str | None = None,
    **options: Any,
) -> Result:
    """Audit competing specifications of a file, or of a pandas or polars frame.

    `specifications` is a plan's path, or one candidate, a list of them, or a mapping of names to them. A candidate
    is a formula, a `[[spec]]` dictionary, a fitted statsmodels result, or a fitted scikit-learn estimator, whose
    `response` must be named. `options` are the plan's keys, and `test` may also be a frame. Nothing is written until
    `Result.write`. Bad input raises `AuditError`.
    """
    if isinstance(specifications, os.PathLike) or (isinstance(specifications, str) and _is_path(specifications)):
        plan = specifications
        specifications = ()
    translated = translate_all(specifications, data, response)
    test = None if isinstance(options.get("test"), str | os.PathLike) else options.pop("test", None)
    path = None if plan is None else Path(plan)
    settings = under_their_settings(make_plan(path, [each.spec for each in translated], options), translated)
    estimators = [each.estimator for each in translated if each.estimator]
    result = run_plan(data, settings, command="audit.run() in Python", plan_path=path, test=test, estimators=estimators)
    return replace(result, planned_out=options.get("out") is None)


def _is_path(text: str) -> bool:
    return text.lower().endswith(".toml") or ("~" not in text and Path(text[:255]).is_file())


def _overrides(plan: Plan) -> list[Override]:
    """A plan may also name the monitoring checks, which an audit otherwise need not load."""

    for name in (*(each.check for each in plan.waiver), *(each.check for each in plan.comment)):
        find_check(name, CHECKS)
    return overrides_of(plan.thresholds, CHECKS)


def run_plan(
    data: object,
    plan: Plan,
    *,
    command: str,
    plan_path: Path | None = None,
    test: object | None = None,
    estimators: Sequence[Estimator] = (),
    progress: Progress = lambda _: None,
    today: date | None = None,
    weights_may_be_counts: bool = True,
) -> Result:
    overrides = _overrides(plan) if plan.thresholds or plan.waiver or plan.comment else []
    files = {} if plan_path is None else {str(plan_path): file_sha256(plan_path)}
    with one_blas_thread():
        progress("Reading the data")
        study = prepare(data, plan, estimators, weights_may_be_counts=weights_may_be_counts)
        test = plan.test if test is None else test
        report = audit_study(
            study, test=test, overrides=overrides, command=command, files=files, progress=progress, today=today
        )
    return Result(report, plan, study=study)
