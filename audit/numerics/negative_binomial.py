"""The negative binomial distribution with mean mu and variance mu + mu^2 / theta."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Ints

# From here on it cannot be told from a Poisson, and its formulas would lose their digits.
LARGEST_THETA = 1e6
_SMALLEST_THETA = 1e-4
_MODEST_THETA = 50
_STEPS = 60
_MANY_ROWS = 10_000


def _log1p(theta: float, values: Floats) -> Floats:
    """Only a large theta would magnify the digits that the faster way loses."""
    return np.asarray(np.log1p(values) if theta > _MODEST_THETA else np.log(1 + values))


def _as_places(y: Floats) -> Ints | None:
    """Many small counts, as places in a table."""
    if y.size > _MANY_ROWS and 0 <= y.min() <= y.max() < _MANY_ROWS and ((counts := y.astype(np.intp)) == y).all():
        return counts
    return None


def _by_count(y: Floats, function: Callable[[Floats], Floats]) -> Floats:
    """Counts repeat, so a costly function is looked up."""
    places = _as_places(y)
    return function(y) if places is None else function(np.arange(places.max() + 1, dtype=float)).take(places)


def log_density(y: Floats, mu: Floats, theta: float) -> Floats:
    ways = _by_count(
        y, lambda count: special.gammaln(count + theta) - special.gammaln(theta) - special.gammaln(count + 1)
    )
    return np.asarray(ways - theta * _log1p(theta, mu / theta) + y * np.log(np.maximum(mu / (mu + theta), 1e-300)))


def deviance(y: Floats, mu: Floats, theta: float) -> Floats:
    gap = np.maximum((y - mu) / (mu + theta), 1e-16 - 1)  # beside a vast mean it rounds to -1
    return np.asarray(2 * (y * np.log(np.maximum(y / mu, 1e-300)) - (y + theta) * _log1p(theta, gap)))


def cdf(y: Floats, mu: Floats, theta: float) -> tuple[Floats, Floats]:
    """P(Y < y) and P(Y <= y)."""
    chance = theta / (theta + mu)
    return np.where(y > 0, special.betainc(theta, y.clip(1e-300), chance), 0), special.betainc(theta, y + 1, chance)


def best_theta(y: Floats, mu: Floats, weights: Floats, start: float) -> float:
    """By maximum likelihood: Newton's method in log theta, with steps of at most 1."""
    if (places := _as_places(y)) is None:
        counts, places = np.unique(y, return_inverse=True)
    else:
        counts = np.arange(places.max() + 1, dtype=float)
    totals = np.bincount(places, weights)
    theta = start
    for _ in range(_STEPS):
        gaps = (mu - y) / (mu + theta)
        slope = totals @ (special.digamma(counts + theta) - special.digamma(theta)) + weights @ (
            gaps - _log1p(theta, mu / theta)
        )
        bend = totals @ (special.polygamma(1, counts + theta) - special.polygamma(1, theta)) + weights @ (
            (mu / theta - gaps) / (mu + theta)
        )
        curvature = slope + theta * bend
        step = float(np.clip(-slope / curvature, -1, 1)) if curvature < 0 else math.copysign(1, slope)
        moved = min(max(theta * math.exp(step), _SMALLEST_THETA), LARGEST_THETA)
        if abs(math.log(moved / theta)) < 1e-5:  # the next step would be its square
            return moved
        theta = moved
    return theta
