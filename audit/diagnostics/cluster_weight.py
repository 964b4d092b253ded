"""How much of each coefficient each cluster carries."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.fitting.fit import Fit
from audit.numerics.blocks import parallel_map, slices


@dataclass(frozen=True, eq=False)
class ClusterPulls:
    """Each array is (some columns, clusters)."""

    shares: Floats  # of the coefficient's variance: partial leverage (MacKinnon, Nielsen and Webb, 2023)
    changes: Floats  # to first order, what the cluster adds to the coefficient

    @property
    def effective_clusters(self) -> Floats:
        """As many clusters of equal weight would carry a coefficient as evenly."""
        return np.asarray(1 / np.square(self.shares).sum(axis=1))


def cluster_pulls(fit: Fit, columns: Ints) -> ClusterPulls:
    clusters = fit.sample.clusters
    assert clusters is not None
    count = int(clusters.max()) + 1
    directions = fit.inference.bread_root[columns]

    def visit(rows: slice) -> Floats:
        pulls = directions @ fit.residuals.hat_factor(rows)
        parts = (np.square(pulls), pulls * fit.residuals.pearson[rows])
        return np.array([[np.bincount(clusters[rows], each, count) for each in part] for part in parts])

    squares, changes = reduce(np.add, parallel_map(visit, slices(fit.n, fit.rank), fit.n))
    return ClusterPulls(squares / squares.sum(axis=1, keepdims=True), changes)
