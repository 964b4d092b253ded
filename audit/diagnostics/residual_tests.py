"""The classical tests on least-squares residuals. Weighted fits use whitened residuals."""

import math

import numpy as np
from scipy import special

from audit.common.arrays import Floats
from audit.fitting.fit import Fit, once_per_fit
from audit.numerics.algebra import inverse_root
from audit.numerics.distributions import chi_square_tail, f_tail
from audit.records.specification import Test, Tests


@once_per_fit
def residual_tests(fit: Fit) -> Tests:
    if not fit.family.least_squares or not fit.regular:
        return Tests()
    breusch_pagan = _koenker(fit)
    reset = Test() if fit.penalised else _added_columns(fit, _fitted_powers(fit))
    residuals = fit.residuals.pearson / math.sqrt(fit.deviance / fit.n)
    return Tests(
        breusch_pagan=breusch_pagan,
        reset=reset,
        jarque_bera=_jarque_bera(residuals),
        durbin_watson=_durbin_watson(fit, residuals),
    )


def _fitted_powers(fit: Fit) -> list[Floats]:
    fitted = fit.residuals.eta - fit.residuals.eta.mean()
    spread = math.sqrt(fitted @ fitted / fit.n)
    fitted *= 1 / spread if spread > 1e-12 * abs(fit.residuals.eta[0]) else 0
    square = fitted * fitted
    fitted *= square
    return [square, fitted]


def _koenker(fit: Fit) -> Test:
    centred_squares = np.square(fit.residuals.pearson / math.sqrt(fit.deviance / fit.n))
    centred_squares -= centred_squares.mean()
    total = float(centred_squares @ centred_squares)
    explained, df = fit.span.explained(centred_squares)
    if not df or total < 1e-20 * fit.n:
        return Test()
    statistic = fit.n * explained / total
    return Test(statistic=statistic, p_value=chi_square_tail(statistic, df))


def _added_columns(fit: Fit, columns: list[Floats]) -> Test:
    """The F test of further columns."""
    inside = fit.span.projections(columns)
    if fit.sample.weighted:
        root_weights = np.sqrt(fit.sample.weights)
        columns = [column * root_weights for column in columns]
    gram = np.array([[a @ b for a in columns] for b in columns])
    root = inverse_root(gram - inside.T @ inside, 1e-9 * float(np.trace(gram)))
    df = root.shape[1]
    df_error = fit.df_resid - root.shape[1]
    if not df or df_error < 1:
        return Test()
    effects = np.array([column @ fit.residuals.pearson for column in columns]) @ root
    explained = float(effects @ effects)
    statistic = explained / df / (max(fit.deviance - explained, 1e-16 * explained) / df_error)
    return Test(statistic=statistic, p_value=f_tail(statistic, df, df_error))


def shape(residuals: Floats) -> tuple[float, float]:
    """Skewness and kurtosis."""
    centred = residuals - residuals.mean()
    squares = centred * centred
    variance = float(squares.mean())
    if variance < 1e-24 * float(residuals @ residuals):
        return math.nan, math.nan
    return float(squares @ centred) / len(centred) / variance**1.5, float(squares @ squares) / len(
        centred
    ) / variance**2


def _jarque_bera(residuals: Floats) -> Test:
    skewness, kurtosis = shape(residuals)
    statistic = len(residuals) / 6 * (skewness**2 + (kurtosis - 3) ** 2 / 4)
    return Test(statistic=statistic, p_value=chi_square_tail(statistic, 2))


def _durbin_watson(fit: Fit, residuals: Floats) -> Test:
    """Against positive autocorrelation, by the normal approximation. File order earns no p-value."""
    sample = fit.sample
    if sample.periods is None:
        steps = np.diff(residuals)
        return Test(statistic=float(steps @ steps) / fit.n)
    if sample.succession is None:
        by_period = np.bincount(sample.periods, residuals) / np.sqrt(np.bincount(sample.periods))
        total = float(by_period @ by_period)
        return Test(statistic=float(np.square(np.diff(by_period)).sum()) / total) if total > 1e-12 else Test()
    order, linked = sample.succession
    steps = np.diff(residuals[order])[linked]
    df = fit.df_resid
    statistic = float(steps @ steps) / fit.n
    fitted_part = 2 * fit.parameters
    if fit.subsample.whole:
        q = fit.subsample.working.q[:, np.argsort(fit.subsample.positions)[order]]
        fitted_part = float(np.square(np.diff(q, axis=1)[:, linked]).sum())
    distance = (statistic - (2 * len(steps) - fitted_part) / df) / math.sqrt(4 * len(steps) / (fit.n * (df + 2)))
    return Test(statistic=statistic, p_value=float(special.ndtr(distance)))
