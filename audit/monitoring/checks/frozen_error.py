import math
from dataclasses import dataclass

from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, grade
from audit.common import prose
from audit.drift import dependence, shifts, wording
from audit.monitoring.signed_loss import baseline_loss
from audit.monitoring.window import RefreshedRows

_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Losses:
    name: str
    before: float
    now: float
    log_se: float  # of the log of their ratio
    rows: int
    hint: str  # on the response
    hidden: str  # a fault of the outcomes that effects which are estimated anew would absorb


def measure(window: RefreshedRows) -> Losses | Skip:
    if skip := window.lacks_outcomes():
        return skip
    frozen = window.baseline.model
    errors = window.scored.predictions
    rows = window.scored.model.usable.mask
    if not frozen.mean_loss or frozen.mean_loss_se is None:
        return Skip("The audit had no held-out error to compare with.", "inconclusive")
    if len(errors.y) < _FEWEST_ROWS:
        return Skip(f"Only {prose.count(len(errors.y), 'row')} can be scored.", "inconclusive")
    before = frozen.mean_loss_se / frozen.mean_loss
    reference = window.baseline.reference
    own = errors.standard_error(errors.losses, errors.groups)
    # Few rows may miss the tail, and few groups their dependence, so the baseline's noise sets a floor.
    worth_before = frozen.rows_scored / dependence.inflation(reference.companions, reference.residuals)
    worth_now = len(errors.y) / dependence.inflation(window.new_and_old.companions_of(rows), reference.residuals)
    now = max(before * math.sqrt(worth_before / worth_now), own / (errors.mean_loss or 1))
    log_se = math.hypot(before, now) * errors.loss.exponent
    losses = baseline_loss(window.baseline), window.loss
    return Losses(errors.loss.name, *losses, log_se, window.scored_rows, _hint(window), _hidden(window))


def _hidden(window: RefreshedRows) -> str:
    name = window.baseline.model.encoding.response_columns[0]
    before, now = window.columns[name], window.new_and_old.summaries[name]
    if not window.has_seen_outcomes or before.minimum is None or before.maximum is None or now.median is None:
        return ""
    if now.minimum == now.maximum:
        return f"{name} has one value in every row."
    if factor := shifts.rescaled(before, now):
        return wording.units_question(name, factor)
    is_apart = not before.minimum <= now.median <= before.maximum
    return f"Most values of {name} lie outside its range at sign-off." if is_apart else ""


def _hint(window: RefreshedRows) -> str:
    errors = window.scored.predictions
    name = window.baseline.model.encoding.response_columns[0]
    if not errors.family.binary and (
        factor := shifts.rescaled(window.columns[name], window.new_and_old.summaries[name])
    ):
        return wording.units_question(name, factor)
    if window.has_seen_outcomes:
        return ""
    predicted, actual = (prose.number(errors.mean(values)) for values in (errors.predicted, errors.y))
    return f"On average it predicts {predicted}, and the outcome is {actual}."


def judge(losses: Losses, thresholds: Thresholds) -> Judgement:
    ratio = losses.now / losses.before
    z = math.log(max(ratio, 1e-300)) / max(losses.log_se, 1e-12)
    numbers = {"loss": losses.now, "baseline_loss": losses.before, "z": z, "rows": losses.rows}
    consequence = (
        f"The frozen model's {losses.name} is {prose.number(losses.now)} on {prose.count(losses.rows, 'row')}, "
        f"{prose.number(ratio)} times the {prose.number(losses.before)} held out at sign-off"
    )
    is_rise = z > thresholds["z"] and ratio >= thresholds["warn"]
    if losses.hidden and not is_rise:
        consequence = f"{losses.hidden} The absorbed effects are estimated anew, so the error does not show that."
        return Judgement("warn", consequence, "Check the outcomes' units and source.", ratio, numbers, is_root=True)
    if z < -thresholds["z"]:
        return Judgement("pass", f"{consequence}: a fall that is beyond chance.", "", ratio, numbers)
    if z <= thresholds["z"]:
        if ratio >= thresholds["fail"]:
            return Judgement(
                "inconclusive", f"{consequence}, but these rows are too noisy to tell.", "", ratio, numbers
            )
        return Judgement("pass", f"{consequence}, which could be chance.", "", ratio, numbers)
    if (status := grade(ratio, thresholds)) == "info":
        return Judgement(status, f"{consequence}: a real rise, but a small one.", "", ratio, numbers)
    return Judgement(
        status, f"{consequence}. {losses.hint}".strip(), CHECK.remedy, ratio, numbers, cause="a rise in error"
    )


CHECK: Check[RefreshedRows, Losses] = Check(
    name="frozen-error",
    question="Does the signed model still predict as well?",
    fault="the predictions are less accurate than at sign-off",
    rule="Scores the new rows with the signed coefficients, and compares that loss with the held-out loss at "
    "sign-off. The rise must be beyond chance (z > {z:g}). Warns at {warn:g} times the signed loss, and "
    "fails at {fail:g} times. Where absorbed effects are estimated anew, it also warns on outcomes that are constant, "
    "rescaled or mostly outside their signed range.",
    remedy="If the inputs and outcomes are sound, the model is out of date: audit and sign it again.",
    value="the ratio of the two losses",
    measure=measure,
    judge=judge,
    thresholds={"z": 3.2, "warn": 1.10, "fail": 1.25},
    may_follow=("input-drift",),
)
