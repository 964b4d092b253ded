"""The sentences that frame a monitoring run's findings."""

from collections.abc import Sequence

from audit.common import prose
from audit.monitoring.reabsorbed import Reabsorbed
from audit.monitoring.refit import REFIT_ROWS
from audit.monitoring.rivals import COMPARED_ROWS
from audit.monitoring.window import RefreshedRows
from audit.records.findings import Finding

_HEADLINE_CHECKS = ("frozen-error", "input-drift", "coefficient-drift", "row-count")


def likely_cause(findings: Sequence[Finding]) -> str | None:
    """The findings come with causes before their symptoms. Stale data is a fault that causes no other."""
    for status in ("fail", "warn"):
        alarms = [finding for finding in findings if finding.status == status and not finding.waived]
        if alarms:
            return min(alarms, key=lambda finding: finding.check == "stale-data").consequence
    return None


def since_sign_off(findings: Sequence[Finding], newer_rows: int | None) -> list[str]:
    by_check = {finding.check: finding for finding in findings}
    sentences = list(
        dict.fromkeys(
            by_check[name].consequence
            for name in _HEADLINE_CHECKS
            if name != "coefficient-drift" or by_check[name].status != "not_applicable"
        )
    )
    if newer_rows is not None:
        sentences.append(f"{prose.count(newer_rows, 'row is', 'rows are')} newer than sign-off.")
    return sentences


def not_assessed(window: RefreshedRows, newer: int | None) -> list[str]:
    topics = {
        "error and coefficients (no outcomes could be scored)": bool(window.lacks_outcomes()),
        "the rows newer than sign-off on their own (there is no time column, and the file does not hold the signed "
        "rows)": newer is None,
        "the rows newer than sign-off on their own (there are none)": newer == 0,
        f"drift in {prose.listing(window.new_and_old.advancing)} and in the predictions (they follow "
        "time)": window.new_and_old.advancing,
        "the diagnostics of the audit (`audit run` repeats them)": True,
    }
    return [topic for topic, applies in topics.items() if applies]


def methods(window: RefreshedRows, has_newer: bool) -> list[str]:
    frozen = window.baseline.model
    plan = window.baseline.plan
    scored = window.scored_rows
    separated = [each.name for each in frozen.coefficients if each.state == "separated"]
    anew = (
        [each.name for each in window.scored.estimated_anew] if scored and isinstance(window.scored, Reabsorbed) else []
    )
    applicable = {
        "Predictions use the signed coefficients and encoding. A row with a blank input or a new level is counted, "
        "and is not scored. Nothing here changes the baseline.": True,
        f"The error is in the units of {frozen.encoding.response}, as was that held out at sign-off.": scored,
        "Rows are checked all together, and the newer ones apart; the worse result stands.": has_newer,
        "Rows of one cluster or time count for less in each test, by how alike they were at sign-off.": (
            plan.cluster or plan.time
        ),
        f"The data was read in parts. Counts, means, ranges, drift and the error use every row. Medians, deciles, the "
        f"outcome tables and standard errors use a seeded sample of {window.rows_held:,} rows.": window.rows_held
        < window.n,
        f"Error and drift use every row. The refit uses a seeded sample of {REFIT_ROWS:,} rows.": scored > REFIT_ROWS
        and frozen.coefficients,
        f"The candidates are compared on a seeded sample of at most {COMPARED_ROWS:,} rows.": (
            window.baseline.rivals and scored > COMPARED_ROWS
        ),
        f"The effects of {prose.listing(anew)} were estimated again on these rows, as most levels are new or too many "
        "to store.": anew,
        "The refit keeps the signed penalty for each row, and borrows the larger standard errors of a plain fit.": (
            frozen.penalty and scored
        ),
        f"Separation left no finite estimate of {prose.listing(separated)}; a penalised one stands in.": separated,
    }
    return [sentence for sentence, applies in applicable.items() if applies]
