"""Waivers, the verdict and the exit code."""

from collections.abc import Sequence
from datetime import date

from audit.common import prose
from audit.records.findings import ALARMS, Finding, Verdict, WaiverOutcome, causes, deciding
from audit.records.plan import Comment, FailOn, Waiver
from audit.records.report import Audit, Report

_MOST_FAULTS = 3  # that a verdict spells out


def apply_waivers(
    findings: Sequence[Finding], waivers: Sequence[Waiver], today: date
) -> tuple[list[Finding], list[WaiverOutcome]]:
    """A waiver with no `spec` covers its check wherever it fires. It holds through its expiry day."""
    waived: set[int] = set()
    outcomes = []
    for waiver in waivers:
        matched = {
            index: finding
            for index, finding in enumerate(findings)
            if finding.check == waiver.check and (waiver.spec in (None, finding.spec) or finding.spec is None)
        }
        alarms = {index: finding for index, finding in matched.items() if finding.is_alarm}
        over = {i: f.value for i, f in alarms.items() if waiver.ceiling is not None and not _within(f, waiver.ceiling)}
        state = "applied"
        message = f"Applied until {waiver.expires}."
        if any(finding.status == "error" for finding in matched.values()):
            state = "refused"
            message = "The check crashed, and that cannot be waived."
        elif waiver.expires < today:
            state = "expired"
            message = f"Expired on {waiver.expires}, so it no longer applies."
        elif not any(finding.check == waiver.check for finding in findings):
            state = "unused"
            message = "Unused here: it applies when the model is monitored."
        elif not alarms:
            state = "unused"
            message = "Unused: the check raised nothing to waive."
        else:
            waived |= alarms.keys() - over.keys()
            if over:
                value = next(iter(over.values()))
                ceiling = prose.exact(waiver.ceiling or 0)
                state = "exceeded"
                message = (
                    f"Not applied: the finding has no value to hold against the ceiling of {ceiling}."
                    if value is None
                    else f"Exceeded: the finding's value, {prose.number(value)}, is past the ceiling of {ceiling}."
                )
        outcomes.append(WaiverOutcome.model_validate({**dict(waiver), "state": state, "message": message}))
    marked = [f.model_copy(update={"waived": True}) if index in waived else f for index, f in enumerate(findings)]
    return marked, outcomes


def _within(finding: Finding, ceiling: float) -> bool:
    return finding.value is not None and finding.value <= ceiling


def decide(findings: Sequence[Finding], proposed: str, *, any_eligible: bool = True) -> tuple[Verdict, str]:
    """The worst unwaived status of the proposed specification and the data, and the reason in words."""
    own = deciding(findings, proposed)
    standing = causes([finding for finding in own if not finding.waived])
    crashed, failed, warned, unsure = (
        [finding for finding in standing if finding.status == status]
        for status in ("error", "fail", "warn", "inconclusive")
    )
    if crashed:
        names = prose.listing(dict.fromkeys(finding.check for finding in crashed))
        return "fail", f"The audit is incomplete, because {names} crashed."
    warnings = f"{'a warning' if len(warned) == 1 else 'warnings'}: {_faults(warned)}"
    waivers = _waived_in_words([finding for finding in own if finding.waived])
    if failed:
        also = (f" It also has {warnings}." if warned else "") + ("" if any_eligible else " No candidate is eligible.")
        return "fail", f"{proposed} fails because {_faults(failed)}.{also}{waivers}"
    if not any_eligible:
        return "fail", "No candidate is eligible."
    if warned:
        return "warn", f"{proposed} has {warnings}.{waivers}"
    caveat = f" {prose.count(len(unsure), 'check is', 'checks are')} inconclusive." if unsure else ""
    if waivers:
        return "pass", f"{proposed} passes only with waivers.{waivers}{caveat}"
    return "pass", f"No check finds a material fault in {proposed}.{caveat}"


def decide_again(audit: Audit, day: date) -> tuple[Verdict, str, list[WaiverOutcome]]:
    """From a stored audit's findings, under its waivers as they stand on that day."""
    unwaived = [finding.model_copy(update={"waived": False}) for finding in audit.findings]
    findings, waivers = apply_waivers(unwaived, audit.plan.waiver, day)
    return *decide(findings, audit.proposed, any_eligible=audit.recommended is not None), waivers


def _faults(findings: Sequence[Finding]) -> str:
    clauses = [f"{each.fault or 'a check objects'} ({each.check})" for each in findings[:_MOST_FAULTS]]
    if rest := findings[_MOST_FAULTS:]:
        return f"{'; '.join(clauses)}; see also {prose.listing((each.check for each in rest), 4)}"
    return ", and ".join(clauses) if len(clauses) < 3 else f"{'; '.join(clauses[:-1])}; and {clauses[-1]}"


def _waived_in_words(waived: Sequence[Finding]) -> str:
    sentences = []
    for status, noun in (("fail", "failure"), ("warn", "warning")):
        if alike := [finding for finding in waived if finding.status == status]:
            subject = f"A {noun} is" if len(alike) == 1 else f"{len(alike)} {noun}s are"
            sentences.append(f" {subject} waived: {_faults(alike)}.")
    return "".join(sentences)


def with_comments(findings: Sequence[Finding], comments: Sequence[Comment]) -> list[Finding]:
    """A comment with no `spec` goes with its check wherever that runs."""

    def commented(finding: Finding) -> Finding:
        own = [
            each
            for each in comments
            if each.check == finding.check and (each.spec in (None, finding.spec) or not finding.spec)
        ]
        return finding.model_copy(update={"comments": own}) if own else finding

    return list(map(commented, findings))


def exit_code(report: Report, fail_on: FailOn) -> int:
    if any(finding.status == "error" for finding in report.findings):
        return 3
    return int(report.verdict in {"fail": ("fail",), "warn": ALARMS, "never": ()}[fail_on])
