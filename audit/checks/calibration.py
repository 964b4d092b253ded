from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from audit import prose
from audit.arrays import Ints
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.subject import Subject
from audit.fitting.heldout import Errors
from audit.fitting.probe import Working, bends

_MOST_ROWS = 50_000
# In simulation, the test over a few dependent groups rejects about this many times too often.
_GROUPED_EXCESS = 5


@dataclass(frozen=True)
class Miscalibration:
    where: str
    p_value: float
    error: float  # the mean gap between predicted and observed rates
    rate: float  # of the rarer class
    events: int


def measure(subject: Subject) -> list[Miscalibration] | Skip:
    fit = subject.fit
    if not fit.family.binary:
        return Skip("It applies to a two-valued response.")
    if skip := subject.lacks_held_out():
        return skip
    rows = fit.sample.shuffled[:_MOST_ROWS]
    rows = rows[fit.scored[rows]]
    held_out = Errors(fit.problem.y[rows], fit.family.link.mean(fit.held_out_eta[rows]), fit.sample.weights[rows], True)
    where = "Held out" if fit.n <= _MOST_ROWS else f"Held out, on a seeded sample of {len(rows):,} rows"
    found = [_miscalibration(where, held_out, None if fit.groups is None else fit.groups[rows])]
    if subject.test is not None:
        found.append(_miscalibration("On the test file", subject.test.errors, subject.test.sample.clusters))
    tried = [entry for entry in found if entry]
    adjusted = [replace(entry, p_value=min(1.0, entry.p_value * len(tried))) for entry in tried]
    return adjusted or Skip("There are too few events to tell.", "inconclusive")


def _miscalibration(where: str, errors: Errors, groups: Ints | None) -> Miscalibration | None:
    """A score test of recalibrating by an intercept and a spline in the log odds."""
    y, p, events = errors.y, errors.predicted, int(min(errors.y.sum(), (1 - errors.y).sum()))
    if events < 5:
        return None
    weights = errors.weights / errors.weights.mean()
    root_weights = np.sqrt(weights * p * (1 - p))
    residuals = weights * (y - p) / root_weights
    working = Working(np.zeros((0, len(y))), residuals, root_weights, groups, free_dispersion=False)
    addition = working.add(np.vstack([np.ones(len(y)), bends(special.logit(p))]))
    explained = float(addition.effects @ addition.effects)
    # Noise alone would explain about one unit for each degree of freedom.
    signal = np.sqrt(max(0.0, 1 - addition.df / explained)) if explained else 0.0
    gaps = signal * np.abs(addition.effects @ addition.q) * root_weights / weights
    rate = errors.mean(y)
    p_value = min(1.0, addition.p_value * (1 if groups is None else _GROUPED_EXCESS))
    return Miscalibration(where, p_value, errors.mean(gaps), min(rate, 1 - rate), events)


def judge(found: list[Miscalibration], thresholds: Thresholds) -> Judgement:
    worst = max(found, key=lambda entry: (entry.p_value < thresholds["p"], entry.error / entry.rate))
    value, numbers = worst.error / worst.rate, {"p_value": worst.p_value, "mean_error": worst.error}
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
    "Warns when the mean error is {warn:.0%} of the rarer class's rate. Fails at {fail:.0%}, with p < 0.001 and 100 "
    f"events. It reads a seeded sample of at most {_MOST_ROWS:,} held-out rows.",
    remedy="Mend the formula or the link, or recalibrate before using the probabilities.",
    value="the mean error as a share of the base rate",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 0.10, "fail": 0.25},
    may_follow=("linearity", "overfit", "structural-break"),
)
