import math
from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds, grade
from audit.checks.mends import cured_by, under_mends
from audit.checks.subject import Subject
from audit.fitting.distributions import chi_square_tail


@dataclass(frozen=True)
class Dispersion:
    pearson: float
    p_value: float
    mended: dict[str, float]


def measure(subject: Subject) -> Dispersion | Skip:
    fit = subject.fit
    if not fit.family.counts:
        return Skip("It applies to counts.")
    if skip := subject.lacks_residuals():
        return skip
    residuals, df = fit.rows.residuals, fit.solution.df_resid
    pearson = float(residuals @ residuals) / df
    # A squared Pearson residual has variance 2 + 1 / mean, so small means widen the chi-square.
    widening = 1 + float(np.mean(1 / (fit.mu * fit.sample.weights))) / 2
    p_value = chi_square_tail(pearson * df / widening, df / widening)
    mended = under_mends(subject, lambda _, left: float(np.square(left).mean())) if p_value < 0.05 else {}
    return Dispersion(pearson, p_value, mended)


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
    cured = cured_by(dispersion.mended, lambda pearson: pearson >= thresholds["warn"])
    return Judgement(status, consequence, action, dispersion.pearson, numbers, cured_by=cured)


CHECK: Check[Subject, Dispersion] = Check(
    name="overdispersion",
    question="Do the counts vary more than a Poisson model allows?",
    rule="The Pearson dispersion, at p < {p:g}. Warns from {warn:g}.",
    remedy="Rely on the robust standard errors and Wald tests, and look for a missing term or offset.",
    value="the Pearson dispersion",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 1.5},
    may_follow=("linearity", "influence"),
)
