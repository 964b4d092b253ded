from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats
from audit.diagnostics.replication.matching import nearest_attempt
from audit.models.links import LOGIT
from audit.plots.paths import path_figure
from audit.records.figures import Figure
from audit.records.findings import Status

_IF_REBUILT = "If this model is rebuilt in scikit-learn, set C=np.inf."


@dataclass(frozen=True)
class Shrunk:
    """Focal coefficients, each per standard deviation of its column."""

    names: list[str]
    plain: Floats  # NaN where separation leaves none
    errors: Floats
    standardised: Floats
    raw: Floats
    overall: float  # the share of their spread that the fitted log odds lose, on standardised columns
    figures: list[Figure]
    in_use: bool  # the plan or a claimed table points to that penalty


def measure(subject: Fitted) -> Shrunk | Skip:
    fit = subject.fit
    if fit.family.link is not LOGIT or fit.penalised:
        return Skip("It applies to an unpenalised logistic fit.")
    if not (fit.design.has_intercept and fit.design.terms and fit.converged):
        return Skip("It needs a converged fit with an intercept and a predictor.")
    infinite = fit.separation.infinite if fit.separation else False
    columns = 1 + np.flatnonzero((subject.focal | infinite)[1:])
    if not len(columns):
        return Skip("No focal coefficient has an estimate.")
    shrunk = fit.refit.default_ridge(standardise=True)
    plain, errors, standardised, raw = (
        (values * fit.span.sds)[columns]
        for values in (
            fit.estimates,
            fit.inference.se["classical"],
            shrunk,
            fit.refit.default_ridge(standardise=False),
        )
    )
    after, before = (fit.span.variation(beta) for beta in (shrunk, fit.beta))
    moved = not (np.abs(standardised - plain) < 0.5 * errors).all()
    figures = [path_figure(fit)] if moved else []
    names = [fit.design.names[column] for column in columns]
    return Shrunk(
        names, plain, errors, standardised, raw, float(1 - after / before) if before else 0.0, figures, _in_use(subject)
    )


def _in_use(subject: Fitted) -> bool:
    plan = subject.plan
    if CHECK.name in plan.thresholds or any(spec.penalty and spec.penalty.C == 1 for spec in plan.spec):
        return True
    if not subject.spec.claimed:
        return False
    return nearest_attempt(subject.stated_fit, subject.spec, subject.peers, plan).by_default_penalty


def judge(shrunk: Shrunk, thresholds: Thresholds) -> Judgement:
    def departure(penalised: Floats) -> Floats:
        """The share of each estimate that is lost, where the loss is also large beside its standard error."""
        change = np.abs(penalised - shrunk.plain)
        shares = np.where(change >= thresholds["errors"] * shrunk.errors, change / np.abs(shrunk.plain).clip(1e-300), 0)
        return np.where(np.isnan(shrunk.plain), 1.0, shares)

    def sentence(penalised: Floats) -> str:
        j = int(departure(penalised).argmax())
        before = "no finite estimate" if np.isnan(shrunk.plain[j]) else prose.number(shrunk.plain[j], 4)
        return f"takes {shrunk.names[j]} from {before} to {prose.number(penalised[j], 4)} per SD"

    standardised = departure(shrunk.standardised)
    raw = departure(shrunk.raw)
    evidence = evidence_table(
        "Coefficients per standard deviation, under L2 with C = 1",
        {"Coefficient": "text", "Unpenalised": "number", "Standardised columns": "number", "Raw columns": "number"},
        [
            (shrunk.names[j], shrunk.plain[j], shrunk.standardised[j], shrunk.raw[j])
            for j in np.argsort(-standardised - raw)
        ],
    )
    default = "scikit-learn's default penalty (L2, C = 1)"
    value = float(standardised.max())
    numbers = {"standardised_change": value, "raw_change": float(raw.max())}
    if value >= thresholds["warn"]:
        found = f"On standardised columns, {default} {sentence(shrunk.standardised)}"
        if shrunk.overall >= thresholds["overall"] or np.isnan(shrunk.plain).any():
            consequence = f"{found}, so it would change this model."
            status: Status = "warn" if shrunk.in_use else "info"
            return Judgement(
                status,
                consequence,
                CHECK.remedy if shrunk.in_use else _IF_REBUILT,
                value,
                numbers,
                evidence,
                shrunk.figures,
            )
        overall = prose.percent(max(shrunk.overall, 0))
        consequence = f"{found}, but the fitted log odds as a whole shrink by only {overall}."
        return Judgement("info", consequence, "", value, numbers, evidence, shrunk.figures)
    if raw.max() >= thresholds["warn"]:
        consequence = (
            f"On the unscaled columns, {default} {sentence(shrunk.raw)}. On standardised ones it changes little."
        )
        action = "If this model is rebuilt in scikit-learn, standardise first, or set C=np.inf."
        return Judgement("info", consequence, action, value, numbers, evidence)
    consequence = f"On standardised or raw columns, {default} does not change this model materially."
    return Judgement("pass", consequence, "", value, numbers, evidence)


CHECK: Check[Fitted, Shrunk] = Check(
    name="penalty-sensitivity",
    question="Would scikit-learn's default penalty change this logistic model?",
    fault="scikit-learn's default penalty would change the model",
    rule="Refits with an L2 penalty at C = 1, on standardised and on raw columns. It looks for a focal "
    "coefficient that moves by {warn:.0%} and by {errors:g} standard error, or that has no finite "
    "estimate. Usually that is only info. It warns if two more things are true. First, on standardised "
    "columns the fitted log odds shrink by {overall:.0%}, or the data is separated. Second, scikit-learn "
    "seems to be in use: a candidate has C = 1, a claimed table matches that penalty, or the plan sets "
    "one of these thresholds.",
    remedy="Choose a penalty, or none, on purpose, and say which.",
    value="the largest such share by which a coefficient moves on standardised columns",
    needs=(needs.a_fit,),
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.20, "errors": 1.0, "overall": 0.20},
)
