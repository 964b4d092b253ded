"""The four pictures of a fit's residuals."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from audit import prose
from audit.arrays import Floats, Ints
from audit.fitting.fit import Fit
from audit.plots import marks
from audit.records.figures import Figure, Panel

_QQ_POINTS = 160


def residual_figures(fit: Fit, row_label: Callable[[int], str]) -> list[Figure]:
    if not fit.solution.regular:
        return []
    far = np.append(marks.extremes(np.abs(fit.standardised_residuals)), [fit.rows.eta.argmin(), fit.rows.eta.argmax()])
    scores = fit.normal_scores(np.append(fit.probe.positions, far))
    sampled, far_scores = scores[: fit.probe.rows], scores[fit.probe.rows :]
    if np.isfinite(sampled).sum() < 3:
        return []
    everyone = fit.standardised_residuals if fit.family.least_squares else sampled
    figures = [_qq(fit, everyone), _fan(fit, sampled, far, far_scores), _scale(fit, sampled, far, far_scores)]
    if not fit.family.least_squares:
        figures[2] = _binned(fit)
    return [*figures, _leverage(fit, far, row_label)]


def _kind(fit: Fit) -> str:
    return "Standardised residual" if fit.family.least_squares else "Quantile residual"


def _fitted_label(fit: Fit) -> str:
    return f"Fitted {fit.problem.model.encoding.response}" if fit.family.least_squares else "Linear predictor"


def _qq(fit: Fit, scores: Floats) -> Figure:
    ordered = np.sort(scores)
    n = len(ordered) - int(np.isnan(ordered).sum())
    ranks = np.arange(n)
    if n > _QQ_POINTS:
        even = special.ndtr(np.linspace(-1, 1, _QQ_POINTS - 20) * special.ndtri(0.5 / n)) * n
        ranks = np.unique(np.concatenate([ranks[:10], ranks[-10:], even.astype(int).clip(0, n - 1)]))
    expected, observed = special.ndtri((ranks + 0.5) / n), ordered[ranks]
    # Equal local levels that hold about 95% jointly (Gontscharuk, Landwehr and Finner, 2016).
    local = 0.06 / (math.log(max(n, 10)) * math.log(math.log(max(n, 10))) * 2)
    low, high = (special.ndtri(special.betaincinv(ranks + 1, n - ranks, share)) for share in (local / 2, 1 - local / 2))
    outside = (observed < low) | (observed > high)
    gap = float(np.abs(observed - expected)[np.abs(expected) < 2.4].max())
    shows = "All points lie inside it."
    if outside.any():
        where = "Only the tails leave it" if (np.abs(expected[outside]) > 1.5).all() else "The points leave it"
        shows = f"{where}; the middle 98% of rows stay within {gap:.2f} of the line."
    layers = [
        marks.band(expected, low, high, "95% envelope"),
        marks.line(expected[[0, -1]], expected[[0, -1]], "reference"),
        marks.points(expected, observed),
    ]
    return Figure(
        name="qq",
        title="Normal QQ plot",
        look_for="Residuals that follow the model's distribution stay inside the envelope.",
        shows=shows,
        panels=[Panel(x_label="Normal quantile", y_label=_kind(fit), layers=layers)],
    )


def _fan(fit: Fit, scores: Floats, far: Ints, far_scores: Floats) -> Figure:
    grid, mean, spread = marks.smooth(fit.probe.eta, scores)
    layers = [
        marks.band(grid, mean - 2 * spread, mean + 2 * spread, "2 SD"),
        *marks.cloud(fit.probe.eta, scores, (fit.rows.eta[far], far_scores)),
        marks.level(),
        marks.line(grid, mean, label="Smoother"),
    ]
    shows = "The fitted values are too few for a smoother."
    if len(grid):
        shows = f"The smoother stays within {np.abs(mean).max():.2f} SD of zero."
    return Figure(
        name="residuals",
        title="Residuals against fitted values",
        look_for="A bend suggests a missing curve; a fan, changing spread.",
        shows=shows,
        panels=[Panel(x_label=_fitted_label(fit), y_label=_kind(fit), layers=layers)],
    )


def _scale(fit: Fit, scores: Floats, far: Ints, far_scores: Floats) -> Figure:
    finite = np.isfinite(scores)
    thirds = marks.equal_bins(fit.probe.eta[finite], 3)
    spreads = np.sqrt(np.bincount(thirds, scores[finite] ** 2) / np.bincount(thirds))
    shows = "The fitted values do not vary enough to tell."
    if len(spreads) > 1 and spreads[0] > 1e-9:
        shows = f"The spread at high fitted values is {spreads[-1] / spreads[0]:.2f} times that at low ones."
    layers = marks.smoothed_cloud(
        fit.probe.eta, np.sqrt(np.abs(scores)), (fit.rows.eta[far], np.abs(far_scores) ** 0.5)
    )
    return Figure(
        name="scale-location",
        title="Scale and location",
        look_for="With constant spread the smoother is level.",
        shows=shows,
        panels=[Panel(x_label=_fitted_label(fit), y_label="Root of |residual|", layers=layers)],
    )


def _binned(fit: Fit) -> Figure:
    probe = fit.probe
    bins = marks.equal_bins(probe.mu, int(np.clip(math.sqrt(probe.rows), 3, 40)))
    weight = np.bincount(bins, probe.weights)
    centre, gap = (np.bincount(bins, probe.weights * values) / weight for values in (probe.mu, probe.y - probe.mu))
    variance = fit.inference.dispersion * fit.family.variance(probe.mu)
    reach = 2 * np.sqrt(np.bincount(bins, probe.weights * variance)) / weight
    layers = [marks.band(centre, -reach, reach, "2 SE"), marks.level(), marks.points(centre, gap)]
    return Figure(
        name="binned-residuals",
        title="Binned residuals",
        look_for="About 19 bins in 20 should lie inside the band, with no pattern.",
        shows=f"Here {int((np.abs(gap) <= reach).sum())} of {len(gap)} do.",
        panels=[Panel(x_label="Mean fitted value", y_label="Observed less fitted", layers=layers)],
    )


def _leverage(fit: Fit, far: Ints, row_label: Callable[[int], str]) -> Figure:
    leverage, residuals, sampled = fit.rows.leverage, fit.standardised_residuals, fit.probe.positions
    worst = marks.extremes(fit.cooks_distance, 3)
    kept = np.append(far, marks.extremes(leverage))
    layers = [
        *marks.cloud(leverage[sampled], residuals[sampled], (leverage[kept], residuals[kept])),
        marks.level(),
        marks.named_points(leverage[worst], residuals[worst], [row_label(int(row)) for row in worst]),
    ]
    largest = prose.number(float(fit.cooks_distance[worst[0]]), 2)
    return Figure(
        name="leverage",
        title="Leverage and influence",
        look_for="Rows far to the right and far from zero move the fit most.",
        shows=f"The largest Cook's distance is {largest}, at {row_label(int(worst[0]))}.",
        panels=[Panel(x_label="Leverage", y_label="Standardised residual", layers=layers)],
    )
