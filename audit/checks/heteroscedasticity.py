from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from audit import prose
from audit.arrays import Floats, Ints
from audit.checks import standard_errors
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.mends import cured_by, under_mends
from audit.checks.spread_model import spread_model
from audit.checks.standard_errors import Understatement, judge_understatement, understatement
from audit.checks.subject import Subject
from audit.fitting.distributions import chi_square_tail
from audit.fitting.fit import Fit
from audit.fitting.residual_tests import shape


@dataclass(frozen=True)
class Spread:
    p_values: dict[str, float]
    short: Understatement
    mended_ratios: dict[str, float]


def measure(subject: Subject) -> Spread | Skip:
    fit = subject.fit
    if not fit.family.free_dispersion:
        return Skip("The family fixes the variance.")
    if not fit.design.terms:
        return Skip("There is no predictor for the spread to change with.")
    if skip := subject.lacks_inference():
        return skip
    among = subject.once(_white_p_values) < 0.05
    short = understatement(subject, "HC3", ("HC0", "HC1", "HC2", "HC3", "cluster", "HAC"), among)
    if short is None:
        return Skip("No focal coefficient has a robust standard error.")
    p_values, column = spread_p_values(subject), fit.design.names.index(short.name)
    if min(p_values.values()) > 0.05:
        return Spread(p_values, short, {})
    if fit.probe.whole:
        short = replace(short, implied=_implied_ratio(fit, column))
    suspects = np.union1d(np.flatnonzero(subject.focal & (subject.once(_white_p_values) < 0.2)), [column])
    return Spread(p_values, short, under_mends(subject, partial(_largest_ratio, suspects)))


def spread_p_values(subject: Subject) -> dict[str, float]:
    """Koenker's, and the smallest of White's among the focal coefficients, times their number."""
    white = np.fmin.reduce(subject.once(_white_p_values)[subject.focal], initial=1.0) * max(subject.focal.sum(), 1)
    return {"koenker_p": _koenker_p(subject), "white_p": min(1.0, float(white))}


def _koenker_p(subject: Subject) -> float:
    """Rows of a small level share their residuals' size even under constant spread, which inflates the statistic."""
    fit, statistic = subject.fit, subject.tests.breusch_pagan.statistic
    df = fit.solution.parameters - fit.solution.spans_constant
    return 1.0 if statistic is None else chi_square_tail(statistic * fit.solution.df_resid / fit.n, df)


def _implied_ratio(fit: Fit, column: int) -> float:
    q, direction = fit.probe.working.q, fit.probe.to_coefficients[column]
    variances = spread_model(fit, q, direction[None])(q)
    return float(np.sqrt(np.average(variances, weights=np.square(direction @ q)) / variances.mean()))


def _largest_ratio(columns: Ints, fit: Fit, residuals: Floats) -> float:
    """Of these coefficients' HC3 standard errors to their classical ones, on the probe."""
    working = fit.probe.working
    pulls = fit.probe.to_coefficients[columns] @ working.q
    robust = np.linalg.norm(pulls * (residuals / np.maximum(1 - working.leverage, 1e-10)), axis=1)
    noise = np.linalg.norm(residuals) / np.sqrt(len(residuals) - len(working.q))
    return float((robust / (noise * np.linalg.norm(pulls, axis=1)).clip(1e-300)).max())


def _white_p_values(subject: Subject) -> Floats:
    """For each coefficient: is its HC2 variance above the classical one by more than chance?

    Under constant spread their ratio is a weighted mean of squares, whose tail Satterthwaite's chi-square gives
    even when a few rows carry the weight.
    """
    fit, probe = subject.fit, subject.fit.probe
    directions = probe.to_coefficients / np.linalg.norm(fit.solution.whitener, axis=1).clip(1e-300)[:, None]
    squares = np.square(directions @ probe.working.q)
    kurtosis = np.fmax(shape(probe.working.residuals)[1], 3)
    with np.errstate(invalid="ignore"):
        carriers = squares.sum(axis=1) ** 2 / np.einsum("ij,ij->i", squares, squares) * fit.n / probe.rows
    # The last divisor is from simulation: the squares of long-tailed errors have a longer tail than a chi-square.
    df = 2 * carriers / (kurtosis - 1) / np.fmin(1 + (kurtosis - 3) / 4, 2)
    return np.asarray(special.chdtrc(df, df * (fit.inference.se["HC2"] / fit.inference.se["classical"]) ** 2))


def judge(spread: Spread, thresholds: Thresholds) -> Judgement:
    numbers = spread.p_values
    p_value = min(numbers.values())
    if p_value >= thresholds["p"]:
        consequence = "The residual spread shows no clear change with the predictors."
        return Judgement("pass", consequence, value=spread.short.ratio, numbers=numbers)
    found = f"The residual spread changes with the predictors ({prose.p_value(p_value)})."
    cured = cured_by(spread.mended_ratios, lambda ratio: ratio >= thresholds["warn"])
    return replace(judge_understatement(spread.short, found, thresholds, numbers, []), cured_by=cured)


CHECK = Check(
    name="heteroscedasticity",
    question="Does changing spread make classical intervals too narrow?",
    rule="The gate is Koenker's test, or White's for a single coefficient, at p < {p:g}. "
    + standard_errors.RULE.format(robust="HC3")
    + standard_errors.IMPLIED,
    remedy="Use HC3 standard errors; or model the spread with weights or a log response.",
    value="the largest ratio of HC3 to classical standard error",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, **standard_errors.THRESHOLDS},
    may_follow=("influence", "linearity", "structural-break"),
    powered_from=100,
)
