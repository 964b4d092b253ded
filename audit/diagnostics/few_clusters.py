"""Inference that holds with few or uneven clusters (MacKinnon, Nielsen and Webb, 2023).

Both methods are exact for least squares. For other families they work on the last step of the fit.
"""

import math
from dataclasses import dataclass

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.fitting.fit import Fit
from audit.numerics.algebra import solve_gram
from audit.numerics.blocks import slices

DRAWS = 9_999
MOST_CLUSTERS = 500
_MOST_CELLS = 5_000_000
# Signs alone give too few distinct samples below this, so Webb's six points are used.
_RADEMACHER_FROM = 12
_WEBB = np.sqrt([1.5, 1, 0.5, 1.5, 1, 0.5]) * [-1, -1, -1, 1, 1, 1]


@dataclass(frozen=True)
class CarefulTest:
    name: str
    estimate: float
    se: float  # this and `p_value` are the usual clustered ones
    p_value: float
    jackknife_se: float
    wild_p: float


def careful_tests(fit: Fit, columns: Ints) -> list[CarefulTest]:
    """By the first of the cluster columns. There are none where that would be too costly."""
    clusters = fit.sample.clusters
    assert clusters is not None
    count = int(clusters.max()) + 1
    if count > MOST_CLUSTERS or count * fit.rank**2 > _MOST_CELLS:
        return []
    grams, scores = _by_cluster(fit, clusters)
    deletions = np.array(
        [solve_gram(np.eye(fit.rank) - gram, score) for gram, score in zip(grams, scores, strict=True)]
    )
    points = np.array([-1.0, 1.0]) if count >= _RADEMACHER_FROM else _WEBB
    draws = fit.sample.random("wild bootstrap").choice(points, (DRAWS, count))
    p_values = fit.inference.p_values("cluster")
    tests = []
    for column in columns:
        direction = fit.inference.bread_root[column]
        estimate = float(fit.beta[column])
        jackknife = math.sqrt(1 - 1 / count) * float(np.linalg.norm(deletions @ direction))
        wild_p = _wild_p(estimate, direction, grams @ direction, scores, draws)
        tests.append(
            CarefulTest(
                fit.design.names[column],
                estimate,
                fit.inference.se["cluster"][column],
                p_values[column],
                jackknife,
                wild_p,
            )
        )
    return tests


def _by_cluster(fit: Fit, clusters: Ints) -> tuple[Floats, Floats]:
    """Each one's share of the information and its score, where the whole information is the identity."""
    members = np.split(np.argsort(clusters, kind="stable"), np.cumsum(np.bincount(clusters))[:-1])
    grams = np.zeros((len(members), fit.rank, fit.rank))
    scores = np.zeros((len(members), fit.rank))
    for cluster, rows in enumerate(members):
        for part in slices(len(rows), fit.rank):
            q = fit.residuals.hat_factor(rows[part])
            grams[cluster] += q @ q.T
            scores[cluster] += q @ fit.residuals.pearson[rows[part]]
    return grams, scores


def _wild_p(estimate: float, direction: Floats, pulls: Floats, scores: Floats, draws: Floats) -> float:
    """Of the t statistic, among samples that flip each cluster's residuals from the fit without this coefficient."""
    restricted = scores + pulls * (estimate / (direction @ direction))
    moves = draws @ restricted
    errors = np.linalg.norm(draws * (restricted @ direction) - moves @ pulls.T, axis=1)
    observed = abs(estimate) / max(float(np.linalg.norm(scores @ direction)), 1e-300)
    return (1 + int(np.count_nonzero(np.abs(moves @ direction) >= observed * errors * (1 - 1e-9)))) / (1 + len(draws))
