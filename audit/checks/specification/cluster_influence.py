from dataclasses import dataclass, replace

import numpy as np

from audit.checks.framework import moved_coefficients, needs
from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Ints, Mask
from audit.common.errors import EmptyDesignError
from audit.diagnostics.cluster_weight import ClusterPulls, cluster_pulls
from audit.diagnostics.few_clusters import DRAWS, MOST_CLUSTERS, CarefulTest, careful_tests
from audit.diagnostics.moves import Move, moves_without
from audit.fitting.fit import Fit
from audit.fitting.inference.covariance import FEWEST_GROUPS
from audit.formula.lookup import all_columns
from audit.numerics.order_statistics import extremes

_MOST_COLUMNS = 12
_REFITS = 3
_FEW = 40  # effective clusters


@dataclass(frozen=True, eq=False)
class LeftOut:
    cluster: str
    without: Fit
    moves: list[Move]


@dataclass(frozen=True)
class Concentration:
    clusters: int
    column: str  # the one that the fewest clusters carry
    effective: float
    carriers: list[str]  # the heaviest first
    share: float  # of the heaviest
    left_out: list[LeftOut]
    tests: list[CarefulTest]  # where the clusters are few or uneven


def measure(subject: Fitted) -> Concentration | Skip:
    fit = subject.fit
    clusters = fit.sample.clusters
    assert clusters is not None
    count = int(clusters.max()) + 1
    # Unless it is declared focal, a factor's level is expected to lie in few clusters.
    slopes = np.isin(np.arange(fit.design.width), all_columns([t for t in fit.design.terms if len(t.columns) == 1]))
    judged = subject.focal & (slopes | subject.declared_focal) & ~fit.inference.absorbed
    columns = np.flatnonzero(judged)[:_MOST_COLUMNS]
    if not len(columns) or count < FEWEST_GROUPS:
        return Skip("No focal slope is estimated across several clusters.")
    pulls = cluster_pulls(fit, columns)
    fewest = int(pulls.effective_clusters.argmin())
    heaviest = extremes(pulls.shares[fewest], max(round(pulls.effective_clusters[fewest]), 1))[:5]
    return Concentration(
        clusters=count,
        column=fit.design.names[columns[fewest]],
        effective=float(pulls.effective_clusters[fewest]),
        carriers=[_name(subject, cluster) for cluster in heaviest],
        share=float(pulls.shares[fewest].max()),
        left_out=[each for cluster in _suspects(pulls) if (each := _left_out(subject, cluster, judged))],
        tests=careful_tests(fit, columns) if pulls.effective_clusters[fewest] < _FEW else [],
    )


def _name(subject: Fitted, cluster: int) -> str:
    sample = subject.sample
    labels = sample.frame.clusters
    assert labels is not None and sample.clusters is not None
    row = sample.table_row(int((sample.clusters == cluster).argmax()))
    return f"{subject.plan.clusters[0]} {labels.levels[labels.codes[row]]}"


def _suspects(pulls: ClusterPulls) -> Ints:
    """The clusters whose deletion may move a coefficient as far as all the others' together."""
    changes = np.square(pulls.changes / np.maximum(1 - pulls.shares, 0.01))
    others = changes.sum(axis=1, keepdims=True) - changes
    standing = (changes / others.clip(1e-300)).max(axis=0)
    worst = extremes(standing, _REFITS)
    return np.asarray(worst[standing[worst] >= 1])


def _left_out(subject: Fitted, cluster: int, columns: Mask) -> LeftOut | None:
    fit = subject.fit
    try:
        without = fit.refit.without_rows(np.flatnonzero(fit.sample.clusters == cluster))
    except EmptyDesignError:
        return None
    return LeftOut(_name(subject, cluster), without, moves_without(fit, without, columns)) if without.regular else None


def _worst(found: Concentration, thresholds: Thresholds) -> tuple[LeftOut, list[Move]] | None:
    moved = [(each, moves) for each in found.left_out if (moves := moved_coefficients.material(each.moves, thresholds))]
    return max(moved, key=lambda entry: entry[1][0].in_errors, default=None)


