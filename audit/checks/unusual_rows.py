"""The rows that stand out from a fit, and the fit without them."""

from dataclasses import dataclass, replace

import numpy as np

from audit.arrays import Floats, Ints, Mask
from audit.checks.subject import Subject, all_columns
from audit.fitting.algebra import solve_gram
from audit.fitting.distributions import chi_square_tail, two_sided
from audit.fitting.fit import Fit
from audit.fitting.scan import whiten
from audit.fitting.solution import pose, solve
from audit.plots.marks import extremes

MOST_SHARE = 0.03
_MOST_ROWS = 5_000
_MASKED_P = 1e-6
# Smaller standardised moves than this are not worth a refit of every row.
_NEGLIGIBLE = 0.005


@dataclass(frozen=True, eq=False)
class Unusual:
    positions: Ints  # the most influential first
    without: Fit | None  # None if deleting them moves nothing


def unusual_rows(subject: Subject) -> Unusual:
    fit = subject.fit
    if fit.solution.df_resid < 5 or subject.lacks_inference():
        return Unusual(np.zeros(0, dtype=int), None)
    most = min(max(3, int(MOST_SHARE * fit.n)), _MOST_ROWS, int(fit.solution.df_resid) // 3)
    top = extremes(fit.cooks_distance, most)
    # A row that fits itself has no Cook's distance. Far out in a numeric column, it is a wild value.
    wild = _remote(fit, np.flatnonzero(fit.rows.pinned))
    positions = np.concatenate([wild, top[_are_outliers(fit, top) | np.isin(top, _masked(fit, top))]])
    moves = len(wild) or (len(positions) and _standardised_move(fit, positions).max() >= _NEGLIGIBLE)
    return Unusual(positions, _refit(fit, positions) if moves else None)


def _are_outliers(fit: Fit, top: Ints) -> Mask:
    """By Bonferroni's test, or a Cook's distance above 1."""
    if fit.family.least_squares:
        p_values = two_sided(fit.studentised(top), fit.solution.df_resid - 1)
    else:
        low, high = fit.chance_below(top)
        p_values = 2 * np.minimum(high, 1 - low)
    return np.asarray((p_values * fit.n < 0.05) | (fit.cooks_distance[top] > 1))


def _masked(fit: Fit, top: Ints) -> Ints:
    """Remote rows that together pull the fit towards themselves, so that none looks like an outlier alone."""
    rows = _remote(fit, top[fit.cooks_distance[top] * fit.n > 20])
    if not len(rows):
        return rows
    step, score, residuals = _deletion_step(fit, rows)
    misfit = float(residuals @ residuals + step @ score) / fit.inference.dispersion
    return rows if chi_square_tail(misfit, len(rows)) < _MASKED_P else rows[:0]


def _remote(fit: Fit, rows: Ints) -> Ints:
    """Those that lie beyond the middle 90% of a numeric column by more than its width."""
    numeric = all_columns([t for t in fit.design.terms if not any(part.variable.levels for part in t.parts)])
    if not len(rows) or not len(numeric):
        return rows[:0]
    low, high = np.quantile(fit.probe.x[numeric, :2_000], [0.05, 0.95], axis=1, keepdims=True)
    x = fit.problem.block(rows)[numeric]
    # A column that barely varies is a flag for those rows, put there on purpose.
    return np.asarray(rows[((high > low) & (np.maximum(x - high, low - x) > high - low)).any(axis=0)])


def _deletion_step(fit: Fit, rows: Ints) -> tuple[Floats, Floats, Floats]:
    """One Newton step, exact for least squares, in whitened coordinates; with the rows' score and residuals."""
    q, _, residuals = whiten(fit.solution, rows)
    return solve_gram(np.eye(len(q)) - q @ q.T, q @ residuals), q @ residuals, residuals


def _standardised_move(fit: Fit, rows: Ints) -> Floats:
    change = fit.solution.whitener @ _deletion_step(fit, rows)[0]
    return np.asarray(np.abs(change) * fit.solution.reduced.spreads / fit.link_spread)


def _refit(fit: Fit, rows: Ints) -> Fit:
    mask = fit.sample.mask.copy()
    mask[fit.sample.in_table(rows)] = False
    return replace(fit, solution=solve(*pose([fit.problem.model], replace(fit.sample, mask=mask))[0]))
