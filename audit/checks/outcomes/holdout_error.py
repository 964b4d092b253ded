import math
from dataclasses import dataclass, replace

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, grade
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.models.loss import RMSE
from audit.records.findings import ALARMS
from audit.scoring.dynamic import MOST_PERIODS, DynamicForecast
from audit.scoring.holdout import MOST_REPEATED
from audit.scoring.predictions import Predictions

_FEWEST_ROWS = 10
_PATHS = 2_000


@dataclass(frozen=True)
class DynamicError:
    """Of a forecast that runs on its own predictions."""

    rmse: float
    one_step: float  # held out
    expected: float  # if its one-step errors were as they were in training
    p_value: float
    periods: int
    actual: float  # this and `predicted` are where they lie farthest apart
    predicted: float


@dataclass(frozen=True)
class Degradation:
    loss_name: str
    expected: float
    found: float
    z: float
    recalibrated: float  # the loss once the overall level is right
    off_level: float  # by what factor events are more or fewer than expected, which moves their loss by itself
    earlier: str  # what the expected loss is of
    dynamic: DynamicError | None


@dataclass(frozen=True)
class Repeats:
    repeated: int
    rows: int


def measure(subject: Subject) -> Degradation | Repeats | Skip:
    assert subject.test is not None
    file = subject.test.file
    if not file.is_fresh:
        return Repeats(file.repeated, file.rows)
    inside = subject.held_out
    outside = subject.test.scored.predictions
    if not outside.n and subject.test.scored.sample.n:
        response = prose.listing(subject.model.encoding.response_columns)
        return Skip(
            f"No row of the test file has {response}, so its rows are predicted and nothing is tested.", "inconclusive"
        )
    if outside.n < _FEWEST_ROWS:
        return Skip(f"Fewer than {_FEWEST_ROWS} test rows could be scored.", "inconclusive")
    if not min(inside.mean_loss, outside.mean_loss) > 0:
        return Skip("One of the two samples is predicted without error, so there is no ratio.", "inconclusive")
    before, before_error = _log_mean_deviance(inside)
    after, after_error = _log_mean_deviance(outside)
    z = (after - before) / max(math.hypot(before_error, after_error), 1e-300)
    earlier = "on the audited rows" if subject.model.is_given else "of cross-validation"
    off_level = 1.0 if inside.family.free_dispersion else subject.backtests[-1].overall.ratio
    dynamic = subject.test.dynamic
    error = _dynamic_error(dynamic, inside) if dynamic and dynamic.predictions.n else None
    return Degradation(
        inside.loss.name, inside.error, outside.error, z, outside.bounded.recalibrated.error, off_level, earlier, error
    )


def _log_mean_deviance(predictions: Predictions) -> tuple[float, float]:
    """With its standard error. On the log scale, the ratio of two mean losses is nearer to normal."""
    mean = max(predictions.mean_loss, 1e-300)
    return math.log(mean), predictions.standard_error(predictions.losses / mean, predictions.groups)


def _dynamic_error(dynamic: DynamicForecast, inside: Predictions) -> DynamicError:
    """Errors pile up even in a sound model, so the yardstick is held-out errors, resampled and carried forward."""
    steps = np.arange(len(dynamic.impulse))
    carried = np.tril(dynamic.impulse[np.abs(steps[:, None] - steps)])
    drawn = inside.at_most(_PATHS * 10)
    residuals = drawn.y - drawn.predicted
    shocks = inside.sample.random("dynamic forecast").choice(residuals, (len(steps), _PATHS))
    rows = np.bincount(dynamic.steps, minlength=len(steps))
    with np.errstate(over="ignore", invalid="ignore"):
        simulated = rows @ np.square(carried @ shocks) / rows.sum()
    found = dynamic.predictions.under(RMSE)
    worst = int(np.argmax(found.losses))
    p_value = (1 + np.count_nonzero(simulated >= found.mean_loss)) / (1 + _PATHS)
    return DynamicError(
        found.error,
        inside.under(RMSE).error,
        math.sqrt(np.median(simulated)),
        p_value,
        len(steps),
        found.y[worst],
        found.predicted[worst],
    )