def judge(found: Concentration, thresholds: Thresholds) -> Judgement:
    judgement = _by_deletion(found, thresholds)
    if not found.tests:
        return judgement
    overturned = [each for each in found.tests if each.p_value < thresholds["p"] and each.wild_p > thresholds["p_wild"]]
    shown = next(iter(overturned), next(each for each in found.tests if each.name == found.column))
    evidence = evidence_table(
        "Tests that allow for few or uneven clusters",
        {
            "Coefficient": "text",
            "Estimate": "number",
            "Cluster SE": "number",
            "Jackknife SE": "number",
            "Cluster p": "p",
            "Wild bootstrap p": "p",
        },
        [(each.name, each.estimate, each.se, each.jackknife_se, each.p_value, each.wild_p) for each in found.tests],
    )
    sentence = (
        f"For {shown.name}, the wild cluster bootstrap gives {prose.p_value(shown.wild_p)}, and the jackknife a "
        f"standard error of {prose.number(shown.jackknife_se)}, against {prose.p_value(shown.p_value)} and "
        f"{prose.number(shown.se)}."
    )
    numbers = {**judgement.numbers, "wild_p": shown.wild_p, "jackknife_se": shown.jackknife_se}
    if overturned and judgement.status == "pass":
        consequence = f"With {found.clusters:,} clusters, the usual test overstates the evidence. {sentence}"
        return Judgement(
            "warn",
            consequence,
            "Report the bootstrap's p-value.",
            judgement.value,
            numbers,
            evidence,
            cause="few clusters",
        )
    return replace(judgement, consequence=f"{judgement.consequence} {sentence}", numbers=numbers, evidence=evidence)


def _by_deletion(found: Concentration, thresholds: Thresholds) -> Judgement:
    numbers = {"clusters": found.clusters, "effective_clusters": found.effective}
    value = max((move.in_errors for each in found.left_out for move in each.moves), default=0.0)
    carried = (
        f"the coefficient of {found.column} rests on the equivalent of {prose.number(found.effective, 2)} of the "
        f"{found.clusters:,} clusters"
    )
    too_few = found.effective < min(thresholds["fewest"], found.clusters / thresholds["fewest"])
    if worst := _worst(found, thresholds):
        left_out, moves = worst
        grave = moved_coefficients.is_grave(moves[0], thresholds)
        return Judgement(
            "fail" if grave else "warn",
            f"Without one of the {found.clusters:,} clusters, {moves[0]}.",
            "Find why that cluster differs, and report the fit with and without it.",
            max(value, found.clusters / found.effective / thresholds["fewest"]),
            numbers,
            moved_coefficients.evidence_of("With and without the cluster", moves),
            cause="one cluster",
            rows=[left_out.cluster],
        )
    value = max(value, found.clusters / found.effective / thresholds["fewest"])
    if too_few:
        consequence = (
            f"{prose.capitalised(carried)}; the heaviest carries {prose.percent(found.share)} of it. Its cluster "
            "standard error may be far too small, so its interval and p-value cannot be relied on."
        )
        return Judgement("warn", consequence, CHECK.remedy, value, numbers, cause="few clusters", rows=found.carriers)
    return Judgement(
        "pass",
        f"No one cluster moves a focal coefficient materially. In the weakest case, {carried}.",
        "",
        value,
        numbers,
    )


def isolate(subject: Fitted, found: Concentration, thresholds: Thresholds) -> Remedy[Fitted] | None:
    worst = _worst(found, thresholds)
    return None if worst is None else Remedy(subject.refitted(worst[0].without), "without that cluster")


CHECK: Check[Fitted, Concentration] = Check(
    name="cluster-influence",
    question="Do conclusions rest on one cluster, or on a few?",
    fault="a few clusters decide the results",
    rule="Refits without each of the clusters that have the most influence. "
    + moved_coefficients.RULE
    + " Also warns when, by partial leverage, a focal slope rests on the equivalent of fewer than {fewest:g} clusters, "
    "and on under one in {fewest:g} of them, as when few are treated. "
    f"Below {_FEW} effective clusters, of at most {MOST_CLUSTERS}, it gives the jackknife standard error and the wild "
    f"cluster bootstrap's p-value ({DRAWS:,} draws), "
    "and warns when that is above {p_wild:g} for a slope with p < {p:g}.",
    remedy="Use a test made for few treated clusters, such as randomisation inference, or treat it as a case study.",
    value="the largest move in standard errors or, if larger, clusters ÷ effective clusters ÷ `fewest`",
    needs=(needs.clusters, needs.inference),
    measure=measure,
    judge=judge,
    thresholds={**moved_coefficients.THRESHOLDS, "fewest": 5, "p": 0.05, "p_wild": 0.10},
    isolate=isolate,
)
