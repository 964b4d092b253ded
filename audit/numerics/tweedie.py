"""Tweedie's distribution for a power between 1 and 2: a Poisson number of gamma claims (Dunn and Smyth, 2005)."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special
lazy from scipy.optimize import minimize_scalar

from audit.common.arrays import Floats

POWERS = (1.01, 1.99)  # between which one is estimated
_TERMS = 48
_GRID = 512


def deviance(y: Floats, mu: Floats, power: float) -> Floats:
    own = y.clip(0) ** (2 - power) / ((1 - power) * (2 - power))
    # Written so that the usual power of 1.5 needs only square roots.
    fitted = (mu / (2 - power) - y / (1 - power)) / mu ** (power - 1)
    return np.asarray(2 * (own + fitted)).clip(0)


def _claim_counts(rates: Floats) -> tuple[Floats, Floats]:
    """(terms, rows): the numbers of claims that matter at each Poisson rate, and the logs of their chances.

    Where there are very many, evenly spaced ones stand for the rest.
    """
    reach = 6 * np.sqrt(rates) + 6
    first = np.maximum(np.floor(rates - reach), 1)
    stride = np.ceil((rates + reach - first) / _TERMS).clip(1)
    terms = int(np.ceil(((rates + reach - first) / stride).max(initial=0))) + 1
    counts = first + stride * np.arange(terms)[:, None]
    return counts, counts * np.log(rates) - rates - special.gammaln(counts + 1) + np.log(stride)


def cdf(y: Floats, mu: Floats, dispersion: Floats, power: float) -> tuple[Floats, Floats]:
    """P(Y < y) and P(Y <= y)."""
    rates = mu ** (2 - power) / (dispersion * (2 - power))
    at_most = np.exp(-rates)
    rows = y > 0
    counts, log_chances = _claim_counts(rates[rows])
    shape = (2 - power) / (power - 1)
    at_most[rows] += (np.exp(log_chances) * special.gammainc(counts * shape, (y * rates * shape / mu)[rows])).sum(
        axis=0
    )
    return np.where(rows, at_most.clip(max=1), 0), at_most.clip(max=1)


def _log_density_at_the_mean(log_rates: Floats, power: float) -> Floats:
    """Of y f(y; y), which depends on y and the dispersion only through the Poisson rate."""
    rates = np.exp(log_rates)
    counts, log_chances = _claim_counts(rates)
    shape = (2 - power) / (power - 1)
    scaled = rates * shape
    terms = log_chances + counts * shape * np.log(scaled) - scaled - special.gammaln(counts * shape)
    return np.asarray(special.logsumexp(terms, axis=0))


def log_likelihood(y: Floats, weights: Floats, total_deviance: float, power: float) -> float:
    """At the dispersion that makes it largest. The rows enter through a fine histogram of their rates."""
    positive = y > 0
    log_y = np.log(y[positive])
    log_rates = np.log(weights[positive] / (2 - power)) + (2 - power) * log_y
    cells = ((log_rates - log_rates.min()) * (_GRID / (np.ptp(log_rates) + 1e-9))).astype(np.intp)
    rows = np.bincount(cells)
    centres = np.bincount(cells, log_rates)[rows > 0] / rows[rows > 0]

    def at(log_dispersion: float) -> float:
        densities = rows[rows > 0] @ _log_density_at_the_mean(centres - log_dispersion, power)
        return float(densities - total_deviance / (2 * math.exp(log_dispersion)))

    rough = math.log(total_deviance / positive.sum())
    return _maximum(at, rough - 4, rough + 2)[1] - float(log_y.sum())


def best_power(y: Floats, mu: Floats, weights: Floats) -> float:
    """By profile likelihood, to three decimals."""
    positive = y > 0
    amounts, their_means, their_weights = y[positive], mu[positive], weights[positive]
    log_means_of_zeros, weights_of_zeros = np.log(mu[~positive]), weights[~positive]

    def profile(power: float) -> float:
        # Most rows are often zeros, whose deviance is far cheaper.
        of_zeros = 2 / (2 - power) * (weights_of_zeros @ np.exp((2 - power) * log_means_of_zeros))
        total = of_zeros + their_weights @ deviance(amounts, their_means, power)
        return log_likelihood(amounts, their_weights, float(total), power)

    return round(_maximum(profile, *POWERS)[0], 3)


def _maximum(function: Callable[[float], float], low: float, high: float) -> tuple[float, float]:
    found = minimize_scalar(lambda x: -function(x), bounds=(low, high), options={"xatol": 1e-4})
    return float(found.x), -float(found.fun)
