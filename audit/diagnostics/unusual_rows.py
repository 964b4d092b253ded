"""The rows that stand out from a fit, and the fit without them."""

from dataclasses import dataclass

import numpy as np

from audit.common.arrays import Floats, Ints, Mask
from audit.fitting.fit import Fit, once_per_fit
from audit.formula.lookup import all_columns
from audit.numerics.distributions import chi_square_tail, two_sided
from audit.numerics.order_statistics import extremes

MOST_SHARE = 0.03
_MOST_ROWS = 5_000
_MASKED_P = 1e-6
# Smaller standardised moves than this are not worth a refit of every row.
_NEGLIGIBLE = 0.005


@dataclass(frozen=True, eq=False)
class Unusual:
    positions: Ints  # the most influential first
    without: Fit | None  # None if deleting them moves nothing


@once_per_fit
def unusual_rows(fit: Fit) -> Unusual:
    if fit.df_resid < 5 or fit.penalised or fit.separation or not fit.regular:
        return Unusual(np.zeros(0, dtype=int), None)
    most = min(max(3, int(MOST_SHARE * fit.n)), _MOST_ROWS, int(fit.df_resid) // 3)
    top = extremes(fit.residuals.cooks_distance, most)
    # A row that fits itself has no Cook's distance. Far out in a numeric column, it is a wild value.
    wild = _remote(fit, np.flatnonzero(fit.residuals.pinned))
    positions = np.concatenate([wild, top[_are_outliers(fit, top) | np.isin(top, _masked(fit, top))]])
    moves = len(wild) or (len(positions) and _standardised_move(fit, positions).max() >= _NEGLIGIBLE)
    return Unusual(positions, fit.refit.without_rows(positions) if moves else None)


def _are_outliers(fit: Fit, top: Ints) -> Mask:
    """By Bonferroni's test, or a Cook's distance above 1."""
    if fit.family.least_squares:
        p_values = two_sided(fit.residuals.studentised(top), fit.df_resid - 1)
    else:
        low, high = fit.residuals.cdf(top)
        p_values = 2 * np.minimum(high, 1 - low)
    return np.asarray((p_values * fit.n < 0.05) | (fit.residuals.cooks_distance[top] > 1))


def _masked(fit: Fit, top: Ints) -> Ints:
    """Remote rows that together pull the fit towards themselves, so that none looks like an outlier alone."""
    rows = _remote(fit, top[fit.residuals.cooks_distance[top] * fit.n > 20])
    if not len(rows):
        return rows
    misfit = fit.refit.deletion_step(rows).misfit / fit.inference.dispersion
    return rows if chi_square_tail(misfit, len(rows)) < _MASKED_P else rows[:0]


def _remote(fit: Fit, rows: Ints) -> Ints:
    """Those that lie beyond the middle 90% of a numeric column by more than its width."""
    numeric = all_columns([t for t in fit.design.terms if not any(part.variable.levels for part in t.parts)])
    if not len(rows) or not len(numeric):
        return rows[:0]
    low, high = np.quantile(fit.subsample.x[numeric, :2_000], [0.05, 0.95], axis=1, keepdims=True)
    x = fit.block(rows)[numeric]
    # A column that barely varies is a flag for those rows, put there on purpose.
    return np.asarray(rows[((high > low) & (np.maximum(x - high, low - x) > high - low)).any(axis=0)])


def _standardised_move(fit: Fit, rows: Ints) -> Floats:
    change = fit.refit.deletion_step(rows).change
    return np.asarray(np.abs(change) * fit.span.sds / fit.span.response_sd)
