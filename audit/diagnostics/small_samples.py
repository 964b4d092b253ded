"""Tests whose large-sample p-values mislead in a small file, calibrated by simulation on its own design."""

import math

import numpy as np

from audit.common.arrays import Floats
from audit.fitting.fit import Fit

SMALL = 200  # rows
_RUNS = 4_000


def _left_over(fit: Fit, errors: Floats) -> Floats:
    """The standardised residuals that (runs, rows) errors would leave."""
    working = fit.subsample.working
    return np.asarray((errors - errors @ working.q.T @ working.q) / np.sqrt(np.maximum(1 - working.leverage, 1e-3)))


def _p_value(statistics: Floats) -> float:
    """The first is the observed one."""
    return float((statistics >= statistics[0] * (1 - 1e-9)).mean())


def spread_trend_p(fit: Fit) -> float:
    """That the residuals' size follows the fitted values (Glejser, 1969) no more than when they are shuffled."""
    fitted = fit.subsample.eta - fit.subsample.eta.mean()
    observed = _left_over(fit, fit.subsample.working.residuals[None])

    def trends(residuals: Floats) -> Floats:
        sizes = np.abs(residuals)
        return np.asarray(np.abs(sizes @ fitted) / sizes.std(axis=1).clip(1e-300))

    if trends(observed)[0] <= 2 * np.linalg.norm(fitted):  # its large-sample z is under 2
        return 1.0
    shuffled = fit.sample.random("spread").permuted(np.repeat(observed, _RUNS - 1, axis=0), axis=1)
    return _p_value(trends(np.vstack([observed, _left_over(fit, shuffled)])))


def l_skewness(values: Floats) -> Floats:
    """Of each row (Hosking, 1990). Unlike the usual skewness, one outlier cannot make it large."""
    ordered = np.sort(values, axis=1)
    n = values.shape[1]
    below = np.arange(n) / (n - 1)
    third = 6 * below * (np.arange(n) - 1) / (n - 2) - 6 * below + 1
    return np.asarray(ordered @ third / (ordered @ (2 * below - 1)))


def residual_skewness(fit: Fit) -> tuple[float, float]:
    """The residuals' L-skewness, and its p-value under normal errors."""
    observed = _left_over(fit, fit.subsample.working.residuals[None])
    skewness = float(l_skewness(observed)[0])
    if abs(skewness) * math.sqrt(fit.n) < 0.7:  # under 1.6 of its large-sample standard errors
        return skewness, 1.0
    drawn = _left_over(fit, fit.sample.random("skewness").standard_normal((_RUNS - 1, fit.n)))
    return skewness, _p_value(np.abs(np.append(skewness, l_skewness(drawn))))
