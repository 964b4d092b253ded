from dataclasses import dataclass

from audit.checks.framework.check import Check, Judgement, Thresholds
from audit.monitoring.window import RefreshedRows


@dataclass(frozen=True)
class Sameness:
    previous_run: str | None
    as_previous: bool
    as_signed: bool


def measure(window: RefreshedRows) -> Sameness:
    digest = window.frame.table.sha256
    previous = next(reversed(window.earlier), None)
    as_signed = digest == window.baseline.data_sha256
    if previous is None:
        return Sameness(None, False, as_signed)
    return Sameness(previous.created, previous.data_sha256 == digest, as_signed)


def judge(same: Sameness, _: Thresholds) -> Judgement:
    if same.as_previous:
        consequence = (
            f"The data is byte for byte that of the previous run ({same.previous_run}): nothing new is judged."
        )
        return Judgement("warn", consequence, CHECK.remedy, 1)
    if same.as_signed:
        return Judgement("info", "The data is byte for byte that which was signed.", value=0)
    if same.previous_run is None:
        return Judgement("pass", "This is the first run, and the data differs from that which was signed.", value=0)
    return Judgement("pass", "The data differs from that of the previous run.", value=0)


CHECK: Check[RefreshedRows, Sameness] = Check(
    name="stale-data",
    question="Was the data refreshed?",
    rule="Warns when its SHA-256 is that of the previous run against this baseline.",
    remedy="Check that the job which refreshes the data has run.",
    value="1 if the data is unchanged, else 0",
    measure=measure,
    judge=judge,
)
