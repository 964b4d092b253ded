import math
from dataclasses import dataclass, replace

import numpy as np

from audit.checks.framework import narrow_intervals, needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.checks.framework.narrow_intervals import Understatement, judge_understatement, pull_of, understatement
from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.fitting.fit import Fit
from audit.numerics.distributions import f_tail
from audit.records.findings import ALARMS


@dataclass(frozen=True)
class Dependence:
    clusters: int
    residual_p: float
    score_p: float
    short: Understatement | None


def measure(subject: Fitted) -> Dependence | Skip:
    fit = subject.fit
    clusters = subject.fit.sample.clusters
    assert clusters is not None
    short = understatement(subject, "cluster", ("cluster",))
    score_p = 1.0
    if short is not None:
        score_p = min(1.0, _score_p(fit, clusters, fit.design.names.index(short.name)) * int(subject.focal.sum()))
    if short is not None and fit.subsample.whole:
        short = replace(short, implied=_implied_ratio(pull_of(subject, short.name), fit.residuals.pearson, clusters))
    return Dependence(int(clusters.max()) + 1, _anova_p(fit.residuals.pearson, clusters), score_p, short)


def _implied_ratio(pull: Floats, residuals: Floats, clusters: Ints) -> float:
    """Moulton's factor: if all rows of a cluster are equally correlated."""
    pairs = float(np.square(np.bincount(clusters)).sum()) - len(clusters)
    shared = float(np.square(np.bincount(clusters, residuals)).sum() / (residuals @ residuals)) - 1
    correlation = max(shared * len(clusters) / max(pairs, 1), 0)
    return math.sqrt(max(1 + correlation * (float(np.square(np.bincount(clusters, pull)).sum()) - 1), 0))


def _anova_p(values: Floats, groups: Ints) -> float:
    sizes = np.bincount(groups)
    centred = values - values.mean()
    between = float((np.bincount(groups, centred) ** 2 / np.maximum(sizes, 1)).sum())
    df = int(np.count_nonzero(sizes)) - 1
    within = float(centred @ centred) - between
    df_error = len(values) - df - 1
    return f_tail(between / df / (within / df_error), df, df_error) if min(df, df_error, within) > 0 else 1.0


def _score_p(fit: Fit, clusters: Ints, column: int) -> float:
    """Cluster dummies remove dependence from the residuals, but not from a slope's scores."""
    subsample = fit.subsample
    scores = subsample.to_coefficients[column] @ subsample.working.q * subsample.working.residuals
    variances = np.bincount(clusters[subsample.positions], (scores / np.abs(scores).max()) ** 2)
    # Clusters of unequal variance count as fewer (Satterthwaite).
    df = float(variances.sum() ** 2 / (variances @ variances))
    ratio = (fit.inference.se["cluster"][column] / fit.inference.se["HC1"][column]) ** 2
    return f_tail(float(ratio), df, math.inf)


def judge(dependence: Dependence, thresholds: Thresholds) -> Judgement:
    numbers = {"clusters": dependence.clusters, "residual_p": dependence.residual_p, "score_p": dependence.score_p}
    few = f"There {'is' if dependence.clusters == 1 else 'are'} only {prose.count(dependence.clusters, 'cluster')}"
    fix = "Cluster at a finer level, or treat the results as holding for these clusters alone."
    if dependence.short is None:
        if dependence.clusters >= thresholds["fewest"]:
            return Judgement("inconclusive", "No focal coefficient has a cluster standard error.", numbers=numbers)
        return Judgement("warn", f"{few}, so cluster standard errors are undefined.", fix, numbers=numbers)
    p_value = min(dependence.residual_p, dependence.score_p)
    if p_value < thresholds["p"]:
        found = f"Rows of one cluster resemble each other ({prose.p_value(p_value)})."
        judgement = judge_understatement(dependence.short, found, thresholds, numbers, [])
    else:
        consequence = f"Rows show no clear dependence within the {dependence.clusters:,} clusters."
        judgement = Judgement("pass", consequence, value=dependence.short.ratio, numbers=numbers)
    if dependence.clusters >= thresholds["fewest"]:
        return judgement
    caveat = f"{few}: too few for cluster standard errors to be relied on."
    if judgement.status in ALARMS:
        return replace(judgement, consequence=f"{judgement.consequence} {caveat}")
    return replace(judgement, status="warn", consequence=caveat, action=fix)


CHECK: Check[Fitted, Dependence] = Check(
    name="cluster-dependence",
    question="Does dependence within clusters make classical intervals too narrow?",
    rule="The gate is an analysis of variance of the residuals, or of a coefficient's scores, at p < {p:g}. "
    + narrow_intervals.RULE.format(robust="cluster")
    + narrow_intervals.IMPLIED
    + " Fewer than {fewest:g} clusters warn.",
    remedy="Use cluster standard errors.",
    value="the largest ratio of cluster to classical standard error",
    needs=(
        needs.clusters,
        needs.inference,
    ),
    measure=measure,
    judge=judge,
    # The ratio is noisy with few clusters, so it gets more room than the other two.
    thresholds={"p": 0.005, "fewest": 10, **narrow_intervals.THRESHOLDS, "warn": 1.25},
    powered_from=100,
)
