"""How often each type of interval covers, when normal errors are drawn on a fit's own design."""

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.diagnostics.variance_function import spread_model
from audit.fitting.fit import Fit
from audit.numerics.distributions import critical
from audit.numerics.order_statistics import extremes
from audit.records.base import SeType

_DRAWN_ROWS = 120
_SAMPLED_ROWS = 5_000


def simulate_coverage(fit: Fit, columns: Ints, runs: int, *, changing: bool) -> dict[SeType, Floats]:
    """Errors are drawn for the rows of highest leverage. The many others act through their sums, which are normal."""
    random = fit.sample.random("coverage")
    n = fit.n
    df = fit.df_resid
    drawn = _highest_leverage(fit)
    sampled = fit.subsample.positions[: None if changing else _SAMPLED_ROWS]
    q = fit.residuals.hat_factor(drawn)
    rest = fit.residuals.hat_factor(sampled)
    contrasts = fit.inference.bread_root[columns] / fit.span.unit_se[columns, None]
    variance = spread_model(fit, rest, contrasts) if changing else lambda rows: np.ones(rows.shape[1])
    rest = rest[:, ~np.isin(sampled, drawn)]
    stands_for = (n - len(drawn)) / max(rest.shape[1], 1)
    rest_variance = variance(rest)

    errors = np.sqrt(variance(q))[:, None] * random.standard_normal((len(drawn), runs))
    rest_root = _rest_root(q, rest, rest_variance, stands_for)
    fitted = q @ errors + rest_root @ random.standard_normal((len(q), runs))
    squares = np.square(errors - q.T @ fitted)

    room, rest_room = (np.maximum(1 - np.einsum("ij,ij->j", z, z), 1e-10) for z in (q, rest))
    weights = np.square(contrasts @ q)
    rest_weights = np.square(contrasts @ rest) * (rest_variance * stands_for)
    rest_total = np.square(contrasts @ rest_root).sum(axis=1)
    hc0, hc2, hc3 = (
        weights / room**power @ squares + (rest_total + rest_weights @ (rest_room ** (1 - power) - 1))[:, None]
        for power in range(3)
    )
    classical = (squares.sum(axis=0) + stands_for * rest_variance @ rest_room)[None] / df
    estimates: dict[SeType, Floats] = {"classical": classical, "HC0": hc0, "HC1": hc0 * n / df, "HC2": hc2, "HC3": hc3}
    misses = np.square(contrasts @ fitted / critical(df))
    return {se_type: (misses <= estimate).mean(axis=1) for se_type, estimate in estimates.items()}


def _highest_leverage(fit: Fit) -> Ints:
    """Rounded and in seeded order, so that ties fall the same way whatever the order of the rows."""
    leverage = fit.residuals.leverage
    order = fit.sample.shuffled
    contending = leverage >= leverage[extremes(leverage, _DRAWN_ROWS)[-1]] - 2e-6 / fit.n
    order = order[contending[order]]
    return np.asarray(order[np.sort(extremes(np.rint(leverage[order] * (1e6 * fit.n)), _DRAWN_ROWS))])


def _rest_root(q: Floats, rest: Floats, variances: Floats, stands_for: float) -> Floats:
    """A root of the covariance of the undrawn rows' sums. The sample supplies only the departure from even spread."""
    level = variances.mean() if len(variances) else 0.0
    if (variances == level).all():  # the root then differs from a constant only along the drawn rows
        axes, lengths, _ = np.linalg.svd(q, full_matrices=False)
        return np.asarray(np.sqrt(level) * (np.eye(len(q)) - axes * (1 - np.sqrt((1 - lengths**2).clip(0))) @ axes.T))
    covariance = level * (np.eye(len(q)) - q @ q.T) + stands_for * (rest * (variances - level)) @ rest.T
    scales, axes = np.linalg.eigh(covariance)
    return np.asarray(axes * np.sqrt(scales.clip(0)) @ axes.T)
