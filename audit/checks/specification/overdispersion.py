import math
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, grade
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.root_causes import cured_by, under_fixes
from audit.numerics.distributions import chi_square_tail


@dataclass(frozen=True)
class Dispersion:
    pearson: float
    p_value: float
    fixed: dict[str, float]


def measure(subject: Fitted) -> Dispersion | Skip:
    fit = subject.fit
    residuals = fit.residuals.pearson
    df = fit.df_resid
    pearson = float(residuals @ residuals) / df
    # A squared Pearson residual has variance 2 + 1 / mean, so small means widen the chi-square.
    widening = 1 + float(np.mean(1 / (fit.residuals.mu * fit.sample.weights))) / 2
    p_value = chi_square_tail(pearson * df / widening, df / widening)
    fixed = under_fixes(subject.fit, lambda _, left: float(np.square(left).mean())) if p_value < 0.05 else {}
    return Dispersion(pearson, p_value, fixed)


def judge(dispersion: Dispersion, thresholds: Thresholds) -> Judgement:
    numbers = {"p_value": dispersion.p_value}
    consequence = f"The counts vary {prose.number(dispersion.pearson)} times as much as a Poisson model allows"
    if dispersion.p_value >= thresholds["p"]:
        return Judgement("pass", f"{consequence}, which is no clear excess.", "", dispersion.pearson, numbers)
    status = grade(dispersion.pearson, thresholds)
    consequence += (
        f", so classical intervals are {prose.number(math.sqrt(dispersion.pearson))} times too narrow, and "
        "likelihood-ratio tests and AIC favour larger models."
    )
    action = "" if status == "info" else CHECK.remedy
    cured = cured_by(dispersion.fixed, lambda pearson: pearson >= thresholds["warn"])
    return Judgement(status, consequence, action, dispersion.pearson, numbers, cured_by=cured)


CHECK: Check[Fitted, Dispersion] = Check(
    name="overdispersion",
    question="Do the counts vary more than a Poisson model allows?",
    rule="The Pearson dispersion, at p < {p:g}. Warns from {warn:g}.",
    remedy="Rely on the robust standard errors and Wald tests, and look for a missing term or offset.",
    value="the Pearson dispersion",
    needs=(
        needs.counts,
        needs.refitting,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 1.5},
    may_follow=("linearity", "influence"),
)
