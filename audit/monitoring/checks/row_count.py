from dataclasses import dataclass
from statistics import median_low

from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.common import prose
from audit.monitoring.window import RefreshedRows
from audit.records.findings import Status

_RECENT_RUNS = 5


@dataclass(frozen=True)
class Counts:
    rows: int
    signed: int
    grown_to: int  # in recent runs, if the file keeps its old rows; else 0


def measure(window: RefreshedRows) -> Counts | Skip:
    if not window.arrival.scoped and (skip := window.lacks_rows()):
        return skip
    recent = [run for run in window.earlier if run.statuses.get(CHECK.name) == "pass"][-_RECENT_RUNS:]
    # A file that has lost its old rows no longer shows that it kept them.
    grows = (
        window.keeps_signed_rows or sum(run.keeps_signed_rows and run.rows > window.baseline.rows for run in recent) > 1
    )
    return Counts(window.n, window.baseline.rows, median_low([run.rows for run in recent if grows] or [0]))


def judge(counts: Counts, thresholds: Thresholds) -> Judgement:
    expected, when = max((counts.signed, "at sign-off"), (counts.grown_to, "in recent runs"), key=lambda each: each[0])
    if thresholds["expected"] >= 1:
        expected = round(thresholds["expected"])
        when = "expected"
    shortfall = max(expected - counts.rows, 0) / expected
    consequence = (
        f"The data has {prose.count(counts.rows, 'row')} in scope, {prose.percent(counts.rows / expected)} of the "
        f"{expected:,} {when}"
    )
    numbers = {"rows": counts.rows, "expected": expected}
    if shortfall <= thresholds["warn"] and shortfall < thresholds["fail"]:
        return Judgement("pass", f"{consequence}.", "", shortfall, numbers)
    status: Status = "fail" if shortfall >= thresholds["fail"] else "warn"
    return Judgement(status, f"{consequence}: a partial load?", CHECK.remedy, shortfall, numbers, cause="rows are lost")


CHECK: Check[RefreshedRows, Counts] = Check(
    name="row-count",
    question="Did all the rows arrive?",
    fault="too few rows arrived",
    rule="Warns when the rows in scope fall short of those at sign-off by more than {warn:.0%}, and fails from "
    "{fail:.0%}. A file that keeps the signed rows and grows is held to its recent runs. A threshold `expected` "
    "above 0 takes the place of either.",
    remedy="Check the export. If a file is meant to be this small, give its usual rows as `expected` under "
    "[thresholds.row-count].",
    value="the share of the expected rows that is lacking",
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.20, "fail": 0.40, "expected": 0},
)
