import math
from dataclasses import dataclass

from audit import prose
from audit.arrays import Ints
from audit.checks.losses import deviances
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds, grade
from audit.checks.subject import Subject
from audit.fitting.families import Family
from audit.fitting.heldout import Errors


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
    groups = None if fit.groups is None else fit.groups[fit.scored]
    before, before_error = _log_mean_deviance(inside, fit.family, groups)
    after, after_error = _log_mean_deviance(outside, fit.family, subject.test.sample.clusters)
    z = (after - before) / max(math.hypot(before_error, after_error), 1e-300)
    return Degradation(inside.loss_name, inside.loss, outside.loss, z)


def _log_mean_deviance(errors: Errors, family: Family, groups: Ints | None) -> tuple[float, float]:
    """With its standard error. On the log scale, the ratio of two mean losses is nearer to normal."""
    losses = deviances(errors, family)
    mean = max(errors.mean(losses), 1e-300)
    return math.log(mean), errors.standard_error(losses / mean, groups)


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
    rule="Compares the loss on the test file with the cross-validated loss. The gate is a rise in mean deviance, at "
    "z > {z:g}. Warns at {warn:g} times, and fails at {fail:g}.",
    remedy="Find how the test rows differ, and quote their error.",
    value="the ratio of test loss to cross-validated loss",
    measure=measure,
    judge=judge,
    thresholds={"z": 3, "warn": 1.25, "fail": 2},
    may_follow=("extrapolation",),
)
