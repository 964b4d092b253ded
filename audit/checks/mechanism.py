"""What a check is, and how a list of them is run."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

from audit import prose
from audit.errors import AuditError, did_you_mean
from audit.records.figures import Figure
from audit.records.findings import Evidence, Finding, Heading, Override, Status

Thresholds = Mapping[str, float]
Seen = TypeVar("Seen")
Measurement = TypeVar("Measurement")

ALARMS = ("warn", "fail")


@dataclass(frozen=True)
class Judgement:
    status: Status
    consequence: str
    action: str = ""
    value: float = math.nan  # larger is worse, so that a waiver's ceiling means the same everywhere
    numbers: Mapping[str, float] = field(default_factory=dict)
    evidence: Evidence | None = None
    figures: Sequence[Figure] = ()
    cause: str = ""  # a phrase for what was found, for the findings that may follow from it
    cured_by: Mapping[str, bool] = field(default_factory=dict)  # for checks in `may_follow`, where it was tried
    row_details: str = ""  # the part of the consequence that names or quotes rows


@dataclass(frozen=True)
class Skip:
    """Why nothing was measured."""

    reason: str
    status: Literal["not_applicable", "inconclusive"] = "not_applicable"


@dataclass(frozen=True)
class Check(Generic[Seen, Measurement]):
    """`measure` sees the data and no thresholds; `judge` sees numbers and thresholds, and no data."""

    name: str
    question: str
    rule: str  # may name thresholds in braces
    remedy: str
    value: str  # what a finding's value is
    measure: Callable[[Seen], Measurement | Skip]
    judge: Callable[[Measurement, Thresholds], Judgement]
    thresholds: Thresholds = field(default_factory=dict)
    disqualifies: bool = False  # a candidate that fails it cannot be recommended
    may_follow: tuple[str, ...] = ()  # checks whose faults would set this one off too
    powered_from: int = 0  # with fewer rows, a quiet result is inconclusive


AnyCheck = Check[Any, Any]


def grade(value: float, thresholds: Thresholds, below: Status = "info") -> Status:
    """By the thresholds named `warn` and `fail`."""
    if value >= thresholds.get("fail", math.inf):
        return "fail"
    return "warn" if value >= thresholds["warn"] else below


def table(title: str, headings: Mapping[str, Any], rows: Sequence[Sequence[str | float | None]]) -> Evidence:
    """`headings` maps each label to its kind. Long tables keep their first rows."""
    columns = [Heading(label=label, kind=kind) for label, kind in headings.items()]
    return Evidence(title=title, headings=columns, rows=[list(row) for row in rows[:12]])


def run_checks(
    checks: Sequence[Check[Seen, Any]], seen: Seen, spec: str | None, rows: int, overrides: Mapping[str, Thresholds]
) -> list[Finding]:
    judgements = {check.name: _run(check, seen, rows, overrides.get(check.name, {})) for check in checks}
    findings = []
    for check in checks:
        judgement = judgements[check.name]
        action = _action(judgement, {name: judgements[name] for name in check.may_follow if name in judgements})
        findings.append(
            Finding(
                check=check.name,
                spec=spec,
                status=judgement.status,
                value=judgement.value,
                message=f"{judgement.consequence} {action}".strip(),
                consequence=judgement.consequence,
                action=action.strip(),
                row_details=judgement.row_details,
                numbers=dict(judgement.numbers),
                evidence=judgement.evidence,
                figures=list(judgement.figures),
            )
        )
    return findings


def _action(judgement: Judgement, possible_roots: Mapping[str, Judgement]) -> str:
    """The remedy, with the finding that this one follows from. A root that was tried and ruled out is not named."""
    if judgement.status not in ALARMS:
        return judgement.action
    roots = {name: f"the {name} finding ({r.cause})" for name, r in possible_roots.items() if r.status in ALARMS}
    if proven := [words for name, words in roots.items() if judgement.cured_by.get(name)]:
        remedy = judgement.action[:1].lower() + judgement.action[1:]
        return f"It has the same cause as {proven[0]}, so mend that first. Failing that, {remedy}"
    untried = [words for name, words in roots.items() if name not in judgement.cured_by]
    return f"{judgement.action} It may stem from {untried[0]}, so mend that first." if untried else judgement.action


def _run(check: Check[Seen, Any], seen: Seen, rows: int, overrides: Thresholds) -> Judgement:
    try:
        measured = check.measure(seen)
        if isinstance(measured, Skip):
            return Judgement(measured.status, measured.reason)
        judgement = check.judge(measured, {**check.thresholds, **overrides})
    except AuditError:
        raise
    except Exception as error:  # one defect must not cost the rest of the report
        return Judgement(
            "error",
            f"The check crashed ({type(error).__name__}: {error}), so nothing is known of it.",
            "This is a defect in audit; please report it.",
        )
    if judgement.status == "pass" and rows < check.powered_from:
        caveat = f" With {prose.count(rows, 'row')}, a material fault could go unseen."
        return replace(judgement, status="inconclusive", consequence=judgement.consequence + caveat)
    return judgement


def find_check(name: str, checks: Sequence[AnyCheck]) -> AnyCheck:
    by_name = {check.name: check for check in checks}
    if name not in by_name:
        raise AuditError(f"There is no check '{name}'.{did_you_mean(name, by_name)} `audit explain` lists them.")
    return by_name[name]


def overrides_of(thresholds: Mapping[str, Thresholds], checks: Sequence[AnyCheck]) -> list[Override]:
    """The plan's thresholds beside their defaults; an unknown one is an error."""
    overrides = []
    for name, values in thresholds.items():
        defaults = find_check(name, checks).thresholds
        for key, value in values.items():
            if key not in defaults:
                known = f"It has {prose.listing(defaults, 9)}." if defaults else "It has none."
                raise AuditError(f"The check {name} has no threshold '{key}'.{did_you_mean(key, defaults)} {known}")
            overrides.append(Override(check=name, threshold=key, default=defaults[key], value=value))
    return overrides
