"""Unit roots and cointegration, by statsmodels. It is slow to import, so only a series that needs it does."""

import warnings

import numpy as np
lazy from statsmodels.tsa.stattools import adfuller, coint

from audit.common.arrays import Floats
from audit.numerics.algebra import basis_of

_MOST_LAGS = 8
_PERIODS_PER_LAG = 25
MOST_COINTEGRATED = 5  # predictors; MacKinnon's tables go no further


def _lags(series: Floats) -> int:
    return min(_MOST_LAGS, len(series) // _PERIODS_PER_LAG)


def unit_root_p(series: Floats) -> float:
    """Of the augmented Dickey-Fuller test with a constant, its lags chosen by BIC."""
    steps = np.diff(series)
    if not steps.any():
        return 0.0
    if np.ptp(steps) <= 0.2 * np.abs(steps).min():
        return 1.0  # a trend, perhaps of calendar months
    if _is_deterministic(series):
        return 0.0

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # of the type of its result, which indexes the same either way
        return float(adfuller(_standardised(series), maxlag=_lags(series), regression="c", autolag="BIC")[1])


def _is_deterministic(series: Floats) -> bool:
    """As a seasonal wave is: its own past gives it exactly, which leaves the test nothing but rounding."""
    past = np.lib.stride_tricks.sliding_window_view(series - series.mean(), _lags(series) + 2)
    return bool(basis_of(np.column_stack([np.ones(len(past)), past])).aliased.any())


def cointegration_p(y: Floats, x: Floats) -> float:
    """Of Engle and Granger's test with a constant. `x` is (predictors, periods)."""

    predictors = np.column_stack([_standardised(column) for column in x])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns of a fit so close that its p-value is 0, which is the answer
        return float(coint(_standardised(y), predictors, trend="c", maxlag=_lags(y), autolag="BIC")[1])


def _standardised(series: Floats) -> Floats:
    """The tests do not depend on units, but statsmodels' arithmetic does."""
    return np.asarray((series - series.mean()) / series.std())
