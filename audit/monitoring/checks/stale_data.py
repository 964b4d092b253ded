from dataclasses import dataclass

from audit.checks.framework.check import Check, Judgement, Thresholds
from audit.monitoring.window import RefreshedRows
from audit.records.monitoring import Run


@dataclass(frozen=True)
class Sameness:
    repeats: str  # the occasion on which these rows were seen; empty if none
    stalled_since: str  # the occasion since which no later row or outcome has arrived; empty if none
    is_first: bool


def measure(window: RefreshedRows) -> Sameness:
    freshness = window.freshness
    previous = freshness.previous

    def same(run: Run) -> bool:
        return run.data_sha256 == window.frame.table.sha256 or (
            freshness.is_telling and run.outcomes_digest == freshness.outcomes_digest
        )

    def occasion(run: Run) -> str:
        return f"{'the previous run' if run is previous else 'an earlier run'} ({run.created})"

    repeats = next((occasion(run) for run in reversed(window.earlier) if same(run)), "")
    repeats = repeats or ("sign-off" if freshness.is_the_signed else "")
    stalled = ""
    if previous is None:
        stalled = (
            "sign-off"
            if freshness.newer_rows == 0 and window.baseline.plan.time and window.n <= window.baseline.rows
            else ""
        )
    elif previous.latest_time is not None and freshness.latest_time <= previous.latest_time:
        grew = window.n > previous.rows or window.scored_rows > (previous.scored or 0)
        stalled = "" if grew else occasion(previous)
    return Sameness(repeats, stalled if window.n else "", previous is None)


def judge(same: Sameness, _: Thresholds) -> Judgement:
    if same.repeats:
        return Judgement(
            "warn", f"These are the same rows as at {same.repeats}: nothing new is judged.", CHECK.remedy, 1
        )
    if same.stalled_since:
        return Judgement(
            "warn", f"No row is later than those at {same.stalled_since}: nothing new is judged.", CHECK.remedy, 1
        )
    if same.is_first:
        return Judgement("pass", "This is the first run, and the rows differ from those that were signed.", value=0)
    return Judgement("pass", "The rows differ from those of earlier runs.", value=0)


CHECK: Check[RefreshedRows, Sameness] = Check(
    name="stale-data",
    question="Was the data refreshed?",
    fault="the data was not refreshed",
    rule="Warns when the rows are those that were signed or those of an earlier run, in any order or format. With "
    "`time`, it also warns when the latest time has not moved on, and no rows or outcomes were added.",
    remedy="Check that the job which refreshes the data has run.",
    value="1 if nothing is new, else 0",
    measure=measure,
    judge=judge,
)
