import math
from dataclasses import dataclass

from audit import prose
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds, grade
from audit.checks.subject import Subject


@dataclass(frozen=True)
class Degradation:
    loss_name: str
    expected: float
    found: float
    z: float


def measure(subject: Subject) -> Degradation | Skip:
    if subject.test is None:
        return Skip("No test file was given.")
    if skip := subject.lacks_held_out():
        return skip
    fit, inside, outside = subject.fit, subject.fit.held_out, subject.test.errors
    if len(outside.y) < 10 or not min(inside.mean_loss, outside.mean_loss) > 0:
        return Skip("Fewer than 10 test rows could be scored.", "inconclusive")
    # On the log scale, where the ratio of two mean losses is nearer to normal.
    errors = (
        inside.standard_error(inside.losses / inside.mean_loss, None if fit.groups is None else fit.groups[fit.scored]),
        outside.standard_error(outside.losses / outside.mean_loss, subject.test.sample.clusters),
    )
    z = math.log(outside.mean_loss / inside.mean_loss) / max(math.hypot(*errors), 1e-300)
    return Degradation(inside.loss_name, inside.loss, outside.loss, z)


def judge(change: Degradation, thresholds: Thresholds) -> Judgement:
    ratio = change.found / change.expected
    consequence = (
        f"On the test file {change.loss_name} is {prose.number(change.found, 4)}, {prose.number(ratio)} times the "
        f"{prose.number(change.expected, 4)} of cross-validation."
    )
    if not change.z > thresholds["z"]:
        return Judgement("pass", consequence, "", ratio, {"z": change.z})
    status = grade(ratio, thresholds)
    return Judgement(status, consequence, "" if status == "info" else CHECK.remedy, ratio, {"z": change.z})


CHECK: Check[Subject, Degradation] = Check(
    name="holdout-error",
    question="Does the error hold up on the test file?",
    rule="Compares the loss on the test file with the cross-validated loss, at z > {z:g}. Warns at {warn:g} times, "
    "and fails at {fail:g}.",
    remedy="Find how the test rows differ, and quote their error.",
    value="the ratio of test loss to cross-validated loss",
    measure=measure,
    judge=judge,
    thresholds={"z": 3, "warn": 1.25, "fail": 2},
    may_follow=("extrapolation",),
)
