"""Tests of whether the residuals' spread changes with the predictors."""

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Mask
from audit.diagnostics.residual_tests import residual_tests, shape
from audit.diagnostics.small_samples import SMALL, spread_trend_p
from audit.fitting.fit import Fit, once_per_fit
from audit.numerics.distributions import chi_square_tail


def spread_p_values(fit: Fit, focal: Mask) -> dict[str, float]:
    """Koenker's, and the smallest of the variance-ratio tests among the focal coefficients, times their number."""
    least = np.fmin.reduce(variance_ratio_p_values(fit)[focal], initial=1.0) * max(int(focal.sum()), 1)
    small = {"permutation_p": _spread_trend_p(fit)} if fit.n <= SMALL else {}
    return {"koenker_p": _koenker_p(fit), "variance_ratio_p": min(1.0, float(least)), **small}


_spread_trend_p = once_per_fit(spread_trend_p)


def _koenker_p(fit: Fit) -> float:
    """Rows of a small level share their residuals' size even under constant spread, which inflates the statistic."""
    statistic = residual_tests(fit).breusch_pagan.statistic
    df = fit.parameters - fit.spans_constant - (fit.absorber.df if fit.absorber else 0)
    return 1.0 if statistic is None else chi_square_tail(statistic * fit.df_resid / fit.n, df)


@once_per_fit
def variance_ratio_p_values(fit: Fit) -> Floats:
    """For each coefficient: is its HC2 variance above the classical one by more than chance?

    Under constant spread their ratio is a weighted mean of squares, whose tail Satterthwaite's chi-square gives
    even when a few rows carry the weight.
    """
    subsample = fit.subsample
    directions = subsample.to_coefficients / fit.span.unit_se.clip(1e-300)[:, None]
    squares = subsample.pulls(directions)
    squares *= squares
    kurtosis = np.fmax(shape(subsample.working.residuals)[1], 3)
    with np.errstate(invalid="ignore"):
        effective_rows = squares.sum(axis=1) ** 2 / np.einsum("ij,ij->i", squares, squares) * fit.n / subsample.rows
    # The last divisor is from simulation: the squares of long-tailed errors have a longer tail than a chi-square.
    df = 2 * effective_rows / (kurtosis - 1) / np.fmin(1 + (kurtosis - 3) / 4, 2)
    return np.asarray(special.chdtrc(df, df * (fit.inference.se["HC2"] / fit.inference.se["classical"]) ** 2))
