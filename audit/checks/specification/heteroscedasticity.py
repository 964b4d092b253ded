from dataclasses import dataclass, replace

import numpy as np

from audit.checks.framework import advice, narrow_intervals, needs
from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.checks.framework.narrow_intervals import Understatement, judge_understatement, understatement
from audit.common import prose
from audit.diagnostics.small_samples import SMALL
from audit.diagnostics.trials import trial_fit
from audit.diagnostics.unequal_spread import spread_p_values, variance_ratio_p_values
from audit.diagnostics.variance_function import spread_model
from audit.fitting.fit import Fit
from audit.records.base import SE_TYPES


@dataclass(frozen=True)
class Spread:
    p_values: dict[str, float]
    short: Understatement


def measure(subject: Fitted) -> Spread | Skip:
    fit = subject.fit
    among = variance_ratio_p_values(fit) < 0.05
    short = understatement(subject, "HC3", tuple(kind for kind in SE_TYPES if kind != "classical"), among)
    if short is None:
        return Skip("No focal coefficient has a robust standard error.")
    p_values = spread_p_values(fit, subject.focal)
    column = fit.design.names.index(short.name)
    if min(p_values.values()) <= 0.05 and fit.subsample.whole:
        short = replace(short, implied=_implied_ratio(fit, column))
    return Spread(p_values, short)


def _implied_ratio(fit: Fit, column: int) -> float:
    q = fit.subsample.working.q
    direction = fit.subsample.to_coefficients[column]
    variances = spread_model(fit, q, direction[None])(q)
    return float(np.sqrt(np.average(variances, weights=np.square(direction @ q)) / variances.mean()))


def judge(spread: Spread, thresholds: Thresholds) -> Judgement:
    numbers = spread.p_values
    p_value = min(numbers.values())
    if p_value >= thresholds["p"]:
        consequence = "The residual spread shows no clear change with the predictors."
        return Judgement("pass", consequence, value=spread.short.ratio, numbers=numbers)
    found = f"The residual spread changes with the predictors ({prose.p_value(p_value)})."
    judgement = judge_understatement(spread.short, found, thresholds, numbers, [])
    return replace(judgement, explains=() if spread.short.covered else ("interval-coverage", "stability"))


def isolate(subject: Fitted, spread: Spread, thresholds: Thresholds) -> Remedy[Fitted] | None:
    """The fit weighted by the smoothed variance."""
    fit = trial_fit(subject.fit)
    if not fit.regular:
        return None
    q = fit.subsample.working.q
    variances = spread_model(fit, q, fit.subsample.to_coefficients[[fit.design.names.index(spread.short.name)]])(q)
    weights = np.ones(len(fit.sample.mask))
    weights[fit.sample.in_table(fit.subsample.positions)] = fit.subsample.weights / variances
    weighted = fit.refit.on(replace(fit.sample, table_weights=weights))
    before = None if fit is subject.fit else subject.refitted(fit)
    return Remedy(subject.refitted(weighted), "when rows are weighted by their spread", before)


CHECK: Check[Fitted, Spread] = Check(
    name="heteroscedasticity",
    question="Does changing spread make classical intervals too narrow?",
    fault="the errors are larger for some rows than for others",
    rule="Tests by Koenker's test, by each focal coefficient's ratio of HC2 to classical variance and, on up to "
    f"{SMALL} rows, by a permutation test of the residuals' size against the fitted values. One must give "
    "p < {p:g}. " + narrow_intervals.RULE.format(robust="HC3") + narrow_intervals.IMPLIED,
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
    fixes=advice.logarithms,
    isolate=isolate,
    may_follow=("influence", "linearity", "structural-break", "cluster-influence"),
    powered_from=100,
)
