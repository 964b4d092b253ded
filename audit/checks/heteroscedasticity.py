from dataclasses import dataclass

import numpy as np
from scipy import special

from audit import prose
from audit.arrays import Floats
from audit.checks import standard_errors
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.standard_errors import Understatement, judge_understatement, understatement
from audit.checks.subject import Subject
from audit.fitting.fit import Fit
from audit.fitting.residual_tests import shape


@dataclass(frozen=True)
class Spread:
    koenker_p: float
    white_p: float  # the smallest among the focal coefficients, times their number
    short: Understatement


def measure(subject: Subject) -> Spread | Skip:
    fit = subject.fit
    if not fit.family.free_dispersion:
        return Skip("The family fixes the variance.")
    if skip := subject.lacks_inference():
        return skip
    white = _white_p_values(fit)
    short = understatement(subject, "HC3", ("HC0", "HC1", "HC2", "HC3", "cluster", "HAC"), among=white < 0.05)
    if short is None or not fit.design.terms:
        return Skip("No focal coefficient has a robust standard error.")
    koenker = subject.tests.breusch_pagan.p_value
    smallest = np.fmin.reduce(white[subject.focal], initial=1.0) * subject.focal.sum()
    return Spread(1.0 if koenker is None else koenker, min(1.0, smallest), short)


def _white_p_values(fit: Fit) -> Floats:
    """For each coefficient: is its HC2 variance above the classical one by more than chance?

    Under constant spread their ratio is a weighted mean of squares, whose tail Satterthwaite's chi-square gives
    even when a few rows carry the weight.
    """
    probe = fit.probe
    squares = np.square(
        probe.to_coefficients / np.linalg.norm(fit.solution.whitener, axis=1).clip(1e-300)[:, None] @ probe.working.q
    )
    kurtosis = np.fmax(shape(probe.working.residuals)[1], 3)
    with np.errstate(invalid="ignore"):
        carriers = squares.sum(axis=1) ** 2 / np.einsum("ij,ij->i", squares, squares) * fit.n / probe.rows
    df = 2 * carriers / (kurtosis - 1)
    return np.asarray(special.chdtrc(df, df * (fit.inference.se["HC2"] / fit.inference.se["classical"]) ** 2))


def judge(spread: Spread, thresholds: Thresholds) -> Judgement:
    numbers = {"koenker_p": spread.koenker_p, "white_p": spread.white_p}
    p_value = min(numbers.values())
    if p_value >= thresholds["p"]:
        consequence = "The residual spread shows no clear change with the predictors."
        return Judgement("pass", consequence, value=spread.short.ratio, numbers=numbers)
    found = f"The residual spread changes with the predictors ({prose.p_value(p_value)})."
    return judge_understatement(spread.short, found, thresholds, numbers, [])


CHECK = Check(
    name="heteroscedasticity",
    question="Does changing spread make classical intervals too narrow?",
    rule="The gate is Koenker's test, or White's for a single coefficient, at p < {p:g}. "
    + standard_errors.RULE.format(robust="HC3"),
    remedy="Use HC3 standard errors; or model the spread with weights or a log response.",
    value="the largest ratio of HC3 to classical standard error",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, **standard_errors.THRESHOLDS},
    may_follow=("influence", "linearity"),
    powered_from=100,
)
