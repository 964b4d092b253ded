"""The negative binomial distribution with mean mu and variance mu + mu^2 / theta."""

import math

import numpy as np
from scipy import special

from audit.common.arrays import Floats

# From here on it cannot be told from a Poisson, and its formulas would lose their digits.
LARGEST_THETA = 1e6
_SMALLEST_THETA = 1e-4
_STEPS = 60


def log_density(y: Floats, mu: Floats, theta: float) -> Floats:
    ways = special.gammaln(y + theta) - special.gammaln(theta) - special.gammaln(y + 1)
    return np.asarray(ways - theta * np.log1p(mu / theta) + special.xlogy(y, mu / (mu + theta)))


def deviance(y: Floats, mu: Floats, theta: float) -> Floats:
    gap = np.maximum((y - mu) / (mu + theta), 1e-16 - 1)  # beside a vast mean it rounds to -1
    return np.asarray(2 * (special.xlogy(y, y / mu) - (y + theta) * np.log1p(gap)))


def cdf(y: Floats, mu: Floats, theta: float) -> tuple[Floats, Floats]:
    """P(Y < y) and P(Y <= y)."""
    chance = theta / (theta + mu)
    return np.where(y > 0, special.betainc(theta, y.clip(1e-300), chance), 0), special.betainc(theta, y + 1, chance)


def best_theta(y: Floats, mu: Floats, weights: Floats, start: float) -> float:
    """By maximum likelihood: Newton's method in log theta, with steps of at most 1."""
    counts, places = np.unique(y, return_inverse=True)
    totals = np.bincount(places, weights)
    theta = start
    for _ in range(_STEPS):
        gaps = (mu - y) / (mu + theta)
        slope = totals @ (special.digamma(counts + theta) - special.digamma(theta)) + weights @ (
            gaps - np.log1p(mu / theta)
        )
        bend = totals @ (special.polygamma(1, counts + theta) - special.polygamma(1, theta)) + weights @ (
            (mu / theta - gaps) / (mu + theta)
        )
        curvature = slope + theta * bend
        step = float(np.clip(-slope / curvature, -1, 1)) if curvature < 0 else math.copysign(1, slope)
        moved = min(max(theta * math.exp(step), _SMALLEST_THETA), LARGEST_THETA)
        if abs(math.log(moved / theta)) < 1e-7:  # the next step would be its square
            return moved
        theta = moved
    return theta
