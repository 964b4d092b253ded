from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from audit.checks.framework import narrow_intervals, needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.checks.framework.narrow_intervals import Understatement, judge_understatement, understatement
from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.diagnostics.root_causes import cured_by, under_fixes
from audit.diagnostics.unequal_spread import spread_p_values, variance_ratio_p_values
from audit.diagnostics.variance_function import spread_model
from audit.fitting.fit import Fit
from audit.records.base import SE_TYPES


@dataclass(frozen=True)
class Spread:
    p_values: dict[str, float]
    short: Understatement
    fixed_ratios: dict[str, float]


def measure(subject: Fitted) -> Spread | Skip:
    fit = subject.fit
    among = variance_ratio_p_values(fit) < 0.05
    short = understatement(subject, "HC3", tuple(kind for kind in SE_TYPES if kind != "classical"), among)
    if short is None:
        return Skip("No focal coefficient has a robust standard error.")
    p_values = spread_p_values(fit, subject.focal)
    column = fit.design.names.index(short.name)
    if min(p_values.values()) > 0.05:
        return Spread(p_values, short, {})
    if fit.subsample.whole:
        short = replace(short, implied=_implied_ratio(fit, column))
    suspects = np.union1d(np.flatnonzero(subject.focal & (variance_ratio_p_values(fit) < 0.2)), [column])
    return Spread(p_values, short, under_fixes(subject.fit, partial(_largest_ratio, suspects)))


def _implied_ratio(fit: Fit, column: int) -> float:
    q = fit.subsample.working.q
    direction = fit.subsample.to_coefficients[column]
    variances = spread_model(fit, q, direction[None])(q)
    return float(np.sqrt(np.average(variances, weights=np.square(direction @ q)) / variances.mean()))


def _largest_ratio(columns: Ints, fit: Fit, residuals: Floats) -> float:
    """Of these coefficients' HC3 standard errors to their classical ones, on the subsample."""
    working = fit.subsample.working
    pulls = fit.subsample.to_coefficients[columns] @ working.q
    robust = np.linalg.norm(pulls * (residuals / np.maximum(1 - working.leverage, 1e-10)), axis=1)
    noise = np.linalg.norm(residuals) / np.sqrt(len(residuals) - len(working.q))
    return float((robust / (noise * np.linalg.norm(pulls, axis=1)).clip(1e-300)).max())


def judge(spread: Spread, thresholds: Thresholds) -> Judgement:
    numbers = spread.p_values
    p_value = min(numbers.values())
    if p_value >= thresholds["p"]:
        consequence = "The residual spread shows no clear change with the predictors."
        return Judgement("pass", consequence, value=spread.short.ratio, numbers=numbers)
    found = f"The residual spread changes with the predictors ({prose.p_value(p_value)})."
    cured = cured_by(spread.fixed_ratios, lambda ratio: ratio >= thresholds["warn"])
    return replace(judge_understatement(spread.short, found, thresholds, numbers, []), cured_by=cured)


CHECK: Check[Fitted, Spread] = Check(
    name="heteroscedasticity",
    question="Does changing spread make classical intervals too narrow?",
    rule="The gate is Koenker's test, or a test of each focal coefficient's ratio of HC2 to classical variance, at p < "
    "{p:g}. " + narrow_intervals.RULE.format(robust="HC3") + narrow_intervals.IMPLIED,
    remedy="Use HC3 standard errors; or model the spread with weights or a log response.",
    value="the largest ratio of HC3 to classical standard error",
    needs=(
        needs.that(lambda subject: subject.family.free_dispersion, "The family fixes the variance."),
        needs.that(lambda subject: subject.model.design.terms, "There is no predictor for the spread to change with."),
        needs.inference,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, **narrow_intervals.THRESHOLDS},
    may_follow=("influence", "linearity", "structural-break"),
    powered_from=100,
)