def judge(change: Degradation | Repeats, thresholds: Thresholds) -> Judgement:
    if isinstance(change, Repeats):
        consequence = (
            f"{change.repeated:,} of the {change.rows:,} test rows are also training rows, so the test file's error "
            "flatters the model."
        )
        return Judgement("warn", consequence, "Give rows that the model has not seen.", 1, is_root=True)
    judgement = _one_step(change, thresholds)
    return _with_dynamic_error(judgement, change.dynamic, thresholds) if change.dynamic else judgement


def _one_step(change: Degradation, thresholds: Thresholds) -> Judgement:
    ratio = change.found / change.expected
    consequence = (
        f"On the test file {change.loss_name} is {prose.number(change.found, 4)}, {prose.number(ratio)} times the "
        f"{prose.number(change.expected, 4)} {change.earlier}."
    )
    if not change.z > thresholds["z"]:
        if ratio >= thresholds["fail"]:
            consequence += " A few rows may account for that, so look at the largest errors."
        return Judgement(
            "inconclusive" if ratio >= thresholds["fail"] else "pass", consequence, "", ratio, {"z": change.z}
        )
    status = grade(ratio, thresholds)
    by_level = change.recalibrated / change.expected < thresholds["warn"] or change.off_level >= ratio
    cause = "calibration" if by_level else ""
    return Judgement(
        status, consequence, "" if status == "info" else CHECK.remedy, ratio, {"z": change.z}, symptom_of=cause
    )


def _with_dynamic_error(judgement: Judgement, error: DynamicError, thresholds: Thresholds) -> Judgement:
    times = error.rmse / max(error.one_step, 1e-300)
    consequence = (
        f"{judgement.consequence} Fed its own forecasts for {prose.count(error.periods, 'period')}, its RMSE is "
        f"{prose.number(error.rmse)}, or {prose.number(times, 2)} times the held-out error of one step; "
        f"about {prose.number(error.expected)} is to be expected."
    )
    numbers = {**judgement.numbers, "dynamic_rmse": error.rmse, "dynamic_p": error.p_value}
    surprising = error.p_value < thresholds["p_dynamic"] and error.rmse >= thresholds["warn"] * error.expected
    if not surprising and times < thresholds["dynamic"]:
        return replace(judgement, consequence=consequence, numbers=numbers)
    consequence += f" At worst it predicts {prose.number(error.predicted)} for an actual {prose.number(error.actual)}."
    return replace(
        judgement,
        status=judgement.status if judgement.status in ALARMS else "warn",
        consequence=consequence,
        action="Use it only one step ahead, or quote this error for forecasts of that length.",
        value=max(judgement.value, times),
        numbers=numbers,
        symptom_of="",
    )


CHECK: Check[Subject, Degradation | Repeats] = Check(
    name="holdout-error",
    question="Does the error hold up on the test file?",
    fault="the test file does not confirm its accuracy",
    rule="Compares the loss on the test file with the held-out loss. The rise must be beyond chance (z > "
    "{z:g}). Warns at {warn:g} times the held-out loss, and fails at {fail:g} times. Also warns when "
    f"{MOST_REPEATED:.0%} of the test rows are copies of training rows. If lags of the response are "
    f"predictors, the model is also fed its own forecasts, for up to {MOST_PERIODS} periods. That warns "
    "when the RMSE is {dynamic:g} times the held-out RMSE, or {warn:g} times what is expected over so "
    "many periods (p < {p_dynamic:g}).",
    remedy="Find how the test rows differ, and quote their error.",
    value="the ratio of test loss to held-out loss",
    needs=(needs.new_rows, needs.predictions),
    measure=measure,
    judge=judge,
    thresholds={"z": 3, "warn": 1.25, "fail": 2, "p_dynamic": 0.005, "dynamic": 3},
    may_follow=("extrapolation",),
)
