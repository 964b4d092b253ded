import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.samples import Backtested
from audit.common import prose
from audit.formula.design import design_width
from audit.numerics.added_columns import WorkingRegression
from audit.numerics.distributions import chi_square_tail
from audit.numerics.splines import spline_basis
from audit.records.findings import WORST_FIRST, Status
from audit.scoring.backtest import Backtest
from audit.scoring.predictions import Predictions

_MOST_ROWS = 50_000
_FEWEST_EVENTS = 5
_FEWEST_ROWS = 10
# In simulation, the test over a few dependent groups rejects about this many times too often.
_GROUPED_EXCESS = 5
_CONFIRMATION = 10
_REMOTE_ROWS = 2
_FLOOR = 0.02  # of the mean prediction
# Where the mean is no yardstick, as of a temperature, this many standard deviations of the outcome stand in.
_SDS = 2.5


@dataclass(frozen=True)
class Miscalibration:
    where: str
    is_new: bool
    p_value: float
    error: float  # the mean gap between predictions and the outcomes that go with them
    scale: float  # the rate of the rarer class, or the mean
    yardstick: str
    is_overall: bool  # the level is wrong, and not only the shape
    totals: str  # a clause on actual and expected
    events: float  # rows, for a continuous response


def measure(subject: Backtested) -> list[Miscalibration] | Skip:
    testable = [
        each
        for each in subject.backtests
        if _events(each.predictions) >= _FEWEST_EVENTS and (each.predictions.n >= _FEWEST_ROWS or each.is_table)
    ]
    found = [_miscalibration(each, len(testable)) for each in testable]
    return [each for each in found if each.scale > 0] or Skip(
        "There are too few rows or events to tell.", "inconclusive"
    )


def _events(predictions: Predictions) -> float:
    """Seen or expected, whichever is more."""
    if predictions.family.events:
        rates = map(predictions.mean, (predictions.y, predictions.predicted))
        return predictions.total_trials * max(min(rate, 1 - rate) for rate in rates)
    return float(
        predictions.n
        if predictions.family.free_dispersion
        else max(np.count_nonzero(predictions.y), predictions.predicted.clip(max=1).sum())
    )


def _miscalibration(backtest: Backtest, samples: int) -> Miscalibration:
    predictions = backtest.predictions
    overall = backtest.overall
    level_p = overall.p_value
    shape = _misfit if backtest.is_table else _shape
    shape_p, shape_error = (1.0, 0.0) if backtest.level_only else shape(backtest, predictions)
    if backtest.own_fit is not None and min(level_p, shape_p) < 0.05:
        # A fold's own events lower its predictions, which looks like miscalibration where predictions vary little.
        level_p = max(level_p, backtest.gap(backtest.own_fit).p_value / _CONFIRMATION)
        shape_p = max(shape_p, _shape(backtest, backtest.own_fit)[0] / _CONFIRMATION)
    gap = abs(overall.actual - overall.expected)
    error = max(gap, shape_error if shape_p < 0.05 else 0.0)
    return Miscalibration(
        where=backtest.where,
        is_new=backtest.is_new,
        p_value=min(1.0, 2 * samples * min(level_p, shape_p)),
        error=error,
        **_scale(predictions, overall.actual, overall.expected),
        is_overall=gap >= 0.7 * error,
        totals=_totals(predictions, overall.actual, overall.expected),
        events=_events(predictions),
    )


def _scale(predictions: Predictions, actual: float, expected: float) -> dict[str, Any]:
    """The smaller of the two means, so that half the expected is as far off as twice."""
    family = predictions.family
    yardstick = "the base rate" if family.events else "the mean"
    if family.proportion and actual + expected > 1:
        actual, expected = 1 - actual, 1 - expected
        yardstick = "the rate of the rarer outcome" if family.events else "one minus the mean"
    mean = max(min(actual, expected), max(actual, expected) / 100)
    if family.least_squares:
        spread = _SDS * math.sqrt(predictions.mean(np.square(predictions.y - actual)))
        if np.ptp(predictions.y) and (predictions.y.min() < 0 or not 0 < mean < spread):
            return {"scale": spread, "yardstick": ""}
        mean = abs(mean)
    return {"scale": mean, "yardstick": yardstick}


def _totals(predictions: Predictions, actual: float, expected: float) -> str:
    family = predictions.family
    if family.free_dispersion or (predictions.sample.weighted and not family.grouped):
        return f"the outcome averages {prose.number(actual)}, where {prose.number(expected)} is predicted"
    rows = predictions.total_trials
    rates = f" ({prose.percent(actual)} against {prose.percent(expected)})" if family.events else ""
    return f"there are {actual * rows:,.0f} events, where {prose.total(expected * rows)} are expected{rates}"


