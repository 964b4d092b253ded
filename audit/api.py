"""The Python interface."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Generic, TypeVar

from threadpoolctl import threadpool_limits

from audit.checks.battery import CHECKS
from audit.checks.mechanism import find_check, overrides_of
from audit.pipeline import Progress, audit_study
from audit.plans import Specifications, checked, make_plan
from audit.provenance import file_sha256
from audit.records.findings import Finding, Verdict
from audit.records.plan import Layout, Plan
from audit.records.report import Audit, Report
from audit.report.publisher import Publisher
from audit.study import Study, prepare

Kind = TypeVar("Kind", bound=Report)


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Generic[Kind]):
    """A finished report, and the ways to look at it."""

    report: Kind
    settings: Plan

    @property
    def verdict(self) -> Verdict:
        return self.report.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.report.findings

    def to_dict(self) -> dict[str, Any]:
        """What report.json holds."""
        return self.report.model_dump(mode="json")

    def write(
        self, out: str | os.PathLike[str] | None = None, formats: Sequence[str] | None = None, **layout: Any
    ) -> list[Path]:
        """Write the documents, and return their paths. `layout` takes detail, paper and templates."""
        checked(
            Layout, {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in layout.items()}, "The options"
        )
        options = {**self.settings.model_dump(exclude_unset=True), **layout, "spec": []}
        options |= {key: value for key, value in (("out", out), ("format", formats)) if value is not None}
        plan = make_plan(None, [spec.model_dump() for spec in self.settings.spec], options)
        with Publisher(plan) as publisher:
            return publisher.write(self.report)

    def _repr_html_(self) -> str:
        from audit.report.documents import notebook_html

        return notebook_html(self.report, self.settings)

    def __repr__(self) -> str:
        return f"<{self.report.title}: {self.verdict}. {self.report.reason}>"


@dataclass(frozen=True, eq=False, repr=False)
class Result(Outcome[Audit]):
    study: Study = field(kw_only=True)

    @property
    def recommended(self) -> str | None:
        return self.report.recommended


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


def run_plan(
    data: object,
    plan: Plan,
    *,
    command: str,
    plan_path: Path | None = None,
    test: object | None = None,
    progress: Progress = lambda _: None,
    today: date | None = None,
) -> Result:
    overrides = overrides_of(plan.thresholds, CHECKS)
    for waiver in plan.waiver:
        find_check(waiver.check, CHECKS)
    files = {} if plan_path is None else {str(plan_path): file_sha256(plan_path)}
    # Our threads each take a block of rows; BLAS threads inside them would only contend.
    with threadpool_limits(1, "blas"):
        progress("Reading the data")
        study = prepare(data, plan)
        test = plan.test if test is None else test
        report = audit_study(
            study, test=test, overrides=overrides, command=command, files=files, progress=progress, today=today
        )
    return Result(report, plan, study=study)
