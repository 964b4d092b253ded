"""A flexible curve in one variable."""

import numpy as np

from audit.common.arrays import Floats


def spline_basis(x: Floats) -> Floats:
    """(k, rows): a restricted cubic spline in x, on Harrell's five quantiles. The first rows of x place the knots."""
    early = np.sort(x[:2_000])
    knots = np.unique(early[(np.array([0.05, 0.275, 0.5, 0.725, 0.95]) * len(early)).astype(int)])
    if len(knots) < 3:
        knots = np.unique(np.quantile(np.unique(early), [0, 0.3, 0.6, 1]))
    if len(knots) < 3:
        return np.zeros((0, len(x)))
    u = (x - knots[0]) / np.ptp(knots)
    knots = (knots - knots[0]) / np.ptp(knots)
    cubes = np.maximum(u - knots[:, None], 0)
    cubes *= cubes * cubes
    slopes = (cubes[:-1] - cubes[-1]) / (1 - knots[:-1, None])
    slopes[:-1] -= slopes[-1]
    slopes[-1] = u
    return np.asarray(slopes)
