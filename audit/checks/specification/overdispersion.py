from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, grade
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.counts import zeros_explain_more
from audit.diagnostics.weights import as_counts
from audit.numerics.distributions import chi_square_tail


@dataclass(frozen=True)
class Dispersion:
    pearson: float
    p_value: float
    widest: (
        tuple[str, float] | None
    )  # the focal coefficient whose HC3 error most exceeds its classical one, and by what
    explains_zeros: bool


def measure(subject: Fitted) -> Dispersion | Skip:
    fit = subject.fit
    if fit.sample.weighted and as_counts(fit) is None:
        return Skip("The response is not a count of events, so its variance has no natural scale.")
    residuals = fit.residuals.pearson
    df = fit.df_resid
    pearson = float(residuals @ residuals) / df
    # A squared Pearson residual has variance 2 + 1 / mean, so small means widen the chi-square.
    widening = 1 + float(np.mean(1 / (fit.residuals.mu * fit.sample.weights))) / 2
    p_value = chi_square_tail(pearson * df / widening, df / widening)
    ratios = fit.inference.se["HC3"] / fit.inference.se["classical"]
    column = subject.largest(ratios)
    widest = None if column is None else (fit.design.names[column], float(ratios[column]))
    return Dispersion(pearson, p_value, widest, p_value < 0.05 and not zeros_explain_more(fit))


def judge(dispersion: Dispersion, thresholds: Thresholds) -> Judgement:
    numbers = {"p_value": dispersion.p_value}
    consequence = f"The counts vary {prose.number(dispersion.pearson)} times as much as a Poisson model allows"
    if dispersion.p_value >= thresholds["p"]:
        return Judgement("pass", f"{consequence}, which is no clear excess.", "", dispersion.pearson, numbers)
    status = grade(dispersion.pearson, thresholds)
    consequence += ", so likelihood-ratio tests and AIC favour larger models."
    if dispersion.widest:
        name, ratio = dispersion.widest
        consequence += f" HC3 standard errors are up to {prose.number(ratio)} times the classical ones ({name})."
    action = "" if status == "info" else CHECK.remedy
    explains = ("excess-zeros",) if dispersion.explains_zeros else ()
    return Judgement(
        status, consequence, action, dispersion.pearson, numbers, cause="counts that vary too much", explains=explains
    )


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
    may_follow=("linearity", "influence", "structural-break", "weak-segments"),
)