def _shape(backtest: Backtest, whole: Predictions) -> tuple[float, float]:
    """A score test of recalibrating by a spline in the predictions' ranks, and the mean gap that the spline finds."""
    drawn = whole.at_most(_MOST_ROWS)
    family = drawn.family
    # Predictions near certainty, as a tree makes, would have all the weight or none. So would their extreme values.
    mean = float(drawn.predicted.mean())
    room = _FLOOR * min(mean, 1 - family.proportion * mean)
    mu = (
        drawn.predicted if family.least_squares else drawn.predicted.clip(room, 1 - room if family.proportion else None)
    )
    ranks = np.searchsorted(np.sort(drawn.rates), drawn.rates) / drawn.n
    precision = np.sqrt(drawn.weights / drawn.weights.mean() / family.variance(mu))
    root_weights = precision * family.link.slope(family.link.link(mu), mu)
    residuals = precision * (drawn.y - drawn.predicted)
    working = WorkingRegression(np.zeros((0, drawn.n)), residuals, root_weights, drawn.groups, not family.binary)
    addition = working.add(np.vstack([np.ones(drawn.n), spline_basis(ranks), ranks]))
    explained = float(addition.effects @ addition.effects)
    dispersion = 1.0 if family.binary else (working.sum_of_squares - explained) / max(addition.df_resid, 1)
    # The noise of every coefficient can show as a slope or a curve, and more so on rows beyond those that were fitted.
    crowding = max(_REMOTE_ROWS, design_width(backtest.encoding) / max(addition.df, 1))
    noise = dispersion * (backtest.design_effect + backtest.estimation * crowding * drawn.n / whole.n)
    if not min(explained, noise) > 0:
        return 1.0, 0.0
    # Noise alone would explain about one unit for each degree of freedom.
    signal = math.sqrt(max(0.0, 1 - addition.df * noise / explained))
    gaps = signal * np.abs(addition.effects @ addition.q) / precision
    grouped = 1 if drawn.groups is None else _GROUPED_EXCESS
    p_value = max(addition.p_value * grouped, chi_square_tail(explained / noise, addition.df))
    return min(1.0, p_value * backtest.repeats), drawn.mean(gaps)


def _misfit(backtest: Backtest, table: Predictions) -> tuple[float, float]:
    """Pearson's test of each group's rate once the overall level is right, and the mean gap beyond noise."""
    level = table.recalibrated
    df = table.n - 1
    misfit = float((np.square(level.y - level.predicted) / backtest.variances(level)).sum())
    misfit /= backtest.design_effect + backtest.estimation
    if not 0 < df < misfit or table.groups is not None:
        return 1.0, 0.0
    error = math.sqrt(1 - df / misfit) * table.absolute_error
    return min(1.0, chi_square_tail(misfit, df) * backtest.repeats), error


def _status(found: Miscalibration, thresholds: Thresholds) -> Status:
    value = found.error / found.scale
    if found.p_value >= thresholds["p"]:
        return "pass"
    if value < thresholds["warn"]:
        return "info"
    certain = found.p_value < (0.001 if found.events >= 100 else 1e-6)
    return "fail" if value >= thresholds["fail"] and certain else "warn"


def judge(found: list[Miscalibration], thresholds: Thresholds) -> Judgement:
    # New rows come last and win a tie, since no fix of the formula is known to clear them.
    worst = min(reversed(found), key=lambda entry: WORST_FIRST.index(_status(entry, thresholds)))
    status = _status(worst, thresholds)
    value = worst.error / worst.scale
    numbers = {"p_value": worst.p_value, "mean_error": worst.error}
    if status == "pass" and value >= thresholds["fail"]:
        consequence = f"{worst.where}, {worst.totals}, but these rows are too noisy to tell whether that is chance."
        return Judgement("inconclusive", consequence, "", value, numbers)
    if status == "pass":
        consequence = f"Predictions agree with outcomes, as far as the rows can show. {worst.where}, {worst.totals}."
        return Judgement(
            "pass" if max(each.events for each in found) >= 50 else "inconclusive", consequence, "", value, numbers
        )
    chance = f"adjusted {prose.p_value(worst.p_value)}"
    if worst.is_overall:
        consequence = f"{worst.where}, {worst.totals}, which is beyond chance ({chance})."
    else:
        size = (
            f"{prose.percent(value)} of {worst.yardstick}"
            if worst.yardstick
            else f"{_SDS * value:.2f} SD of the outcome"
        )
        consequence = (
            f"{worst.where}, predictions are too high in some of their range and too low elsewhere: they miss by "
            f"{prose.number(worst.error, 2)} on average, or {size} ({chance})."
        )
    if status == "info":
        return Judgement(status, f"{consequence} That is too little to matter.", "", value, numbers)
    action = "Check that the outcomes are complete. If so, recalibrate." if worst.is_new else CHECK.remedy
    cause = "predictions at the wrong level" if worst.is_overall else "predictions of the wrong shape"
    return Judgement(
        status,
        consequence,
        action,
        value,
        numbers,
        cause=cause,
        symptom_of="discrimination" if worst.is_new and not worst.is_overall else "",
        is_root=worst.is_new,
    )


CHECK: Check[Backtested, list[Miscalibration]] = Check(
    name="calibration",
    question="Do actual outcomes match the expected ones?",
    fault="actual outcomes do not match the predicted ones",
    rule="Tests whether predictions are right on average, and whether they are right across their range. It "
    "runs on held-out rows, a test file or a night, at a Bonferroni-adjusted p < {p:g}. On new rows it "
    "allows for the uncertainty of the coefficients. A model that was fitted here must also show the "
    f"fault on its own rows, at {_CONFIRMATION} times that p. Warns when the mean error is {{warn:.0%}} of "
    f"the mean outcome, or of the rate of the rarer class. For a linear model it uses {_SDS} standard "
    "deviations of the outcome, if that is less than the mean. Fails at {fail:.0%}, if p < 0.001 with 100"
    " events or p < 0.000001 with fewer. The test across the range uses a sample of at most "
    f"{_MOST_ROWS:,} rows.",
    remedy="Change the model, or recalibrate it before its predictions are used.",
    value="the mean error as a share of the mean or the base rate",
    needs=(needs.predictions,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 0.10, "fail": 0.25},
    may_follow=("linearity", "influence", "structural-break", "input-drift"),
    voids=("frozen-bias",),
)
