import math
from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, grade
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.scoring.predictions import Predictions


@dataclass(frozen=True)
class Degradation:
    loss_name: str
    expected: float
    found: float
    z: float


def measure(subject: Subject) -> Degradation | Skip:
    assert subject.test is not None
    inside = subject.held_out
    outside = subject.test.predictions
    if outside.n < 10 or not min(inside.mean_loss, outside.mean_loss) > 0:
        return Skip("Fewer than 10 test rows could be scored.", "inconclusive")
    before, before_error = _log_mean_deviance(inside)
    after, after_error = _log_mean_deviance(outside)
    z = (after - before) / max(math.hypot(before_error, after_error), 1e-300)
    return Degradation(inside.loss.name, inside.error, outside.error, z)


def _log_mean_deviance(predictions: Predictions) -> tuple[float, float]:
    """With its standard error. On the log scale, the ratio of two mean losses is nearer to normal."""
    mean = max(predictions.mean_loss, 1e-300)
    return math.log(mean), predictions.standard_error(predictions.losses / mean, predictions.groups)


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
    rule="Compares the loss on the test file with the cross-validated loss. The mean deviance must rise beyond chance, "
    "at z > {z:g}. Warns at {warn:g} times, and fails at {fail:g}.",
    remedy="Find how the test rows differ, and quote their error.",
    value="the ratio of test loss to cross-validated loss",
    needs=(
        needs.test_file,
        needs.predictions,
    ),
    measure=measure,
    judge=judge,
    thresholds={"z": 3, "warn": 1.25, "fail": 2},
    may_follow=("extrapolation",),
)
