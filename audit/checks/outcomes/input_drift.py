import math
from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.samples import Drifting
from audit.common import prose
from audit.drift.shifts import Drift
from audit.plots.drift import drift_figure
from audit.records.findings import WORST_FIRST, Status

_OF_OUTCOMES = ("calibration", "frozen-bias", "discrimination", "grade-backtest", "weak-segments")


@dataclass(frozen=True)
class Shifts:
    drifts: list[Drift]
    unseen: list[str]
    when: str
    gravest: Status


def measure(subject: Drifting) -> Shifts | Skip:
    compared = subject.new_and_old
    measured = [drift for drift in compared.drifts if not math.isnan(drift.shift.psi)]
    if not measured:
        return Skip(
            "No input has values that should stay as they were.",
            "inconclusive" if compared.unseen else "not_applicable",
        )
    return Shifts(measured, compared.unseen, compared.when, subject.gravest_drift)


def judge(shifts: Shifts, thresholds: Thresholds) -> Judgement:
    drifts = shifts.drifts
    # An input explains a shift of the predictions, so inputs are named first.
    ranked = sorted(drifts, key=lambda drift: (not drift.is_input, -drift.shift.psi))

    def beyond(psi: float, p: float) -> list[Drift]:
        return [drift for drift in ranked if drift.shift.psi >= psi and drift.shift.p_value * len(drifts) < p]

    failed = beyond(thresholds["fail"], thresholds["p_fail"])
    warned = beyond(thresholds["warn"], thresholds["p"])
    clear = failed or warned or beyond(0, thresholds["p"])
    value = max(drift.shift.psi for drift in clear or ranked)
    if not (failed or warned) and (blind := [drift.name for drift in ranked if not drift.shift.testable]):
        consequence = f"These rows are too few, or too alike, to show a shift in {prose.listing(blind, 4)}."
        return Judgement("inconclusive", consequence, "", value)
    if shifts.unseen and not (failed or warned):
        return Judgement("inconclusive", f"It could not look at {prose.listing(shifts.unseen, 4)}.", "", value)
    if not clear:
        return Judgement("pass", f"No shift is beyond chance in {prose.listing(d.name for d in drifts)}.", "", value)
    worst = clear[0]
    evidence = evidence_table(
        "Shifts",
        {"Column": "text", "PSI": "number", "p": "p", f"Mean {shifts.when}": "number", "Mean now": "number"},
        [(drift.name, drift.shift.psi, drift.shift.p_value, drift.baseline_mean, drift.mean) for drift in ranked],
    )
    consequence = f"{worst.words} Its PSI is {prose.number(worst.shift.psi, 2)}"
    if not (failed or warned):
        return Judgement("info", f"{consequence}, too little to matter.", "", value, evidence=evidence)
    others = [drift.name for drift in ranked if drift is not worst and drift in (*failed, *warned)]
    consequence += f", and there is also a shift in {prose.listing(others, 4)}." if others else "."
    found: Status = "fail" if failed else "warn"
    status = max(found, shifts.gravest, key=WORST_FIRST.index)
    spoiled = _OF_OUTCOMES if worst.is_corrupt and status == "fail" else ()
    cause = f"a shift in {worst.name}"
    return Judgement(
        status,
        consequence,
        "" if status == "info" else CHECK.remedy,
        value,
        evidence=evidence,
        figures=[drift_figure(worst)] if worst.bins else [],
        cause=cause,
        explains=spoiled,
    )


CHECK: Check[Drifting, Shifts] = Check(
    name="input-drift",
    question="Are the inputs and predictions distributed as they were?",
    fault="the inputs have shifted",
    rule="Computes the population stability index (PSI) of each input and of the predictions, over the audited"
    " deciles or levels. What chance alone would give is subtracted. Rows that depend on each other count"
    " for less. Warns from a PSI of {warn:g}, if a G test gives a Bonferroni-adjusted p < {p:g}. Fails "
    "from {fail:g}, at p < {p_fail:g}. Dates, and columns that follow time, are not tested. An amount "
    "that is mostly zero is also judged by its size. On a test file the check can only warn, and without "
    "outcomes it is only info.",
    remedy="Check the column's units and source. If the population has changed, audit and sign the model again.",
    value="the largest such index",
    needs=(needs.new_rows,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.002, "warn": 0.10, "p_fail": 0.001, "fail": 0.25},
)
