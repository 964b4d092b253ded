from dataclasses import dataclass

from audit import prose
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.monitoring.window import Window
from audit.records.findings import Status


@dataclass(frozen=True)
class Counts:
    rows: int
    signed: int


def measure(window: Window) -> Counts | Skip:
    if not window.arrival.scoped and (skip := window.lacks_rows()):
        return skip
    return Counts(window.n, window.baseline.rows)


def judge(counts: Counts, thresholds: Thresholds) -> Judgement:
    expected = max(thresholds["expected"], 0) or counts.signed
    shortfall = max(expected - counts.rows, 0) / expected
    consequence = (
        f"The data has {prose.count(counts.rows, 'row')} in scope, {prose.percent(counts.rows / expected)} of the "
        f"{expected:,.0f} {'at sign-off' if expected == counts.signed else 'expected'}"
    )
    numbers = {"rows": counts.rows, "expected": expected}
    if shortfall <= thresholds["warn"] and shortfall < thresholds["fail"]:
        return Judgement("pass", f"{consequence}.", "", shortfall, numbers)
    status: Status = "fail" if shortfall >= thresholds["fail"] else "warn"
    return Judgement(status, f"{consequence}: a partial load?", CHECK.remedy, shortfall, numbers, cause="rows are lost")


CHECK: Check[Window, Counts] = Check(
    name="row-count",
    question="Did all the rows arrive?",
    rule="Warns when the rows in scope fall short of those at sign-off by more than {warn:.0%}, and fails from "
    "{fail:.0%}. A threshold `expected` above 0 takes the place of the rows at sign-off.",
    remedy="Check the export. If a file is meant to be this small, give its usual rows as `expected` under "
    "[thresholds.row-count].",
    value="the share of the expected rows that is lacking",
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.20, "fail": 0.40, "expected": 0},
)
