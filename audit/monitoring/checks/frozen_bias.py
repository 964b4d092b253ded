import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, grade
from audit.common import prose
from audit.monitoring.window import RefreshedRows

_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Bias:
    predicted: float
    actual: float
    factor: float  # between the two, at least 1; in odds for a two-valued response
    z: float


def measure(window: RefreshedRows) -> Bias | Skip:
    if skip := window.lacks_outcomes():
        return skip
    family = window.scored.family
    if family.least_squares:
        return Skip("Here the frozen model's error already shows any bias.")
    (backtest,) = window.backtests
    gap = backtest.overall
    rows = backtest.predictions.total_trials
    if backtest.predictions.n < _FEWEST_ROWS and not backtest.is_table:
        return Skip(f"Only {prose.count(backtest.predictions.n, 'row')} can be scored.", "inconclusive")
    # Half an event keeps a file with none from an infinite factor.
    seen = np.clip([gap.actual, gap.expected], 0.5 / rows, 1 - 0.5 / rows)
    factor = math.exp(np.ptp(special.logit(seen))) if family.proportion else gap.ratio
    return Bias(gap.expected, gap.actual, factor, abs(gap.actual - gap.expected) / max(gap.se, 1e-300))


def judge(bias: Bias, thresholds: Thresholds) -> Judgement:
    numbers = {"predicted": bias.predicted, "actual": bias.actual, "z": bias.z}
    consequence = (
        f"On average the frozen model predicts {prose.number(bias.predicted)}, and the outcome is "
        f"{prose.number(bias.actual)}"
    )
    if not bias.z > thresholds["z"]:
        if bias.factor >= thresholds["fail"]:
            return Judgement(
                "inconclusive", f"{consequence}, but these rows are too noisy to tell.", "", bias.factor, numbers
            )
        return Judgement("pass", f"{consequence}, which could be chance.", "", bias.factor, numbers)
    if (status := grade(bias.factor, thresholds)) == "info":
        return Judgement(status, f"{consequence}: a real gap, but a small one.", "", bias.factor, numbers)
    consequence += f": its predictions are too {'high' if bias.predicted > bias.actual else 'low'} across the board."
    return Judgement(status, consequence, CHECK.remedy, bias.factor, numbers)


CHECK: Check[RefreshedRows, Bias] = Check(
    name="frozen-bias",
    question="Does the signed model still predict the right rate or mean?",
    fault="the predictions are too high or too low on average",
    rule="For families other than gaussian, whose loss can fall when outcomes become rarer or smaller. Compares the "
    "mean outcome with the mean prediction, at z > {z:g} with the noise of the signed intercept counted. Warns when "
    "they differ by a factor of {warn:g}, in odds for a two-valued response, and fails from {fail:g}. It follows "
    "`calibration` where that alarms too.",
    remedy="Check that outcomes are complete and have had time to mature. If so, recalibrate, or audit and sign again.",
    value="that factor",
    measure=measure,
    judge=judge,
    thresholds={"z": 3.5, "warn": 1.25, "fail": 2.0},
    may_follow=("input-drift",),
)
