"""The rows that stand out from a fit, alone or as a group, and the fit without them."""

import math
from dataclasses import dataclass

import numpy as np

from audit.common.arrays import Floats, Ints, Mask
from audit.common.errors import EmptyDesignError
from audit.diagnostics.counts import overdispersed_p_values
from audit.fitting.fit import Fit, once_per_fit
from audit.fitting.refitting.refit import DeletionStep
from audit.formula.lookup import all_columns
from audit.numerics.algebra import solve_gram
from audit.numerics.blocks import slices
from audit.numerics.distributions import f_tail, two_sided
from audit.numerics.order_statistics import extremes
from audit.numerics.robust import APART, masked_outliers, outlyingness

MOST_SHARE = 0.03  # of the rows, as outliers one by one
MOST_GROUP_SHARE = 0.3
_MOST_ROWS = 5_000
_SEARCHED_ROWS = 2_000
_SEARCHED_COLUMNS = 60
_MOST_REMOTE = 25
_OUTLIER_P = 0.01
GROUP_P = 0.005
# A two-valued response's squared residuals are far from chi-square.
_BINARY_GROUP_P = 1e-6
DOMINANT_LEVERAGE = 0.99
# Smaller standardised moves, and smaller shares of the residual variance, are not worth a refit of every row.
_NEGLIGIBLE_MOVE = 0.005
_NEGLIGIBLE_SHARE = 0.2

_NONE = np.zeros(0, dtype=int)


@dataclass(frozen=True, eq=False)
class Unusual:
    positions: Ints  # the most influential first
    without: Fit | None  # None if deleting them changes nothing


@once_per_fit
def unusual_rows(fit: Fit) -> Unusual:
    if fit.df_resid < 3 or fit.penalised or fit.separation or not fit.regular:
        return Unusual(_NONE, None)
    dominant = np.array(list(dominant_rows(fit)), dtype=int)
    found = np.union1d(_outliers(fit), np.union1d(_contradicted(fit), _masked(fit)))
    found = _confirmed(fit, np.setdiff1d(found, dominant))
    found = found[np.argsort(-fit.residuals.cooks_distance(found), kind="stable")]
    positions = np.concatenate([dominant, found])[: max(int(min(MOST_GROUP_SHARE * fit.n, fit.df_resid - 2)), 1)]
    if not len(dominant) and not (len(positions) and _matter(fit, positions)):
        return Unusual(positions, None)
    try:
        return Unusual(positions, fit.refit.without_rows(positions))
    except EmptyDesignError:
        return Unusual(positions, None)


@once_per_fit
def dominant_rows(fit: Fit) -> dict[int, Mask]:
    """The rows of leverage near 1 that carry a slope, each with the columns that it carries.

    The one row of a level, or of a 0/1 flag, fits itself on purpose and is not among them.
    """
    rows = np.flatnonzero(fit.residuals.leverage > DOMINANT_LEVERAGE)[:_MOST_ROWS]
    if len(rows) and not fit.family.least_squares:  # a large mean gives a row weight without making it remote
        rows = rows[fit.span.leverage_of(fit.block(rows)) * fit.sample.weights[rows] > DOMINANT_LEVERAGE]
    if not len(rows):
        return {}
    x = np.hstack([fit.subsample.x, fit.block(rows)])
    slopes = ((x != 0) & (x != 1)).any(axis=1)
    # The outermost piece of a spline often has few rows, and its coefficient is not read alone.
    slopes[all_columns([term for term in fit.design.terms if term.kind in ("bs", "ns")])] = False
    carried = {int(row): columns & slopes for row, columns in zip(rows, columns_carried(fit, rows), strict=True)}
    return {row: columns for row, columns in carried.items() if columns.any()}


def columns_carried(fit: Fit, rows: Ints) -> Mask:
    """(rows, p): the coefficients that owe a row of high leverage much of their variance."""
    if not len(rows):
        return np.zeros((0, fit.design.width), dtype=bool)
    pulls = (fit.inference.bread_root @ fit.residuals.hat_factor(rows)).T / fit.span.unit_se.clip(1e-300)
    return np.asarray(np.square(pulls) > 0.25)


def _confirmed(fit: Fit, rows: Ints) -> Ints:
    """A sound row can look like an outlier beside a fit that others have bent."""
    if not 1 < len(rows) < fit.df_resid - 1 or not fit.family.least_squares:
        return rows
    return _far_from_the_rest(fit, rows)


def _far_from_the_rest(fit: Fit, rows: Ints) -> Ints:
    """Those of them that lie over two standard deviations from the fit without them all."""
    step = fit.refit.deletion_step(rows)
    return np.asarray(rows[np.abs(step.gaps) > 2 * math.sqrt(_dispersion_without(fit, step, len(rows)))])


