"""Running a list of checks, and tracing each symptom to its cause."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from audit.checks.framework.assessment import Assessment
from audit.checks.framework.check import Check, Judgement, Thresholds
from audit.common import prose
from audit.common.errors import AuditError, is_out_of_memory
from audit.records.findings import WORST_FIRST, Finding, Fix


@dataclass(frozen=True)
class Cause:
    check: str
    proof: str  # the change under which the symptom is gone; empty where the cause voids it outright


def run_checks[Seen](
    checks: Sequence[Check[Seen, Any]], seen: Seen, spec: str | None, rows: int, overrides: Mapping[str, Thresholds]
) -> list[Finding]:
    assessed = {
        check.name: _assess(check, seen, {**check.thresholds, **overrides.get(check.name, {})}) for check in checks
    }
    faults = {name: each for name, each in assessed.items() if each.finds_fault}
    causes: dict[str, Cause] = {}
    crashes: dict[str, Judgement] = {}
    for name, symptom in sorted(faults.items(), key=lambda entry: entry[1].check.first_suspect):
        with _noting_a_crash(name, crashes):
            if cause := _cause_of(symptom, {root: each for root, each in faults.items() if root not in causes}):
                # What followed from this symptom follows from its cause.
                causes |= {other: Cause(cause.check, "") for other in causes if causes[other].check == name}
                causes[name] = cause
    for name, cause in causes.items():
        if cause.check == faults[name].judgement.symptom_of:
            assessed[cause.check] = faults[cause.check] = _as_grave_as(faults[cause.check], faults[name])
    findings = {}
    for name, each in assessed.items():
        with _noting_a_crash(name, crashes):
            findings[name] = (
                _symptom(each, spec, causes[name], faults) if name in causes else _own(each, spec, rows, faults)
            )
    return [
        _finding(name, spec, crashes[name]) if name in crashes else _with_fault(findings[name], each.check.fault)
        for name, each in assessed.items()
    ]


def _as_grave_as[Seen](cause: Assessment[Seen], symptom: Assessment[Seen]) -> Assessment[Seen]:
    """Where both measure the same harm, naming its cause must not soften the verdict."""
    status = min(cause.judgement.status, symptom.judgement.status, key=WORST_FIRST.index)
    if status == cause.judgement.status:
        return cause
    consequence = f"{cause.judgement.consequence} That is enough to fail {symptom.check.name}."
    return replace(cause, judgement=replace(cause.judgement, status=status, consequence=consequence))


def _with_fault(finding: Finding, fault: str) -> Finding:
    return finding.model_copy(update={"fault": fault}) if finding.is_alarm else finding


@contextmanager
def _noting_a_crash(name: str, crashes: dict[str, Judgement]) -> Iterator[None]:
    """One defect must not cost the rest of the report."""
    try:
        yield
    except Exception as error:
        if isinstance(error, AuditError) or is_out_of_memory(error):
            raise
        consequence = f"The check crashed ({type(error).__name__}: {error}), so nothing is known of it."
        crashes[name] = Judgement("error", consequence, "This is a defect in audit; please report it.")


def _assess[Seen](check: Check[Seen, Any], seen: Seen, thresholds: Thresholds) -> Assessment[Seen]:
    crashes: dict[str, Judgement] = {}
    with _noting_a_crash(check.name, crashes):
        return Assessment.of(check, seen, thresholds)
    return Assessment(check, seen, thresholds, crashes[check.name])


def _cause_of[Seen](symptom: Assessment[Seen], roots: Mapping[str, Assessment[Seen]]) -> Cause | None:
    if symptom.judgement.symptom_of in roots:
        return Cause(symptom.judgement.symptom_of, "")
    for name, root in roots.items():
        if symptom.check.name in (*root.judgement.explains, *(() if symptom.judgement.is_root else root.check.voids)):
            return Cause(name, "")
    if symptom.judgement.is_root:
        return None
    for name in symptom.check.may_follow:
        remedy = roots[name].without_its_fault if name in roots else None
        if remedy and symptom.cleared_by(remedy, leniently=True):
            return Cause(name, remedy.condition)
    return None


def _symptom[Seen](
    own: Assessment[Seen], spec: str | None, cause: Cause, faults: Mapping[str, Assessment[Seen]]
) -> Finding:
    """It is no graver than its cause, and has no remedy of its own."""
    root = faults[cause.check].judgement
    proof = f": it disappears {cause.proof}" if cause.proof else ""
    action = f"This follows from the {cause.check} finding ({root.cause}){proof}."
    status = max(own.judgement.status, root.status, key=WORST_FIRST.index)
    return _finding(own.check.name, spec, replace(own.judgement, status=status, action=action), follows=cause.check)


def _own[Seen](own: Assessment[Seen], spec: str | None, rows: int, faults: Mapping[str, Assessment[Seen]]) -> Finding:
    judgement = own.judgement
    if judgement.status == "pass" and rows < own.check.powered_from:
        caveat = f" With {prose.count(rows, 'row')}, a material fault could go unseen."
        judgement = replace(judgement, status="inconclusive", consequence=judgement.consequence + caveat)
    if not own.finds_fault:
        return _finding(own.check.name, spec, judgement)
    sentences = [judgement.action, own.check.no_fix]
    if own.fix:
        remedy, clears = own.fix
        sentences[1] = f"{remedy.advice}, {'and clears this finding' if clears else 'but this finding would stand'}."
    suspects = [faults[name] for name in own.check.may_follow if name in faults]
    if untried := [each for each in suspects if not (each.check.fixes or each.check.isolate) and each.judgement.cause]:
        root = untried[0]
        sentences.append(f"It may stem from the {root.check.name} finding ({root.judgement.cause}), so fix that first.")
    judgement = replace(judgement, action=" ".join(filter(None, sentences)))
    return _finding(own.check.name, spec, judgement, fix=own.fix[0].fix if own.fix else None)


def _finding(
    check: str, spec: str | None, judgement: Judgement, follows: str | None = None, fix: Fix | None = None
) -> Finding:
    details = judgement.row_details or (f"See {prose.listing(judgement.rows, 4)}." if judgement.rows else "")
    sentences = (judgement.consequence, details, judgement.action, f"Try: {fix.option}" if fix else "")
    return Finding(
        check=check,
        spec=spec,
        status=judgement.status,
        value=judgement.value,
        message=" ".join(filter(None, sentences)),
        follows=follows,
        fix=fix,
        consequence=judgement.consequence,
        action=judgement.action,
        rows=list(judgement.rows),
        row_details=details,
        numbers=dict(judgement.numbers),
        evidence=judgement.evidence,
        figures=list(judgement.figures),
    )
