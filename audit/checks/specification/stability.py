from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats
from audit.fitting.fit import Fit

RESAMPLES = 200
_GROUPS = 100
_MOST_COLUMNS = 120


@dataclass(frozen=True)
class Resampled:
    name: str
    estimate: float
    p_value: float
    low: float
    high: float
    reversed_share: float


def measure(subject: Fitted) -> list[Resampled] | Skip:
    fit = subject.fit
    if fit.design.width > _MOST_COLUMNS:
        return Skip(f"It is not run on designs of more than {_MOST_COLUMNS} columns.")
    if fit.n < 10 or not fit.design.terms:
        return Skip("There are too few rows or terms to resample.")
    beta = fit.beta
    draws = _resample(fit)
    # Under dependence or overdispersion, a classical p-value is no claim worth testing.
    classical = fit.sample.dependence_groups is None and not fit.family.counts
    p_values = np.fmin(fit.p_values, fit.inference.p_values("classical")) if classical else fit.p_values
    (low, high) = np.quantile(draws, [0.025, 0.975], axis=0)
    turned = (draws * beta < 0).mean(axis=0)
    names = fit.design.names
    return [
        Resampled(names[j], beta[j], p_values[j], low[j], high[j], turned[j]) for j in np.flatnonzero(subject.focal)
    ]


def _resample(fit: Fit) -> Floats:
    """(resamples, p). Rows are pooled into groups, so that a refit is a small solve however many rows there are."""
    subsample = fit.subsample
    working = fit.subsample.working
    units = np.arange(subsample.rows)
    if working.groups is not None:
        _, first, inverse = np.unique(working.groups, return_index=True, return_inverse=True)
        units = np.argsort(np.argsort(first))[inverse]
    groups = units % _GROUPS
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    parts = [(working.q[:, rows], working.residuals[rows]) for rows in members]
    grams = np.array([(q @ q.T).ravel() for q, _ in parts])
    scores = np.array([q @ e for q, e in parts])

    rank = len(working.q)
    count = len(parts)
    times = fit.sample.random("stability").multinomial(count, np.full(count, 1 / count), RESAMPLES)
    # The small ridge leaves a level that a resample lacks where it was.
    curvature = (times @ grams).reshape(-1, rank, rank) + 1e-9 * np.eye(rank)
    steps = np.linalg.solve(curvature, (times @ scores)[..., None])[..., 0] * np.sqrt(subsample.rows / fit.n)
    return np.asarray(fit.beta + steps @ subsample.to_coefficients.T)


def judge(coefficients: list[Resampled], thresholds: Thresholds) -> Judgement:
    significant = sorted((c for c in coefficients if c.p_value < thresholds["p"]), key=lambda c: -c.reversed_share)
    if not significant:
        return Judgement("pass", "No focal coefficient is clearly significant, so no sign is tested.", value=0)
    if (value := significant[0].reversed_share) < thresholds["warn"]:
        return Judgement(
            "pass", f"Significant focal coefficients keep their signs across {RESAMPLES} resamples.", "", value
        )
    worst = significant[0]
    consequence = (
        f"{worst.name} can look significant (classical or robust {prose.p_value(worst.p_value)}), yet its "
        f"sign changes in {prose.percent(worst.reversed_share)} of {RESAMPLES} resamples."
    )
    evidence = evidence_table(
        "Coefficients across resamples",
        {"Coefficient": "text", "Estimate": "number", "2.5%": "number", "97.5%": "number", "Other sign": "percent"},
        [(c.name, c.estimate, c.low, c.high, c.reversed_share) for c in significant[:5]],
    )
    return Judgement("warn", consequence, CHECK.remedy, worst.reversed_share, evidence=evidence)


CHECK: Check[Fitted, list[Resampled]] = Check(
    name="stability",
    question="Do significant coefficients keep their signs when rows are resampled?",
    fault="the sign of a coefficient is not stable",
    rule=f"Refits on {RESAMPLES} seeded bootstrap samples of rows, clusters or stretches of time, drawn from a "
    "seeded sample of a large file. Warns when a focal coefficient "
    "with p < {p:g}, classical or robust, takes the other sign in {warn:.0%} of them.",
    remedy="Do not rely on its direction, which a few rows decide.",
    value="the largest share of resamples with the other sign",
    needs=(needs.inference,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.01, "warn": 0.25},
    may_follow=("influence", "cluster-influence"),
)