def _outliers(fit: Fit) -> Ints:
    """By Bonferroni's test; a row with a Cook's distance above 1 is tested as if it were the only one."""
    residuals = fit.residuals
    most = min(max(3, int(MOST_SHARE * fit.n)), _MOST_ROWS, max(int(fit.df_resid) // 3, 1))
    top = residuals.by_influence[:most]
    if fit.family.least_squares:
        p_values = two_sided(residuals.studentised(top), fit.df_resid - 1)
    elif fit.family.counts:
        p_values = overdispersed_p_values(fit, top)
    elif not fit.family.has_outliers:
        p_values = np.where(residuals.cooks_distance(top) > 1, 0.0, 1.0)
    elif fit.family.grouped:
        spread = max(float(np.median(np.abs(fit.subsample.working.residuals))) / 0.6745, 1)
        p_values = np.maximum(_tail(fit, top), two_sided(residuals.standardised[top] / spread))
    else:
        p_values = _tail(fit, top)
    cooks_distance = residuals.cooks_distance(top)
    if fit.family.counts or fit.family.grouped:
        cooks_distance = cooks_distance / max(fit.subsample.working.sum_of_squares / fit.subsample.rows, 1)
    if fit.family.binary:  # rows that pull the fit towards themselves are then no surprise to it
        p_values[cooks_distance > 1] = 0
    return np.asarray(top[p_values * np.where(cooks_distance > 1, 1, fit.n) < _OUTLIER_P])


def _tail(fit: Fit, positions: Ints) -> Floats:
    low, high = fit.residuals.cdf(positions)
    return 2 * np.minimum(high, 1 - low)


def _contradicted(fit: Fit) -> Ints:
    """Rows of high leverage that the others contradict together, though each hides the rest.

    They are picked without a look at the response, so for least squares Chow's predictive F test is exact.
    """
    leverage = np.where(fit.residuals.pinned, 0, _remoteness(fit))
    most = int(min(_MOST_REMOTE, fit.n / 5, fit.df_resid / 3))
    top = extremes(leverage, most + 1)
    # Tied rows are taken all or none, whatever their order.
    top = top[leverage[top] > leverage[top[-1]] * (1 + 1e-9)]
    sizes = {int((leverage[top] > times * fit.parameters / fit.n).sum()) for times in (2, 3)}
    gaps = np.flatnonzero(leverage[top[:-1]] > 2 * leverage[top[1:]])
    sizes = (sizes | {int(gap) + 1 for gap in gaps[-1:]}) - {0}
    tests = {size: _predictive_p(fit, top[:size]) for size in sorted(sizes)}
    size = min(tests, key=tests.__getitem__, default=0)
    if not size or tests[size] * len(tests) >= (
        _BINARY_GROUP_P if fit.family.binary or not fit.family.has_outliers else GROUP_P
    ):
        return _NONE
    return _far_from_the_rest(fit, top[:size])


def _remoteness(fit: Fit) -> Floats:
    """The leverage. A row predicted with certainty has none however remote it is, so its weight is left out."""
    leverage = fit.residuals.leverage
    if not fit.family.binary:
        return leverage
    rows = fit.subsample.positions
    remoteness = np.zeros(fit.n)
    remoteness[rows] = fit.span.leverage_of(fit.subsample.x) * fit.sample.weights[rows]
    return remoteness


def _dispersion_without(fit: Fit, step: DeletionStep, size: int) -> float:
    pearson = fit.residuals.pearson
    left = max(float(pearson @ pearson) - step.misfit, 1e-12 * step.misfit, 1e-300) / (fit.df_resid - size)
    return left if fit.family.free_dispersion else max(left, 1.0)


def _predictive_p(fit: Fit, rows: Ints) -> float:
    step = fit.refit.deletion_step(rows)
    return f_tail(
        step.misfit / len(rows) / _dispersion_without(fit, step, len(rows)), len(rows), fit.df_resid - len(rows)
    )


def _masked(fit: Fit) -> Ints:
    """A group that stands apart from the fit of the rest. The tail of a skewed distribution does not."""
    subsample = fit.subsample
    rows = min(subsample.rows, _SEARCHED_ROWS)
    few_values = len(np.unique(subsample.y[:rows])) <= 10 < rows / 3
    if (
        not fit.family.least_squares
        or fit.absorber
        or few_values
        or not fit.rank <= min(_SEARCHED_COLUMNS, (rows - 2) / 3)
    ):
        return _NONE
    q = subsample.working.q[:, :rows]
    residuals = subsample.working.residuals[:rows]
    remoteness = outlyingness(subsample.x[:, :rows])
    starts = (
        np.abs(residuals),
        remoteness + 1e-9 * np.abs(residuals),
        remoteness + outlyingness(subsample.y[None, :rows]),
    )
    chosen = masked_outliers(q, residuals, starts, GROUP_P)
    if (
        not chosen.any() or np.ptp(subsample.y[:rows][~chosen]) == 0
    ):  # most responses are one value, and the others are no outliers
        return _NONE
    group = subsample.positions[:rows][chosen]
    return group if rows == fit.n else _likewise(fit, group, subsample.positions[:rows][~chosen])


def _likewise(fit: Fit, group: Ints, clean: Ints) -> Ints:
    """All rows that lie as far from the fit of a sample's clean rows as that sample's group does."""
    q = fit.residuals.hat_factor(clean)
    step = solve_gram(q @ q.T, q @ fit.residuals.pearson[clean])
    gaps = np.abs(
        np.concatenate(
            [fit.residuals.pearson[rows] - step @ fit.residuals.hat_factor(rows) for rows in slices(fit.n, fit.rank)]
        )
    )
    return np.flatnonzero(gaps >= min(gaps[group].min(), max(gaps[group].min() / APART, gaps[clean].max() * APART)))


def _matter(fit: Fit, rows: Ints) -> bool:
    step = fit.refit.deletion_step(rows)
    moves = np.abs(step.change) * fit.span.sds / fit.span.response_sd
    return bool(moves.max() >= _NEGLIGIBLE_MOVE or step.misfit >= _NEGLIGIBLE_SHARE * fit.deviance)


def regular_without_unusual_rows(fit: Fit) -> Fit | None:
    without = unusual_rows(fit).without
    return without if without is not None and without.regular and not without.separation else None
