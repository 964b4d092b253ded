from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds, grade
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats
from audit.diagnostics.counts import zeros_explain_more
from audit.diagnostics.trials import try_family
from audit.diagnostics.weights import as_counts
from audit.models.families import Family
from audit.numerics.distributions import chi_square_tail
from audit.numerics.whole_numbers import has_fractions


@dataclass(frozen=True)
class Dispersion:
    pearson: float
    p_value: float
    widest: (
        tuple[str, float] | None
    )  # the focal coefficient whose HC3 error most exceeds its classical one, and by what
    explains_zeros: bool
    model: str
    unit: str


def measure(subject: Fitted) -> Dispersion | Skip:
    fit = subject.fit
    family = fit.family
    if family.counts and fit.sample.weighted and as_counts(fit) is None:
        return Skip("The response is not a count of events, so its variance has no natural scale.")
    sizes = fit.sample.trials if family.grouped else fit.sample.weights
    residuals = fit.residuals.pearson * np.sqrt(sizes / fit.sample.weights)
    df = fit.df_resid
    pearson = float(residuals @ residuals) / df
    # A squared Pearson residual has variance 2 plus the excess kurtosis, so small means widen the chi-square.
    widening = max(1 + float(np.mean(_excess_kurtosis(family, fit.residuals.mu) / sizes)) / 2, 1)
    p_value = chi_square_tail(pearson * df / widening, df / widening)
    ratios = fit.inference.se["HC3"] / fit.inference.se["classical"]
    column = subject.largest(ratios)
    widest = None if column is None else (fit.design.names[column], float(ratios[column]))
    explains_zeros = family.counts and p_value < 0.05 and not zeros_explain_more(fit)
    model = "binomial" if family.grouped else "negative binomial" if family.parameter else "Poisson"
    return Dispersion(pearson, p_value, widest, explains_zeros, model, "groups" if family.grouped else "counts")


def _excess_kurtosis(family: Family, mu: Floats) -> Floats:
    """V'' + V'^2 / V, by differences, which are exact for these quadratic variance functions."""
    below, here, above = (family.variance(mu + step) for step in (-1, 0, 1))
    return above - 2 * here + below + np.square((above - below) / 2) / here


def fixes(subject: Fitted, _: Dispersion, thresholds: Thresholds) -> Iterator[Remedy[Fitted]]:
    fit = subject.fit
    if fit.family.parameter or not fit.family.counts or has_fractions(fit.y):
        return
    if (
        (trial := try_family(fit, "negbin", subject.plan, subject.data))
        and trial.gain > 0
        and trial.fit.family.parameter
    ):
        theta = prose.number(trial.fit.family.parameter.value)
        yield subject.remedy(trial, partly=True, change=f"a negative binomial model, with theta = {theta},")


def judge(dispersion: Dispersion, thresholds: Thresholds) -> Judgement:
    numbers = {"p_value": dispersion.p_value}
    times = prose.number(dispersion.pearson)
    consequence = f"The {dispersion.unit} vary {times} times as much as a {dispersion.model} model allows"
    if dispersion.p_value >= thresholds["p"]:
        return Judgement("pass", f"{consequence}, which could be chance.", "", dispersion.pearson, numbers)
    status = grade(dispersion.pearson, thresholds)
    consequence += ", so likelihood-ratio tests and AIC favour larger models."
    if dispersion.widest:
        name, ratio = dispersion.widest
        consequence += f" HC3 standard errors are up to {prose.number(ratio)} times the classical ones ({name})."
    explains = ("excess-zeros",) if dispersion.explains_zeros else ()
    return Judgement(
        status, consequence, "", dispersion.pearson, numbers, cause="counts that vary too much", explains=explains
    )


CHECK: Check[Fitted, Dispersion] = Check(
    name="overdispersion",
    question="Do counts, or groups of trials, vary more than the model allows?",
    fault="the counts vary more than the model allows",
    rule="The Pearson dispersion, at p < {p:g}. Warns from {warn:g}.",
    remedy="For counts, a negative binomial model is tried. Otherwise rely on the robust standard errors and Wald "
    "tests.",
    fixes=fixes,
    no_fix="Rely on the robust standard errors and Wald tests, and look for a missing term or offset.",
    value="the Pearson dispersion",
    needs=(
        needs.that(
            lambda subject: subject.family.counts or subject.family.grouped, "It applies to counts and grouped trials."
        ),
        needs.refitting,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 1.5},
    may_follow=("linearity", "influence", "structural-break", "weak-segments"),
)
