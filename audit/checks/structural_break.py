from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.arrays import Floats, Ints
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds, grade, table
from audit.checks.serial_dependence import residuals_over_time
from audit.checks.subject import Subject
from audit.fitting.algebra import inverse_root
from audit.fitting.distributions import f_tail
from audit.fitting.folds import stretches
from audit.fitting.probe import Working
from audit.records.figures import Figure

_STRETCHES = 20
_MOST_COLUMNS = 400


@dataclass(frozen=True)
class Break:
    when: str
    p_value: float
    gain: float
    shifts: list[tuple[str, float, float]]  # a coefficient before and after, the clearest change first
    caveat: str
    figure: Figure


def measure(subject: Subject) -> Break | Skip:
    fit, periods, time = subject.fit, subject.fit.sample.periods, subject.fit.sample.frame.time
    if periods is None or time is None:
        return Skip("No time column was declared.")
    if skip := subject.lacks_inference():
        return skip
    probe, q = fit.probe, fit.probe.working.q
    stretch = stretches(periods[probe.positions], _STRETCHES)
    early = np.cumsum(np.bincount(stretch))[:-1]
    cuts = np.flatnonzero(np.minimum(early, probe.rows - early) >= max(0.15 * probe.rows, len(q) + 3))
    if not len(cuts) or len(q) > _MOST_COLUMNS:
        return Skip("There are too few rows or periods to fit the model twice.", "inconclusive")

    inside = [(q[:, stretch == part], probe.working.residuals[stretch == part]) for part in range(cuts[-1] + 1)]
    grams, scores = np.cumsum([z @ z.T for z, _ in inside], axis=0), np.cumsum([z @ e for z, e in inside], axis=0)
    roots = {cut: inverse_root(grams[cut] - grams[cut] @ grams[cut], 1e-9) for cut in cuts}
    cut = max(cuts, key=lambda cut: float(np.square(scores[cut] @ roots[cut]).sum()))
    before = stretch <= cut
    # Groups in time are far too few for a test of this many columns; dependence is allowed for below instead.
    working = Working(q, probe.working.residuals, np.ones(probe.rows), None, probe.working.free_dispersion)
    addition = working.add(q * before)
    if not addition.df or addition.df_resid < 3:
        return Skip("The formula already lets every coefficient change with time.")

    left = working.residuals - addition.effects @ addition.q
    inflation = _long_run_inflation(left, periods[probe.positions], fit.inference.periods == fit.n)
    statistic = float(addition.effects @ addition.effects) / addition.df / (float(left @ left) / addition.df_resid)
    p_value = max(addition.p_value, f_tail(statistic / inflation, addition.df, addition.df_resid))

    change = roots[cut] @ (roots[cut].T @ scores[cut])
    gap, late = probe.to_coefficients @ change, fit.solution.beta - probe.to_coefficients @ (grams[cut] @ change)
    clarity = np.abs(gap) / np.linalg.norm(probe.to_coefficients @ roots[cut], axis=1).clip(1e-300)
    ranked = [j for j in np.argsort(-clarity)[:5] if fit.solution.estimated[j]]
    shifts = [(fit.design.names[j], float(late[j] + gap[j]), float(late[j])) for j in ranked]
    start = float(fit.sample.take(time.values)[probe.positions][~before].min())
    p_value, gain = min(1.0, p_value * len(cuts) / 2), probe.gain(addition.saving)
    return Break(time.text(start), p_value, gain, shifts, probe.caveat, residuals_over_time(fit, start))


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
    status = grade(found.gain, thresholds)
    consequence = (
        f"The coefficients change around {found.when} ({prose.p_value(found.p_value)}): {name} goes from "
        f"{prose.number(before)} to {prose.number(after)}, and fitting the two periods apart cuts the loss by "
        f"{prose.percent(found.gain)}.{found.caveat}"
    )
    evidence = table("The two periods", {"Coefficient": "text", "Before": "number", "After": "number"}, found.shifts)
    action, cause = "" if status == "info" else CHECK.remedy, f"a change around {found.when}"
    return Judgement(status, consequence, action, found.gain, numbers, evidence, [found.figure], cause)


CHECK: Check[Subject, Break] = Check(
    name="structural-break",
    question="Do the coefficients hold over time?",
    rule="The largest Chow F over split points in the middle 70% of time, allowing for unequal spread, serial "
    "dependence and the search, at p < {p:g}. Warns when fitting the two periods apart cuts the loss by {warn:.0%}.",
    remedy="Find what changed; then fit the later period with `where`, or interact the terms with the period.",
    value="the relative fall in loss",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 0.02},
    may_follow=("unit-root",),
    powered_from=100,
)
