from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.subject import Subject
from audit.fitting.distributions import binomial_two_sided, critical

_NOMINAL = 0.025


@dataclass(frozen=True)
class Tails:
    jarque_bera_p: float
    rows: int
    beyond: dict[str, int]  # rows below and above the 95% prediction interval


def measure(subject: Subject) -> Tails | Skip:
    fit = subject.fit
    if not fit.family.least_squares:
        return Skip("The family does not assume normal errors.")
    if skip := subject.lacks_residuals():
        return skip
    df, p_value = fit.solution.df_resid, subject.tests.jarque_bera.p_value
    if df < 3 or p_value is None:
        return Skip("There are too few residual degrees of freedom to tell.", "inconclusive")
    # A row lies outside the interval from the other rows when its standardised residual passes this.
    t = critical(df - 1)
    edge, residuals = t * np.sqrt(df / (df - 1 + t**2)), fit.standardised_residuals
    beyond = {"below": int(np.count_nonzero(residuals < -edge)), "above": int(np.count_nonzero(residuals > edge))}
    return Tails(p_value, fit.n - int(fit.rows.pinned.sum()), beyond)


def judge(tails: Tails, thresholds: Thresholds) -> Judgement:
    shares = {side: rows / tails.rows for side, rows in tails.beyond.items()}
    value = max(abs(share - _NOMINAL) for share in shares.values())
    numbers = {"jarque_bera_p": tails.jarque_bera_p, **shares}
    if tails.jarque_bera_p >= thresholds["p"]:
        return Judgement("pass", "The residuals are consistent with a normal distribution.", "", value, numbers)
    consequence = (
        f"The residuals are not normal ({prose.p_value(tails.jarque_bera_p)}): {shares['below']:.1%} of rows fall "
        f"below the 95% prediction interval and {shares['above']:.1%} above it, where 2.5% should."
    )
    material = any(
        not thresholds["thin"] <= shares[side] <= thresholds["thick"]
        and binomial_two_sided(rows, tails.rows, _NOMINAL) < thresholds["p"]
        for side, rows in tails.beyond.items()
    )
    if material:
        return Judgement("warn", consequence, CHECK.remedy, value, numbers)
    return Judgement("info", f"{consequence} That is near enough to matter little.", "", value, numbers)


CHECK: Check[Subject, Tails] = Check(
    name="normality",
    question="Can normal prediction intervals be trusted?",
    rule="The gate is Jarque-Bera at p < {p:g}. Warns when a tail of the 95% prediction interval holds under "
    "{thin:.0%} or over {thick:.0%} of the rows, beyond chance. It never fails: estimates do not need normality.",
    remedy="Take prediction intervals from the residuals' own quantiles, or transform the response.",
    value="the larger gap between a tail's share of rows and 0.025",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.01, "thin": 0.01, "thick": 0.04},
    may_follow=("linearity", "heteroscedasticity", "influence"),
    powered_from=200,
)
