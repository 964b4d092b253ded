from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Thresholds, grade
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.drift.shifts import excess_chance
from audit.formula.completeness import Usable

_FAULTS = ("missing", "undefined", "new level", "impossible")


@dataclass(frozen=True)
class Unscored:
    rows: int
    reasons: dict[str, int]
    share_before: float  # of the training rows
    p_value: float


def measure(subject: Subject) -> Unscored:
    assert subject.test is not None
    scored = subject.test.scored
    outcomes = subject.model.encoding.response_columns

    def lost(usable: Usable) -> dict[str, int]:
        faults = usable.lost_to(*_FAULTS).items()
        return {
            str(reason): rows for reason, rows in faults if not (reason.kind == "missing" and reason.of in outcomes)
        }

    reasons = lost(scored.model.usable)
    before = sum(lost(subject.model.usable).values())
    rows_before = int(subject.data.in_scope.sum())
    rows = subject.test.file.rows
    return Unscored(
        rows, reasons, before / rows_before, excess_chance(sum(reasons.values()), rows, before, rows_before)
    )


def judge(unscored: Unscored, thresholds: Thresholds) -> Judgement:
    lost = sum(unscored.reasons.values())
    if not lost:
        return Judgement("pass", "No row of the test file is lost to a missing value or a new level.", value=0)
    share = lost / unscored.rows
    rise = max(share - unscored.share_before, 0)
    ranked = sorted(unscored.reasons.items(), key=lambda item: -item[1])
    consequence = (
        f"{lost:,} of {unscored.rows:,} test rows ({prose.percent(share)}) cannot be scored, against "
        f"{prose.percent(unscored.share_before)} in training: "
        f"{prose.listing((f'{rows:,} {why}' for why, rows in ranked), 4)}."
    )
    status = grade(rise, thresholds) if unscored.p_value < thresholds["p"] or lost == unscored.rows else "info"
    if status == "info":
        return Judgement(status, consequence, "", rise, {"rows": lost})
    consequence += " The test says nothing of those rows."
    return Judgement(status, consequence, CHECK.remedy, rise, {"rows": lost}, cause="test rows that cannot be scored")


CHECK: Check[Subject, Unscored] = Check(
    name="unscored-rows",
    question="Could the test file be scored?",
    fault="many test rows cannot be scored",
    rule="Counts test rows with a missing or undefined input, a new level or an impossible outcome. Warns when"
    " their share is {warn:.0%} of the rows higher than in training (p < {p:g}). Fails when it is "
    "{fail:.0%} higher. A blank outcome is not counted.",
    remedy="Recover those values, or give the model a way to score such rows.",
    value="the rise in the share of rows that cannot be scored",
    needs=(needs.new_rows,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 0.05, "fail": 0.20},
)
