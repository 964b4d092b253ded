"""Proving that a report follows from its data."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from audit.api import Result, run_plan
from audit.common import prose
from audit.common.clock import today
from audit.common.errors import AuditError
from audit.common.files import file_sha256
from audit.models.estimator import Estimator
from audit.pipeline.statsmodels_fit import Rowset, why_not_refitted
from audit.plan.fitted_objects import estimator_of
from audit.records.plan import Plan
from audit.records.provenance import TEST_FRAME, plan_sha256
from audit.records.report import Audit
from audit.signoff import earlier_release
from audit.signoff.crosscheck import REFITTED_CELLS, disagreements, types_compared
from audit.signoff.differences import NOISE, PRECISION, Tolerance, differences
from audit.signoff.inputs import find_again
from audit.signoff.saved import Saved, stored_audit


@dataclass(frozen=True)
class Verification:
    differences: list[str]
    notes: list[str]  # what was refitted, and what could not be confirmed
    # Only for a report of another release: what today's rules judge differently. It does not count against it.
    judged_differently: list[str] | None = None

    @property
    def verified(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.verified


def verify(
    report: Saved,
    data: object,
    *,
    files: str | os.PathLike[str] | None = None,
    test: object | None = None,
    models: Mapping[str, Any] | None = None,
) -> Verification:
    """Rerun a saved report.json or a `Result` on the data, compare everything, and refit with statsmodels.

    `files` is a folder that holds the test file and claimed tables, if they have moved. `test` is the test sample,
    where the audit was given a frame. `models` are the fitted estimators that it was given, by name.
    """
    stored = stored_audit(report)
    stated = stored.as_it_stands(Audit)
    faults = list(_provenance_faults(stated))
    near = [Path(given).parent for given in (data, report) if isinstance(given, str | os.PathLike)]
    if isinstance(report, Result):  # it still knows where its files are
        given = (report.settings.test, *(path for spec in report.settings.spec for path in spec.files.values()))
        near += [Path(path).parent for path in given if path]
    plan, moved = _relocated(stated, near if files is None else [Path(files), *near], has_test=test is not None)
    estimators = _estimators(stated, report, models or {})
    is_earlier = earlier_release.made_by_another_release(stated, stored)
    try:
        rerun = run_plan(
            data,
            earlier_release.as_it_was_read(plan, stated) if is_earlier else plan,
            command=stated.provenance.command,
            test=test,
            estimators=estimators,
            today=_day_of(stated),
            weights_may_be_counts=not is_earlier or bool(stated.data.frequency),
        )
    except AuditError as error:
        if isinstance(data, str | os.PathLike):
            faults += _other_input("The data", stated.data.sha256, file_sha256(Path(data)))
        if not faults:
            raise
        return Verification([*faults, f"The audit cannot be rerun: {error}"], [])

    found = rerun.report
    tolerance = _tolerance(rerun.report)
    faults += _other_input("The data", stated.data.sha256, found.data.sha256)
    for recorded, now in moved.items():
        rerun_hash = file_sha256(Path(now)) if now else found.provenance.files.get(TEST_FRAME)
        faults += _other_input(recorded, stated.provenance.files.get(recorded), rerun_hash)
    rejudged = None
    if is_earlier:
        faults += differences(*earlier_release.facts(stated, found), tolerance)
        faults += earlier_release.contradictions(stated, _day_of(stated))
        rejudged = list(earlier_release.judged_differently(stated, found, tolerance))
    else:
        faults += differences(_compared(stated), _compared(found), tolerance)
    mismatches, notes = _refitted(stated, rerun, tolerance)
    seal = ["The report does not match its seal, so it has been edited."] if stored.is_edited else []
    return Verification([*faults, *mismatches, *seal], [*notes, *_caveats(stated, found)], rejudged)


def _estimators(stated: Audit, report: Saved, models: Mapping[str, Any]) -> list[Estimator]:
    fitted = {each.name: each.fitted for each in report.study.estimators} if isinstance(report, Result) else {}
    fitted |= models
    needed = [spec for spec in stated.plan.spec if spec.estimator]
    if lacking := [spec.name for spec in needed if spec.name not in fitted]:
        raise AuditError(
            f"{prose.listing(lacking)} came from a fitted Python object, which no report holds. Verify it in Python, "
            f'with audit.verify(report, data, models={{"{lacking[0]}": fitted}}).'
        )
    return [estimator_of(spec.name, fitted[spec.name]) for spec in needed]


def _compared(report: Audit) -> dict[str, Any]:
    """The data may be renamed or moved, and a rerun cannot confirm when or how a report was made."""
    return report.model_dump(
        mode="json", exclude={"seal": True, "provenance": True, "plan": True, "data": {"name", "sha256"}}
    )


def _provenance_faults(stated: Audit) -> Iterator[str]:
    if plan_sha256(stated.plan) != stated.provenance.plan_sha256:
        yield "The plan in the report does not have the SHA-256 that its provenance records."
    if stated.plan.seed != stated.provenance.seed:
        yield f"provenance.seed: the report has {stated.provenance.seed}, its plan {stated.plan.seed}."


def _other_input(what: str, recorded: str | None, found: str | None) -> list[str]:
    if recorded == found:
        return []
    return [f"{what} is not what was audited: its SHA-256 is {found}, and the report records {recorded}."]


def _relocated(stated: Audit, near: Sequence[Path], *, has_test: bool) -> tuple[Plan, dict[str, str]]:
    """The plan with its files where they now are, and that place by each recorded name; none for a frame."""
    plan = stated.plan
    hashes = stated.provenance.files
    if TEST_FRAME in hashes and not plan.test and not has_test:
        raise AuditError("The audit had a data frame as its test sample. Pass it to audit.verify() as `test`.")
    paths = filter(
        None, (None if has_test else plan.test, *(path for spec in plan.spec for path in spec.files.values()))
    )
    moved = {path: str(find_again(path, hashes.get(path), near)) for path in paths}
    specs = tuple(spec.model_copy(update={key: moved[path] for key, path in spec.files.items()}) for spec in plan.spec)
    if has_test:
        moved[plan.test or TEST_FRAME] = ""
    return plan.model_copy(update={"spec": specs, "test": moved.get(plan.test or "") or None}), moved


def _day_of(stated: Audit) -> date:
    """The day on which the waivers were judged. SOURCE_DATE_EPOCH may have dated the report before it."""
    try:
        created = date.fromisoformat(stated.provenance.created[:10])
    except ValueError:
        raise AuditError(f"The report's time, '{stated.provenance.created}', is not a time.") from None
    expired = [waiver.expires for waiver in stated.waivers if waiver.state == "expired" and waiver.expires < today()]
    return min(today(), max([created, *(day + timedelta(days=1) for day in expired)]))


def _tolerance(found: Audit) -> Tolerance:
    """Rounding grows with the condition number. The errors of an exact fit are nothing but rounding."""
    condition = max(each.fit.condition_number or 1.0 for each in found.specifications)
    exact = [each.validation.baseline_rmse or 1.0 for each in found.specifications if each.fit.deviance == 0]
    return Tolerance(min(max(PRECISION, 1e-14 * condition), 1e-3), NOISE * max([1.0, *exact]))


def _refitted(stated: Audit, rerun: Result, tolerance: Tolerance) -> tuple[list[str], list[str]]:
    claims = {each.name: each for each in stated.specifications}
    mismatches: list[str] = []
    notes = []
    for fitted in rerun.report.specifications:
        too_large = fitted.fit.n * fitted.fit.rank > REFITTED_CELLS
        if why := why_not_refitted(fitted) or (too_large and f"its design has over {REFITTED_CELLS:,} cells"):
            notes.append(f"{fitted.name} was rerun, but not refitted with statsmodels: {why}.")
        elif fitted.name in claims:
            mismatches += disagreements(claims[fitted.name], Rowset.of(rerun.study, fitted), tolerance)
            compared = prose.listing(types_compared(fitted))
            notes.append(f"{fitted.name} was refitted with statsmodels, for its estimates and {compared} errors.")
    return mismatches, notes


def _caveats(stated: Audit, found: Audit) -> Iterator[str]:
    then = stated.provenance.versions
    now = found.provenance.versions
    if changed := [f"{name} {then[name]}, now {now[name]}" for name in now if then.get(name, now[name]) != now[name]]:
        yield f"The report was made with other versions: {'; '.join(changed)}."
    if stated.data.name != found.data.name:
        yield f"The report calls the data {stated.data.name}; here it is {found.data.name}."
    for waiver in stated.waivers:
        if waiver.state == "applied" and waiver.expires < today():
            yield f"The waiver of {waiver.check} held when the report was made, but expired on {waiver.expires}."
