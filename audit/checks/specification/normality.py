from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats, Ints, Mask
from audit.diagnostics.residual_tests import residual_tests
from audit.diagnostics.root_causes import cured_by, under_fixes
from audit.fitting.fit import Fit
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
    fixed: dict[str, list[Tail]]


def measure(subject: Fitted) -> Tails | Skip:
    fit = subject.fit
    df = fit.df_resid
    p_value = residual_tests(subject.fit).jarque_bera.p_value
    if df < 3 or p_value is None:
        return Skip("There are too few residual degrees of freedom to tell.", "inconclusive")
    sides = _tails(fit.residuals.standardised, df, fit.sample.dependence_groups)
    return Tails(p_value, sides, under_fixes(subject.fit, _on_probe) if p_value < 0.05 else {})


def _on_probe(fit: Fit, residuals: Floats) -> list[Tail]:
    return _tails(residuals / (residuals.std() or 1), max(fit.df_resid, 3), None)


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
    def astray(side: Tail) -> bool:
        return not thresholds["thin"] <= side.share <= thresholds["thick"]

    def material(sides: list[Tail]) -> bool:
        return any(astray(side) and side.p_value < thresholds["p"] for side in sides)

    below, above = (side.share for side in tails.sides)
    value = max(abs(below - _NOMINAL), abs(above - _NOMINAL))
    numbers = {"jarque_bera_p": tails.jarque_bera_p, "below": below, "above": above}
    if tails.jarque_bera_p >= thresholds["p"]:
        return Judgement("pass", "The residuals are consistent with a normal distribution.", "", value, numbers)
    consequence = (
        f"The residuals are not normal ({prose.p_value(tails.jarque_bera_p)}): {below:.1%} of rows fall "
        f"below the 95% prediction interval and {above:.1%} above it, against a nominal 2.5% each."
    )
    if material(tails.sides):
        return Judgement("warn", consequence, CHECK.remedy, value, numbers, cured_by=cured_by(tails.fixed, material))
    ending = "That gap is within chance." if any(map(astray, tails.sides)) else "That is near enough."
    return Judgement("info", f"{consequence} {ending}", "", value, numbers)


CHECK: Check[Fitted, Tails] = Check(
    name="normality",
    question="Can normal prediction intervals be trusted?",
    rule="The gate is Jarque-Bera at p < {p:g}. Warns when a tail of the 95% prediction interval holds under "
    "{thin:.0%} or over {thick:.0%} of the rows, beyond chance. It never fails: estimates do not need normality.",
    remedy="Take prediction intervals from the residuals' own quantiles, or transform the response.",
    value="the larger gap between a tail's share of rows and 0.025",
    needs=(
        needs.least_squares,
        needs.refitting,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.01, "thin": 0.01, "thick": 0.04},
    may_follow=("unit-root", "linearity", "influence"),
    powered_from=200,
)
