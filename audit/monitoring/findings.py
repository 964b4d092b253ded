"""A night's findings, allowing for what could not be seen and for its newer rows."""

from audit.checks.framework.running import run_checks
from audit.common import prose
from audit.monitoring.battery import ROW_CHECKS
from audit.monitoring.window import THIS_RUN, RefreshedRows
from audit.records.findings import WORST_FIRST, Finding

_OF_INPUTS = ("missingness", "new-levels", "input-range")
_FROM_TOTALS = ("schema", "stale-data", "row-count", *_OF_INPUTS, "input-drift", "frozen-error")


def unless_blind(finding: Finding, window: RefreshedRows) -> Finding:
    """A quiet check that could not look at every input has not shown that all is well."""
    if (
        finding.check not in _OF_INPUTS
        or finding.status not in ("pass", "info")
        or not (unseen := window.new_and_old.unseen)
    ):
        return finding
    consequence = f"It could not look at {prose.listing(unseen, 4)}."
    return Finding(
        check=finding.check,
        spec=finding.spec,
        status="inconclusive",
        value=None,
        message=consequence,
        consequence=consequence,
    )


def saying_if_sampled(finding: Finding, window: RefreshedRows) -> Finding:
    if window.rows_held == window.n or finding.check in _FROM_TOTALS or finding.status == "not_applicable":
        return finding
    consequence = f"{finding.consequence} Judged on a seeded sample of {window.rows_held:,} rows."
    message = finding.message.replace(finding.consequence, consequence, 1)
    return finding.model_copy(update={"consequence": consequence, "message": message})


def with_part(findings: list[Finding], part: RefreshedRows, label: str) -> list[Finding]:
    """For each check, the alarm of these rows where it is the graver."""
    baseline = part.baseline
    lead = f"In the {prose.count(part.n, 'row')} {label.removeprefix('Rows ')}: "

    def placed(text: str) -> str:
        return lead + text.removeprefix(f"{THIS_RUN}, ")

    alarms = {
        own.check: own.model_copy(update={"consequence": placed(own.consequence), "message": placed(own.message)})
        for found in run_checks(ROW_CHECKS, part, baseline.model.name, part.n, baseline.plan.thresholds)
        if (own := saying_if_sampled(found, part)).is_alarm
    }
    return [min(alarms.get(finding.check, finding), finding, key=_gravity) for finding in findings]


def _gravity(finding: Finding) -> tuple[int, float]:
    return WORST_FIRST.index(finding.status), -(finding.value or 0)
