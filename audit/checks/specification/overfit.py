import math
from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.fitting.fit import Fit
from audit.formula import woe

_FEWEST_PARAMETERS = 7
_OTHER_CAUSES = {
    "rows": "a few rows are hard to predict from the others",
    "clusters": "clusters differ from each other",
    "time": "later periods differ from earlier ones",
}


@dataclass(frozen=True)
class Optimism:
    loss_name: str
    training: float
    held_out: float
    training_r2: float  # the share of the naive baseline's loss that is removed
    held_out_r2: float
    z: float
    rows_per_parameter: float
    expected_ratio: float  # from the number of parameters alone
    folds_by: str
    parameters: float
    scale: float  # the power that puts a ratio of losses on the scale of the thresholds


def measure(subject: Fitted) -> Optimism | Skip:
    fit = subject.fit
    held_out = fit.held_out
    naive = subject.naive_held_out.mean_loss
    parameters = fit.parameters + woe.hidden_parameters(fit.model.encoding)
    crowding = fit.n / parameters
    training, z = _training_loss(fit, crowding)
    if not min(training, naive) > 0:
        return Skip("The scored rows leave no training error to compare with.")
    losses = held_out.loss.name, held_out.loss.reported(training), held_out.error
    explained = 1 - training / naive, 1 - held_out.mean_loss / naive
    scale = 1.0 if fit.family.events else 0.5 / held_out.loss.exponent
    expected = _expected_ratio(fit, parameters, training)
    return Optimism(*losses, *explained, z, crowding, expected, fit.folds.by, parameters, scale)


def _training_loss(fit: Fit, rows_per_parameter: float) -> tuple[float, float]:
    """The mean on the scored rows, and the z of its lead. With rows to spare z is moot, and the deviance is enough."""
    if rows_per_parameter > 1_000 and fit.held_out.n == fit.n and not fit.family.grouped:
        return fit.deviance / float(fit.sample.weights.sum()) / (2 if fit.family.binary else 1), math.inf
    training = fit.held_out.instead(fit.residuals.mu)
    return training.mean_loss, training.lead_z(fit.held_out)


def _expected_ratio(fit: Fit, parameters: float, training_loss: float) -> float:
    """To first order, each parameter adds two units of dispersion to the held-out deviance."""
    if not fit.family.events:
        return fit.n / fit.df_resid
    return 1 + parameters / (training_loss * (float(fit.sample.trials.sum()) if fit.family.grouped else fit.n))


def judge(optimism: Optimism, thresholds: Thresholds) -> Judgement:
    ratio = optimism.held_out / optimism.training
    gap = optimism.training_r2 - optimism.held_out_r2
    numbers = {"training": optimism.training, "held_out": optimism.held_out, "r2_gap": gap}
    consequence = (
        f"Held-out {optimism.loss_name} is {prose.number(optimism.held_out)}, {prose.number(ratio)} times the "
        f"{prose.number(optimism.training)} on the training rows."
    )
    if ratio**optimism.scale < thresholds["warn"] or gap < thresholds["gap"]:
        return Judgement("pass", consequence, "", ratio, numbers)
    crowding = f"{prose.number(optimism.rows_per_parameter, 2)} rows per parameter"
    if optimism.expected_ratio - 1 < 0.8 * (thresholds["warn"] - 1):
        cause = f"With {crowding}, the likelier cause is that {_OTHER_CAUSES[optimism.folds_by]}, not too many terms."
        return Judgement("info", f"{consequence} {cause}", "", ratio, numbers)
    if optimism.z < thresholds["z"] and optimism.rows_per_parameter > 4:
        return Judgement("info", f"{consequence} A few rows account for the excess.", "", ratio, numbers)
    if optimism.parameters < _FEWEST_PARAMETERS and optimism.rows_per_parameter >= 3:
        return Judgement("info", f"{consequence} The cause is too few rows, not too many terms.", "", ratio, numbers)
    before, after = (prose.number(r2, 2) for r2 in (optimism.training_r2, optimism.held_out_r2))
    consequence += f" R² falls from {before} to {after}, with {crowding}."
    halved = optimism.held_out_r2 < thresholds["kept"] * optimism.training_r2
    return Judgement("fail" if halved else "warn", consequence, CHECK.remedy, ratio, numbers, cause="too many terms")


CHECK: Check[Fitted, Optimism] = Check(
    name="overfit",
    question="Is the training fit too good to last?",
    fault="the model fits its own rows much better than new ones",
    rule="Warns when the held-out loss is {warn:g} times the training loss, and R² falls by {gap:g}. Fails "
    "when the held-out R² is also under {kept:.0%} of the training R². It is only info if the number of "
    "parameters is not the main cause, or if a few rows make the gap (z under {z:g}). It is also only "
    f"info with under {_FEWEST_PARAMETERS} parameters and at least 3 rows for each. For events the loss "
    "is the log loss, for counts and amounts it is the root of the deviance, and R² is then the share removed.",
    remedy="Use fewer terms or a penalty, and quote only the held-out error.",
    value="the ratio of held-out to training loss",
    needs=(
        needs.refitting,
        needs.that(
            lambda subject: not subject.model.encoding.absorbed,
            "It does not apply to absorbed effects, which are only controls.",
        ),
        needs.predictions,
    ),
    measure=measure,
    judge=judge,
    thresholds={"warn": 1.25, "gap": 0.10, "z": 3, "kept": 0.5},
    may_follow=("influence",),
    voids=("baseline-skill", "calibration"),
)
