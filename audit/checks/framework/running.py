"""Running a list of checks, and turning their judgements into findings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from audit.checks.framework.check import Check, Judgement, Seen, Skip, Thresholds
from audit.common import prose
from audit.common.errors import AuditError
from audit.records.findings import ALARMS, Finding


def run_checks(
    checks: Sequence[Check[Seen, Any]], seen: Seen, spec: str | None, rows: int, overrides: Mapping[str, Thresholds]
) -> list[Finding]:
    judgements = {check.name: _run(check, seen, rows, overrides.get(check.name, {})) for check in checks}
    findings = []
    for check in checks:
        judgement = judgements[check.name]
        action = _action(judgement, {name: judgements[name] for name in check.may_follow if name in judgements})
        details = judgement.row_details or (f"See {prose.listing(judgement.rows, 4)}." if judgement.rows else "")
        findings.append(
            Finding(
                check=check.name,
                spec=spec,
                status=judgement.status,
                value=judgement.value,
                message=" ".join(filter(None, (judgement.consequence, details, action.strip()))),
                consequence=judgement.consequence,
                action=action.strip(),
                rows=list(judgement.rows),
                row_details=details,
                numbers=dict(judgement.numbers),
                evidence=judgement.evidence,
                figures=list(judgement.figures),
            )
        )
    return findings


def _action(judgement: Judgement, possible_roots: Mapping[str, Judgement]) -> str:
    """The remedy, with the finding that this one follows from. A root that was tried and ruled out is not named."""
    if judgement.status not in ALARMS or judgement.status == "error":
        return judgement.action
    roots = {
        name: f"the {name} finding ({r.cause})" for name, r in possible_roots.items() if r.status in ALARMS and r.cause
    }
    if proven := [words for name, words in roots.items() if judgement.cured_by.get(name)]:
        remedy = judgement.action[:1].lower() + judgement.action[1:]
        return f"It has the same cause as {proven[0]}, so mend that first. Failing that, {remedy}"
    untried = [words for name, words in roots.items() if name not in judgement.cured_by]
    return f"{judgement.action} It may stem from {untried[0]}, so mend that first." if untried else judgement.action


def _run(check: Check[Seen, Any], seen: Seen, rows: int, overrides: Thresholds) -> Judgement:
    try:
        unmet = next(filter(None, (need(seen) for need in check.needs)), None)
        measured = unmet or check.measure(seen)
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
    if _rests_on_nothing(judgement):
        return Judgement("inconclusive", "Its statistic is undefined on these rows.", numbers=judgement.numbers)
    if judgement.status == "pass" and rows < check.powered_from:
        caveat = f" With {prose.count(rows, 'row')}, a material fault could go unseen."
        return replace(judgement, status="inconclusive", consequence=judgement.consequence + caveat)
    return judgement


def _rests_on_nothing(judgement: Judgement) -> bool:
    """A comparison with NaN is false, which would read as "no fault"."""
    if judgement.status == "pass":
        return any(map(math.isnan, (judgement.value, *judgement.numbers.values())))
    return judgement.status == "info" and math.isnan(judgement.value)
