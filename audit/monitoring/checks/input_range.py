from dataclasses import dataclass

from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.common import prose
from audit.monitoring.unusual_values import FAR_WIDTHS
from audit.monitoring.window import RefreshedRows
from audit.records.findings import Status

_MOVED = 0.25


@dataclass(frozen=True)
class Strays:
    name: str
    rows: int
    share: float
    low: float  # the range at sign-off
    high: float
    farthest: float


def measure(window: RefreshedRows) -> list[Strays] | Skip:
    if skip := window.lacks_rows():
        return skip
    # A column whose whole distribution has moved is input-drift's to report.
    moved = {
        drift.name for drift in window.new_and_old.drifts if drift.shift.psi >= _MOVED and drift.shift.p_value < 1e-4
    }
    found = []
    for before in (column for column in window.new_and_old.inputs if column.name not in moved):
        now = window.new_and_old.summaries[before.name]
        low = before.minimum
        high = before.maximum
        if (
            before.type != "number"
            or before.name in window.new_and_old.advancing
            or low is None
            or high is None
            or low == high
        ):
            continue
        ends = [end for end in (now.minimum, now.maximum) if end is not None]
        farthest = max(ends, key=lambda end: max(low - end, end - high), default=low)
        rows = window.far_values[before.name]
        found.append(Strays(before.name, rows, rows / window.n, low, high, farthest))
    return found or Skip("There is no numeric input whose range should stay the same.")


def judge(columns: list[Strays], thresholds: Thresholds) -> Judgement:
    worst = max(columns, key=lambda column: column.rows)
    if not worst.rows:
        return Judgement("pass", "No input lies far outside its range at sign-off.", value=0)
    consequence = (
        f"{worst.name} ran from {prose.exact(worst.low)} to {prose.exact(worst.high)} at sign-off, but is far outside "
        f"that in {prose.count(worst.rows, 'row')}."
    )
    material = worst.share >= thresholds["warn"] and worst.rows >= thresholds["rows"]
    farthest = f"It goes as far as {prose.exact(worst.farthest)}."
    status: Status = "warn" if material else "info"
    return Judgement(status, consequence, CHECK.remedy, worst.share, {"rows": worst.rows}, row_details=farthest)


CHECK: Check[RefreshedRows, list[Strays]] = Check(
    name="input-range",
    question="Are there values far outside what the model has seen?",
    fault="some values lie far outside the signed range",
    rule=f"Counts values that lie beyond an input's range at sign-off by over {FAR_WIDTHS} times its width: too few of "
    "them to shift a distribution can still wreck predictions. Warns from {warn:.1%} of the rows and {rows:g} rows.",
    remedy="Look for a placeholder such as -999, and declare it with --missing; do not use those predictions.",
    value="the largest share of such rows",
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.005, "rows": 3},
    may_follow=("input-drift",),
)
