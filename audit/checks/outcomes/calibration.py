from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.numerics.added_columns import WorkingRegression
from audit.numerics.splines import spline_basis
from audit.scoring.predictions import Predictions

_MOST_ROWS = 50_000
# In simulation, the test over a few dependent groups rejects about this many times too often.
_GROUPED_EXCESS = 5
_CONFIRMATION = 10


@dataclass(frozen=True)
class Miscalibration:
    where: str
    p_value: float
    error: float  # the mean gap between predicted and observed rates
    rate: float  # of the rarer class
    events: int


def measure(subject: Subject) -> list[Miscalibration] | Skip:
    held_out = _miscalibration("Held out", subject.held_out)
    if held_out and subject.in_sample and (own_fit := _miscalibration("", subject.in_sample)):
        # A fold's own events lower its predictions, which looks like miscalibration where predictions vary little.
        held_out = replace(held_out, p_value=max(held_out.p_value, own_fit.p_value / _CONFIRMATION))
    tested = subject.test and _miscalibration("On the test file", subject.test.predictions)
    tried = [entry for entry in (held_out, tested) if entry]
    adjusted = [replace(entry, p_value=min(1.0, entry.p_value * len(tried))) for entry in tried]
    return adjusted or Skip("There are too few events to tell.", "inconclusive")


def _miscalibration(where: str, whole: Predictions) -> Miscalibration | None:
    """A score test of recalibrating by an intercept and a spline in the log odds."""
    errors = whole.at_most(_MOST_ROWS)
    if errors.n < whole.n:
        where += f", on a seeded sample of {errors.n:,} rows"
    groups = errors.groups
    y = errors.y
    p = errors.predicted
    events = int(min(errors.y.sum(), (1 - errors.y).sum()))
    if events < 5:
        return None
    weights = errors.weights / errors.weights.mean()
    root_weights = np.sqrt(weights * p * (1 - p))
    residuals = weights * (y - p) / root_weights
    working = WorkingRegression(np.zeros((0, len(y))), residuals, root_weights, groups, free_dispersion=False)
    addition = working.add(np.vstack([np.ones(len(y)), spline_basis(special.logit(p))]))
    explained = float(addition.effects @ addition.effects)
    # Noise alone would explain about one unit for each degree of freedom.
    signal = np.sqrt(max(0.0, 1 - addition.df / explained)) if explained else 0.0
    gaps = signal * np.abs(addition.effects @ addition.q) * root_weights / weights
    rate = errors.mean(y)
    p_value = min(1.0, addition.p_value * (1 if groups is None else _GROUPED_EXCESS))
    return Miscalibration(where, p_value, errors.mean(gaps), min(rate, 1 - rate), events)


def judge(found: list[Miscalibration], thresholds: Thresholds) -> Judgement:
    worst = max(found, key=lambda entry: (entry.p_value < thresholds["p"], entry.error / entry.rate))
    value = worst.error / worst.rate
    numbers = {"p_value": worst.p_value, "mean_error": worst.error}
    if worst.p_value >= thresholds["p"]:
        consequence = "Predicted probabilities agree with observed rates, as far as the events can show."
        return Judgement("pass" if worst.events >= 50 else "inconclusive", consequence, "", value, numbers)
    consequence = (
        f"{worst.where}, predicted probabilities miss the observed rates by {prose.number(100 * worst.error, 2)} "
        f"points on average, or {prose.percent(value)} of the base rate ({prose.p_value(worst.p_value)})."
    )
    if value < thresholds["warn"]:
        return Judgement("info", consequence, "", value, numbers)
    grave = value >= thresholds["fail"] and worst.p_value < 0.001 and worst.events >= 100
    return Judgement("fail" if grave else "warn", consequence, CHECK.remedy, value, numbers)


CHECK: Check[Subject, list[Miscalibration]] = Check(
    name="calibration",
    question="Do predicted probabilities match observed rates?",
    rule="Tests a spline recalibration of the held-out predictions, and of the test file's, at Bonferroni p < {p:g}; "
    f"the p-value is multiplied by {_GROUPED_EXCESS} where rows depend on each other by cluster or time. "
    f"A model that was fitted here must show it in its own fit too, at {_CONFIRMATION} times that p. "
    "Warns when the mean error is {warn:.0%} of the rarer class's rate. Fails at {fail:.0%}, with p < 0.001 and 100 "
    f"events. It reads a seeded sample of at most {_MOST_ROWS:,} rows.",
    remedy="Change the formula or the link, or recalibrate before using the probabilities.",
    value="the mean error as a share of the base rate",
    needs=(
        needs.two_valued,
        needs.predictions,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 0.10, "fail": 0.25},
    may_follow=("linearity", "structural-break"),
)
