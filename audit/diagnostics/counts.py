"""Two ways in which counts outrun a Poisson model: more spread throughout, and extra zeros."""

import math

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Ints
from audit.diagnostics.weights import as_counts
from audit.fitting.fit import Fit
from audit.numerics import negative_binomial
from audit.numerics.distributions import two_sided

_ROWS = 5_000
_SIZES = np.logspace(-2, 4, 37)  # of a negative binomial; the last is as good as a Poisson


def _sampled(fit: Fit) -> tuple[Floats, Floats] | None:
    counts = as_counts(fit)
    rows = fit.subsample.positions[:_ROWS]
    return None if counts is None else (counts[0][rows], counts[1][rows])


def _negative_binomial(y: Floats, mu: Floats) -> Floats:
    """(sizes, rows): the log-likelihood."""
    return np.array([negative_binomial.log_density(y, mu, theta) for theta in _SIZES])


def zeros_explain_more(fit: Fit) -> bool:
    """Whether zero inflation fits better than a negative binomial. Each has one parameter, and keeps the means."""
    if (counts := _sampled(fit)) is None:
        return False
    y, mu = counts
    share = np.linspace(0.01, 0.9, 60)[:, None]
    rate = mu / (1 - share)
    inflated = np.where(y > 0, np.log1p(-share) + y * np.log(rate) - rate, np.log(share + (1 - share) * np.exp(-rate)))
    return bool(inflated.sum(axis=1).max() - special.gammaln(y + 1).sum() > _negative_binomial(y, mu).sum(axis=1).max())


def overdispersed_p_values(fit: Fit, positions: Ints) -> Floats:
    """Of these rows, under the negative binomial that fits all but the worst. To a Poisson, many would be outliers."""
    if (counts := _sampled(fit)) is None or (whole := as_counts(fit)) is None:
        return two_sided(fit.residuals.standardised[positions] / max(float(fit.subsample.working.residuals.std()), 1))
    y, mu = counts
    misfits = fit.family.deviance(y, mu)
    usual = misfits <= np.quantile(misfits, 0.98, method="lower")
    theta = _SIZES[_negative_binomial(y[usual], mu[usual]).sum(axis=1).argmax()]
    y, mu = (values[positions] for values in whole)
    below, at_most = negative_binomial.cdf(
        y, mu, min(theta, fit.family.parameter.value) if fit.family.parameter else theta
    )
    return np.asarray(2 * np.minimum(at_most, 1 - below))


def zero_excess(fit: Fit, y: Floats, mu: Floats) -> tuple[float, float]:
    """The expected zeros, and the z of those seen, allowing for the fitted coefficients."""
    assert fit.family.log_density is not None
    chances = np.exp(fit.family.log_density(np.zeros(1), mu))
    drawn = fit.subsample.positions
    # Each zero's covariance with its Pearson residual: the fit has used up what the design can see of it.
    used = fit.subsample.working.q @ (chances[drawn] * mu[drawn] / np.sqrt(fit.family.variance(mu[drawn])))
    variance = float(chances @ (1 - chances)) - float(used @ used) * len(y) / len(drawn)
    expected = float(chances.sum())
    return expected, (np.count_nonzero(y == 0) - expected - 0.5) / math.sqrt(max(variance, 0.25))
