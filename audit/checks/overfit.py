from dataclasses import dataclass

from audit import prose
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.subject import Subject


@dataclass(frozen=True)
class Optimism:
    loss_name: str
    training: float
    held_out: float
    training_r2: float  # the share of the naive baseline's loss that is removed
    held_out_r2: float
    z: float
    rows_per_parameter: float


def measure(subject: Subject) -> Optimism | Skip:
    fit = subject.fit
    if not fit.solution.regular:
        return Skip("The fit leaves no training error to compare with.")
    if skip := subject.lacks_held_out():
        return skip
    training, held_out, naive = fit.errors_of(fit.mu), fit.held_out, fit.naive.mean_loss
    if not min(training.mean_loss, naive) > 0:
        return Skip("The scored rows leave no training error to compare with.")
    excess = held_out.losses - training.losses
    z = held_out.mean(excess) / max(held_out.standard_error(excess), 1e-300)
    seen_r2, unseen_r2 = (1 - errors.mean_loss / naive for errors in (training, held_out))
    return Optimism(
        held_out.loss_name, training.loss, held_out.loss, seen_r2, unseen_r2, z, fit.n / fit.solution.parameters
    )


def judge(optimism: Optimism, thresholds: Thresholds) -> Judgement:
    ratio, gap = optimism.held_out / optimism.training, optimism.training_r2 - optimism.held_out_r2
    numbers = {"training": optimism.training, "held_out": optimism.held_out, "r2_gap": gap}
    consequence = (
        f"Held-out {optimism.loss_name} is {prose.number(optimism.held_out)}, {prose.number(ratio)} times the "
        f"{prose.number(optimism.training)} on the training rows."
    )
    if ratio < thresholds["warn"] or gap < thresholds["gap"]:
        return Judgement("pass", consequence, "", ratio, numbers)
    if optimism.z < thresholds["z"] and optimism.rows_per_parameter > 4:
        return Judgement("info", f"{consequence} A few rows account for the excess.", "", ratio, numbers)
    consequence += (
        f" Its explained share falls from {prose.number(optimism.training_r2, 2)} to "
        f"{prose.number(optimism.held_out_r2, 2)}, "
        f"with {prose.number(optimism.rows_per_parameter, 2)} rows per parameter."
    )
    halved = optimism.held_out_r2 < thresholds["kept"] * optimism.training_r2
    return Judgement("fail" if halved else "warn", consequence, CHECK.remedy, ratio, numbers, cause="too many terms")


CHECK: Check[Subject, Optimism] = Check(
    name="overfit",
    question="Is the training fit too good to last?",
    rule="Warns when held-out loss is {warn:g} times the training loss, R² falls by {gap:g}, and the excess is not "
    "the work of a few rows (z of {z:g}). Fails when held-out R² is also under {kept:.0%} of the training R².",
    remedy="Use fewer terms or a penalty, and quote only the held-out error.",
    value="the ratio of held-out to training loss",
    measure=measure,
    judge=judge,
    thresholds={"warn": 1.25, "gap": 0.10, "z": 3, "kept": 0.5},
    may_follow=("unit-root", "structural-break"),
)
