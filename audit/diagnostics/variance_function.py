"""A smooth estimate of how the error variance changes across a fit's rows."""

from collections.abc import Callable

import numpy as np

from audit.common.arrays import Floats
from audit.fitting.fit import Fit
from audit.numerics.algebra import inverse_root
from audit.numerics.order_statistics import equal_bins
from audit.numerics.splines import spline_basis

_SEARCHED_ROWS = 5_000
_STEPS = 25
_LEVEL_ENDS = 3


def spread_model(fit: Fit, rows: Floats, contrasts: Floats) -> Callable[[Floats], Floats]:
    """The variance of any whitened rows, along the direction in which the residuals' size changes most.

    `rows` holds the subsample's, (r, rows); `contrasts` holds some coefficients' directions, (k, r).
    """
    sizes = np.abs(np.nan_to_num(fit.residuals.standardised[fit.subsample.positions], nan=1.0))
    centred = sizes - sizes.mean()
    count = int(np.clip(len(sizes) // 15, 2, 20))

    def explained(direction: Floats) -> float:
        bins = equal_bins(_rounded(direction @ rows[:, :_SEARCHED_ROWS]), count)
        return float((np.bincount(bins, centred[:_SEARCHED_ROWS]) ** 2 / np.bincount(bins)).sum())

    # A spread that grows both ways has no linear trend, so each coefficient's own direction is tried too.
    direction = max([rows @ centred, *contrasts], key=explained)
    index = direction @ rows
    order = np.argsort(index)
    ends = min(_LEVEL_ENDS, len(index) // 50)
    # A log-linear tail would overshoot at the few outermost rows, which are the ones that count most.
    variances = _smooth_mean(_rounded(index.clip(*index[order[[ends, -1 - ends]]])), sizes**2)
    return lambda others: np.interp(direction @ others, index[order], variances[order])


def _rounded(index: Floats) -> Floats:
    """So that the rows of one level stay tied."""
    return np.asarray(np.rint(index * (1e9 / (np.abs(index).max() or 1))))


def _smooth_mean(index: Floats, squares: Floats) -> Floats:
    """A gamma regression on a spline, with a log link. Its scoring steps all share one projection."""
    columns = np.vstack([np.ones(len(index)), spline_basis(index)])
    columns /= np.linalg.norm(columns, axis=1, keepdims=True).clip(1e-300)
    q = inverse_root(columns @ columns.T, 1e-10).T @ columns
    log_mean = np.zeros(len(index))
    for _ in range(_STEPS):
        step = q @ (squares * np.exp(-log_mean) - 1) @ q
        log_mean += 0.7 * step / max(1.0, float(np.abs(step).max()))
    return np.asarray(np.exp(log_mean))
