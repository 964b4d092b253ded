"""Waivers, the verdict and the exit code."""

from collections.abc import Sequence
from datetime import date

from audit.common import prose
from audit.records.findings import ALARMS, Finding, Verdict, WaiverOutcome, deciding
from audit.records.plan import FailOn, Waiver
from audit.records.report import Report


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
                value = prose.number(next(iter(over.values())))
                ceiling = prose.exact(waiver.ceiling or 0)
                state = "exceeded"
                message = f"Exceeded: the finding's value, {value}, is past the ceiling of {ceiling}."
        outcomes.append(WaiverOutcome.model_validate({**dict(waiver), "state": state, "message": message}))
    marked = [f.model_copy(update={"waived": True}) if index in waived else f for index, f in enumerate(findings)]
    return marked, outcomes


def _within(finding: Finding, ceiling: float) -> bool:
    return finding.value is not None and finding.value <= ceiling


def decide(findings: Sequence[Finding], proposed: str, *, any_eligible: bool = True) -> tuple[Verdict, str]:
    """The worst unwaived status of the proposed specification and the data, and the reason in one sentence."""
    own = deciding(findings, proposed)

    def checks(status: str) -> list[str]:
        """A symptom is not named beside its cause."""
        open_findings = [finding for finding in own if not finding.waived]
        named = {finding.check for finding in open_findings}
        return list(dict.fromkeys(f.check for f in open_findings if f.status == status and f.follows not in named))

    if crashed := checks("error"):
        return "fail", f"The audit is incomplete, because {prose.listing(crashed)} crashed."
    failed = checks("fail")
    warned = checks("warn")
    warnings = f"{'a warning' if len(warned) == 1 else 'warnings'} on {prose.listing(warned, 4)}"
    if failed:
        also = (f", with {warnings}" if warned else "") + ("" if any_eligible else "; no candidate is eligible")
        return (
            "fail",
            f"{proposed} fails on {prose.listing(failed, 4)}{also}.",
        )
    if not any_eligible:
        return "fail", "No candidate is eligible."
    if warned:
        return "warn", f"{proposed} fails no check, but has {warnings}."
    waived = sum(finding.waived for finding in own)
    unsure = len(checks("inconclusive"))
    caveats = [
        *([f"{prose.count(waived, 'finding is', 'findings are')} waived"] if waived else []),
        *([f"{prose.count(unsure, 'check has', 'checks have')} too little data to tell"] if unsure else []),
    ]
    return (
        "pass",
        f"No check finds a material fault in {proposed}{', but ' + prose.listing(caveats) if caveats else ''}.",
    )


def exit_code(report: Report, fail_on: FailOn) -> int:
    if any(finding.status == "error" for finding in report.findings):
        return 3
    return int(report.verdict in {"fail": ("fail",), "warn": ALARMS, "never": ()}[fail_on])
