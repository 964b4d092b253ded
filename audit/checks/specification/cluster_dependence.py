import math
import shlex
from dataclasses import dataclass, replace

import numpy as np

from audit.checks.framework import narrow_intervals, needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.checks.framework.narrow_intervals import Understatement, judge_understatement, pull_of, understatement
from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.diagnostics.undeclared import evident_groups, evident_time, resemblance_p
from audit.fitting.fit import Fit
from audit.fitting.inference.covariance import Inference
from audit.numerics.distributions import anova_p, f_tail
from audit.numerics.order_statistics import renumbered
from audit.records.findings import ALARMS


@dataclass(frozen=True)
class Dependence:
    clusters: int
    residual_p: float
    score_p: float
    short: Understatement | None
    undeclared: str  # the evident column, where the plan has none
    is_time: bool = False  # that column is the file's evident time


def measure(subject: Fitted) -> Dependence | Skip:
    if subject.plan.cluster:
        clusters = subject.fit.sample.clusters
        assert clusters is not None
        return _dependence(subject, clusters, anova_p(subject.fit.residuals.pearson, clusters))
    # Frequencies declare that the repeats of a row are independent, whatever id they share.
    groups = {} if subject.plan.frequency else evident_groups(subject.fit)
    groups = {name: codes for name, codes in groups.items() if name != subject.plan.time}
    if not groups:
        return Skip("No cluster column was declared, and none is evident.")
    p_values = {name: resemblance_p(subject.fit, name) for name in groups}
    # Absorbed effects leave the residuals no group means, so only the slopes' scores can show dependence there.
    absorbed = subject.model.encoding.absorbed_columns
    suspects = [name for name in groups if p_values[name] < 0.05 or name in absorbed]
    found = [_dependence(subject, _blanks_apart(groups[name]), p_values[name], name, len(groups)) for name in suspects]
    quiet = Dependence(0, min(1.0, min(p_values.values()) * len(groups)), 1.0, None, prose.listing(groups, word="or"))
    return max(found, key=lambda each: (each.residual_p < 0.005, each.short.ratio if each.short else 0), default=quiet)


def _blanks_apart(codes: Ints) -> Ints:
    """A row with no label is a cluster of its own."""
    blank = codes < 0
    return renumbered(np.where(blank, codes.max() + np.cumsum(blank), codes) if blank.any() else codes)


def _dependence(subject: Fitted, clusters: Ints, alike_p: float, undeclared: str = "", tried: int = 1) -> Dependence:
    fit = subject.fit
    inference = fit.inference.clustered_by(clusters) if undeclared else fit.inference
    short = understatement(
        subject,
        "cluster",
        ("cluster",),
        undeclared=undeclared and f"--cluster {shlex.quote(undeclared)}",
        inference=inference,
    )
    score_p = 1.0
    is_absorbed = undeclared in subject.model.encoding.absorbed_columns
    if short is not None and (is_absorbed or not undeclared):
        score_p = min(
            1.0, _score_p(fit, inference, clusters, fit.design.names.index(short.name)) * int(subject.focal.sum())
        )
        if fit.subsample.whole and not fit.absorber:
            short = replace(
                short, implied=_implied_ratio(pull_of(subject, short.name), fit.residuals.pearson, clusters)
            )
    residual_p = min(1.0, (score_p if is_absorbed else alike_p) * tried)
    is_time = bool(undeclared) and undeclared == (evident_time(fit) or (None,))[0]
    return Dependence(int(clusters.max()) + 1, residual_p, score_p, short, undeclared, is_time)


def _implied_ratio(pull: Floats, residuals: Floats, clusters: Ints) -> float:
    """Moulton's factor: if all rows of a cluster are equally correlated."""
    pairs = float(np.square(np.bincount(clusters)).sum()) - len(clusters)
    shared = float(np.square(np.bincount(clusters, residuals)).sum() / (residuals @ residuals)) - 1
    correlation = max(shared * len(clusters) / max(pairs, 1), 0)
    return math.sqrt(max(1 + correlation * (float(np.square(np.bincount(clusters, pull)).sum()) - 1), 0))


def _score_p(fit: Fit, inference: Inference, clusters: Ints, column: int) -> float:
    """Cluster dummies remove dependence from the residuals, but not from a slope's scores."""
    subsample = fit.subsample
    scores = subsample.to_coefficients[column] @ subsample.working.q * subsample.working.residuals
    variances = np.bincount(clusters[subsample.positions], (scores / np.abs(scores).max()) ** 2)
    # Clusters of unequal variance count as fewer (Satterthwaite).
    df = float(variances.sum() ** 2 / (variances @ variances))
    ratio = (inference.se["cluster"][column] / inference.se["HC1"][column]) ** 2
    return f_tail(float(ratio), df, math.inf)


def _judge_undeclared(dependence: Dependence, thresholds: Thresholds) -> Judgement:
    numbers = {"residual_p": dependence.residual_p}
    if dependence.short is None or dependence.residual_p >= thresholds["p"]:
        consequence = f"No cluster column was declared, and rows show no clear dependence by {dependence.undeclared}."
        return Judgement("pass", consequence, value=1, numbers=numbers)
    found = (
        f"Rows with the same {dependence.undeclared} resemble each other ({prose.p_value(dependence.residual_p)}), "
        "but the plan does not declare that column."
    )
    judgement = judge_understatement(dependence.short, found, thresholds, numbers, [])
    # In a panel, what one unit's rows share also looks like dependence over time.
    return judgement if dependence.is_time else replace(judgement, explains=("serial-dependence",), is_root=True)


def judge(dependence: Dependence, thresholds: Thresholds) -> Judgement:
    if dependence.undeclared:
        return _judge_undeclared(dependence, thresholds)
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
    return replace(judgement, status="warn", consequence=caveat, action=fix, evidence=dependence.short.evidence)


CHECK: Check[Fitted, Dependence] = Check(
    name="cluster-dependence",
    question="Does dependence within clusters make classical intervals too narrow?",
    fault="rows in the same group are not independent",
    rule="Tests by an analysis of variance of the residuals, or of a coefficient's scores, at p < {p:g}. "
    + narrow_intervals.RULE.format(robust="cluster")
    + narrow_intervals.IMPLIED
    + " Fewer than {fewest:g} clusters warn. Without `cluster`, evident id and date columns are tried against the "
    "reported errors. A smooth trend in a number that may be a quantity does not count.",
    remedy="Use cluster standard errors.",
    value="the largest ratio of cluster to classical standard error",
    needs=(needs.inference,),
    measure=measure,
    judge=judge,
    # The ratio is noisy with few clusters, so it gets more room than the other two.
    thresholds={"p": 0.005, "fewest": 10, **narrow_intervals.THRESHOLDS, "warn": 1.25},
    may_follow=("linearity",),
    powered_from=100,
)
