import shlex
from dataclasses import dataclass, replace

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds, evidence_table, grade
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats, Ints, Mask
from audit.diagnostics.changes import written
from audit.fitting.fit import Fit
from audit.formula.syntax import quote
from audit.numerics.added_columns import AddedColumns, WorkingRegression
from audit.numerics.algebra import inverse_root
from audit.numerics.distributions import f_tail
from audit.plots.over_time import residuals_over_time
from audit.records.figures import Figure
from audit.sampling.folds import stretches

_STRETCHES = 20
_MOST_COLUMNS = 400
_MOST_COLUMNS_DOUBLED = 60


@dataclass(frozen=True)
class Break:
    when: str
    p_value: float
    gain: float
    loss_name: str
    shifts: list[tuple[str, float, float]]  # a coefficient before and after, the clearest change first
    caveat: str
    figure: Figure
    later: str  # the condition that holds after it


@dataclass(frozen=True, eq=False)
class Split:
    before: Mask
    gram: Floats  # this and the score are of the earlier rows
    score: Floats
    root: Floats  # of the inverse information about the change


def measure(subject: Fitted) -> Break | Skip:
    fit = subject.fit
    periods = subject.fit.sample.periods
    time = subject.fit.sample.frame.time
    assert periods is not None and time is not None
    subsample = fit.subsample
    sampled = periods[fit.subsample.positions]
    stretch = stretches(sampled, _STRETCHES)
    rank = len(subsample.working.q)
    early = np.cumsum(np.bincount(stretch))[:-1]
    cuts = np.flatnonzero(np.minimum(early, subsample.rows - early) >= max(0.15 * subsample.rows, rank + 3))
    if not len(cuts) or rank > _MOST_COLUMNS:
        return Skip("There are too few rows or periods to fit the model twice.", "inconclusive")
    split = _best_split(subsample.working, stretch, cuts)
    # Groups in time are far too few for a test of this many columns; _p_value allows for dependence instead.
    addition = replace(subsample.working, root_weights=np.ones(subsample.rows), groups=None).add(
        subsample.working.q * split.before
    )
    if not addition.df or addition.df_resid < 3:
        return Skip("The formula already lets every coefficient change with time.")
    # Neighbouring split points overlap, so the search counts as half as many tests.
    p_value = min(1.0, _p_value(addition, sampled, fit.inference.periods == fit.n) * max(len(cuts) / 2, 1))
    start = float(fit.sample.take(time.values)[subsample.positions][~split.before].min())
    figure = residuals_over_time(fit, start)
    gain = subsample.gain(addition.saving)
    when = time.text(start) if time.is_date else f"{subject.plan.time} = {time.text(start)}"
    later = f"{quote(subject.plan.time or '')} >= {repr(time.text(start)) if time.is_date else time.text(start)}"
    return Break(when, p_value, gain, subsample.loss.name, _shifts(fit, split), subsample.caveat, figure, later)


def _best_split(working: WorkingRegression, stretch: Ints, cuts: Ints) -> Split:
    parts = [(working.q[:, rows], working.residuals[rows]) for rows in stretch == np.arange(cuts[-1] + 1)[:, None]]
    grams = np.cumsum([q @ q.T for q, _ in parts], axis=0)
    scores = np.cumsum([q @ e for q, e in parts], axis=0)
    splits = (
        Split(stretch <= c, grams[c], scores[c], inverse_root(grams[c] - grams[c] @ grams[c], 1e-9)) for c in cuts
    )
    return max(splits, key=lambda split: float(np.square(split.score @ split.root).sum()))


def _p_value(addition: AddedColumns, periods: Ints, single: bool) -> float:
    left = addition.residuals
    noise = max(float(left @ left), 1e-300) / addition.df_resid * _long_run_inflation(left, periods, single)
    statistic = float(addition.effects @ addition.effects) / addition.df / noise
    return max(addition.p_value, f_tail(statistic, addition.df, addition.df_resid))


def _shifts(fit: Fit, split: Split) -> list[tuple[str, float, float]]:
    to_coefficients = fit.subsample.to_coefficients
    change = split.root @ (split.root.T @ split.score)
    gap = to_coefficients @ change
    late = fit.beta - to_coefficients @ (split.gram @ change)
    clarity = np.abs(gap) / np.linalg.norm(to_coefficients @ split.root, axis=1).clip(1e-300)
    ranked = [j for j in np.argsort(-clarity)[:5] if fit.estimated[j]]
    return [(fit.design.names[j], float(late[j] + gap[j]), float(late[j])) for j in ranked]


def _long_run_inflation(residuals: Floats, periods: Ints, single: bool) -> float:
    """How much shocks that a period shares, or that last, widen a comparison of two stretches of time."""
    sums = np.bincount(periods, residuals)[np.bincount(periods) > 0]
    if len(sums) < 8 or not sums.any():
        return 1.0
    persistence = float(np.clip(sums[1:] @ sums[:-1] / (sums @ sums) + 4 / len(sums), 0, 0.98))
    shared = 1.0 if single else max(1.0, float(sums @ sums / (residuals @ residuals)))
    return shared * (1 + persistence) / (1 - persistence)


def judge(found: Break, thresholds: Thresholds) -> Judgement:
    numbers = {"p_value": found.p_value}
    if found.p_value >= thresholds["p"] or not found.shifts:
        return Judgement("pass", "The coefficients show no clear change over time." + found.caveat, "", 0, numbers)
    name, before, after = found.shifts[0]
    label = "the intercept" if name == "Intercept" else f"that of {name}"
    status = grade(found.gain, thresholds)
    consequence = (
        f"The coefficients change around {found.when} (adjusted {prose.p_value(found.p_value)}): {label} goes from "
        f"about {prose.number(before)} to {prose.number(after)}, and fitting the two periods apart "
        f"cuts the {found.loss_name} by "
        f"{prose.percent(found.gain)}.{found.caveat}"
    )
    evidence = evidence_table(
        "The two periods", {"Coefficient": "text", "Before": "number", "After": "number"}, found.shifts
    )
    remedy = f"Find what changed. Then fit the later period with --where {shlex.quote(found.later)}, or let terms vary."
    action = "" if status == "info" else remedy
    cause = f"a change around {found.when}"
    return Judgement(status, consequence, action, found.gain, numbers, evidence, [found.figure], cause)


def isolate(subject: Fitted, found: Break, thresholds: Thresholds) -> Remedy[Fitted] | None:
    if subject.fit.design.width > _MOST_COLUMNS_DOUBLED:
        return None
    formula = written(subject.fit)
    period = f"I({found.later})"
    split = formula.adding(period, *(f"{period}:{text}" for text in formula.terms.values()))
    trials = subject.tried([split]) or subject.tried([formula.adding(period)])
    return replace(subject.remedy(trials[0]), condition="when the two periods may differ") if trials else None


CHECK: Check[Fitted, Break] = Check(
    name="structural-break",
    question="Do the coefficients hold over time?",
    fault="the coefficients change over time",
    rule="Tries every split of the time axis in its middle 70%, and takes the largest Chow F statistic. Its "
    "p-value must be under {p:g}, after allowing for the search, for unequal spread and for "
    "autocorrelation. Warns when fitting the two periods separately cuts the loss by {warn:.0%}. A large "
    "file is sampled.",
    remedy="Find what changed; then fit the later period with `where`, or interact the terms with the period.",
    value="the relative fall in loss",
    needs=(
        needs.time,
        needs.inference,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.002, "warn": 0.02},
    isolate=isolate,
    may_follow=("linearity",),
    powered_from=100,
)
