from dataclasses import dataclass

import numpy as np

from audit.checks.framework import advice, needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats, Ints, Mask
from audit.diagnostics.residual_tests import residual_tests
from audit.diagnostics.small_samples import SMALL, residual_skewness
from audit.numerics.distributions import binomial_two_sided, critical

_NOMINAL = 0.025


@dataclass(frozen=True)
class Tail:
    share: float  # of rows beyond one end of the 95% prediction interval
    p_value: float


@dataclass(frozen=True)
class Tails:
    jarque_bera_p: float
    sides: list[Tail]  # below, then above
    skewness: tuple[float, float] | None  # in a small file: the L-skewness, and its simulated p-value
    for_prediction: bool


def measure(subject: Fitted) -> Tails | Skip:
    fit = subject.fit
    df = fit.df_resid
    p_value = residual_tests(subject.fit).jarque_bera.p_value
    if df < 3 or p_value is None:
        return Skip("There are too few residual degrees of freedom to tell.", "inconclusive")
    sides = _tails(fit.residuals.standardised, df, fit.sample.dependence_groups)
    return Tails(
        p_value, sides, residual_skewness(fit) if fit.n <= SMALL else None, subject.plan.purpose == "prediction"
    )


def _tails(standardised: Floats, df: float, groups: Ints | None) -> list[Tail]:
    # A row lies outside the interval from the other rows when its standardised residual passes this.
    t = critical(df - 1)
    edge = t * np.sqrt(df / (df - 1 + t**2))
    rows = np.count_nonzero(standardised == standardised)
    effective = rows / (1 if groups is None else _design_factor(np.abs(standardised) > 1.3, groups))
    shares = (np.count_nonzero(beyond) / rows for beyond in (standardised < -edge, standardised > edge))
    return [Tail(share, binomial_two_sided(round(share * effective), round(effective), _NOMINAL)) for share in shares]


def _design_factor(large: Mask, groups: Ints) -> float:
    """How many rows count as one, where large residuals come in groups."""
    centred = large - large.mean()
    return max(1.0, float(np.square(np.bincount(groups, centred)).sum() / (centred @ centred or 1)))


def judge(tails: Tails, thresholds: Thresholds) -> Judgement:
    astray = [side for side in tails.sides if not thresholds["thin"] <= side.share <= thresholds["thick"]]
    below, above = (side.share for side in tails.sides)
    value = max(abs(below - _NOMINAL), abs(above - _NOMINAL))
    numbers = {"jarque_bera_p": tails.jarque_bera_p, "below": below, "above": above}
    skewness, skewness_p = tails.skewness or (0.0, 1.0)
    skewed = abs(skewness) >= thresholds["skewness"] and skewness_p < thresholds["p"] / 4
    if tails.jarque_bera_p >= thresholds["p"] and not skewed:
        return Judgement("pass", "The residuals are consistent with a normal distribution.", "", value, numbers)
    shape = f"not normal ({prose.p_value(tails.jarque_bera_p)})"
    if skewed:
        shape = f"skewed to the {'right' if skewness > 0 else 'left'} ({prose.p_value(skewness_p)})"
    consequence = (
        f"The residuals are {shape}: {below:.1%} of rows fall below the 95% prediction interval and {above:.1%} above "
        "it, against a nominal 2.5% each."
    )
    if not (skewed or any(side.p_value < thresholds["p"] for side in astray)):
        ending = "That gap is within chance." if astray else "That is near enough."
        return Judgement("info", f"{consequence} {ending}", "", value, numbers)
    if not tails.for_prediction:
        return Judgement("info", f"{consequence} That does not bias the coefficients.", "", value, numbers)
    return Judgement("warn", consequence, CHECK.remedy, value, numbers, cause="errors that are not normal")


CHECK: Check[Fitted, Tails] = Check(
    name="normality",
    question="Can normal prediction intervals be trusted?",
    fault="the prediction intervals cannot be trusted",
    rule="The Jarque-Bera test must give p < {p:g}. Each tail outside the 95% prediction interval should hold "
    "2.5% of the rows. Warns when one clearly holds under {thin:.0%} or over {thick:.0%}. With up to "
    f"{SMALL} rows, it also warns when the L-skewness reaches {{skewness:g}} and a simulation gives a "
    "quarter of that p. Coefficients do not need normal residuals, so this check never fails. For "
    "inference it is only info.",
    remedy="Take prediction intervals from the residuals' own quantiles.",
    value="the larger gap between a tail's share of rows and 0.025",
    needs=(
        needs.least_squares,
        needs.refitting,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.01, "thin": 0.01, "thick": 0.04, "skewness": 0.2},
    fixes=advice.logarithms,
    may_follow=("linearity", "influence", "heteroscedasticity", "structural-break"),
    powered_from=200,
)
