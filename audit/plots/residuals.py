"""The four pictures of a fit's residuals."""

import math

import numpy as np
from scipy import special

from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.fitting.fit import Fit
from audit.numerics.order_statistics import equal_bins, extremes
from audit.plots import marks
from audit.records.figures import Figure, Panel

_QQ_POINTS = 160


def residual_figures(fit: Fit) -> list[Figure]:
    if not fit.regular:
        return []
    far = np.append(
        extremes(np.abs(fit.residuals.standardised)), [fit.residuals.eta.argmin(), fit.residuals.eta.argmax()]
    )
    scores = fit.residuals.normal_scores(np.append(fit.subsample.positions, far))
    sampled = scores[: fit.subsample.rows]
    far_scores = scores[fit.subsample.rows :]
    if np.isfinite(sampled).sum() < 3:
        return []
    everyone = fit.residuals.standardised if fit.family.least_squares else sampled
    spread = _scale(fit, sampled, far, far_scores) if fit.family.least_squares else _binned(fit)
    return [_qq(fit, everyone), _fan(fit, sampled, far, far_scores), spread, _leverage(fit, far)]


def _kind(fit: Fit) -> str:
    return "Standardised residual" if fit.family.least_squares else "Quantile residual"


def _fitted_label(fit: Fit) -> str:
    return f"Fitted {fit.model.encoding.response}" if fit.family.least_squares else "Linear predictor"


def _qq(fit: Fit, scores: Floats) -> Figure:
    ordered = np.sort(scores)
    n = len(ordered) - int(np.isnan(ordered).sum())
    ranks = np.arange(n)
    if n > _QQ_POINTS:
        even = special.ndtr(np.linspace(-1, 1, _QQ_POINTS - 20) * special.ndtri(0.5 / n)) * n
        ranks = np.unique(np.concatenate([ranks[:10], ranks[-10:], even.astype(int).clip(0, n - 1)]))
    expected = special.ndtri((ranks + 0.5) / n)
    observed = ordered[ranks]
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
        marks.line(expected[[0, -1]], expected[[0, -1]], "reference", "Normal"),
        marks.rows(expected, observed),
    ]
    return Figure(
        name="qq",
        title="Normal QQ plot",
        look_for="Residuals that follow the model's distribution stay inside the envelope.",
        shows=shows,
        panels=[Panel(x_label="Normal quantile", y_label=_kind(fit), layers=layers)],
    )


def _fan(fit: Fit, scores: Floats, far: Ints, far_scores: Floats) -> Figure:
    grid, mean, spread = marks.smooth(fit.subsample.eta, scores)
    layers = [
        marks.band(grid, mean - 2 * spread, mean + 2 * spread, "2 SD"),
        *marks.cloud(fit.subsample.eta, scores, (fit.residuals.eta[far], far_scores)),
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
    thirds = equal_bins(fit.subsample.eta[finite], 3)
    spreads = np.sqrt(np.bincount(thirds, scores[finite] ** 2) / np.bincount(thirds))
    shows = "The fitted values do not vary enough to tell."
    if len(spreads) > 1 and spreads[0] > 1e-9:
        shows = f"The spread at high fitted values is {spreads[-1] / spreads[0]:.2f} times that at low ones."
    layers = marks.smoothed_cloud(
        fit.subsample.eta, np.sqrt(np.abs(scores)), (fit.residuals.eta[far], np.abs(far_scores) ** 0.5)
    )
    return Figure(
        name="scale-location",
        title="Scale and location",
        look_for="With constant spread the smoother is level.",
        shows=shows,
        panels=[Panel(x_label=_fitted_label(fit), y_label="Root of |residual|", layers=layers)],
    )


def _binned(fit: Fit) -> Figure:
    subsample = fit.subsample
    bins = equal_bins(subsample.mu, int(np.clip(math.sqrt(subsample.rows), 3, 40)))
    weight = np.bincount(bins, subsample.weights)
    centre, gap = (
        np.bincount(bins, subsample.weights * values) / weight for values in (subsample.mu, subsample.y - subsample.mu)
    )
    variance = fit.inference.dispersion * fit.family.variance(subsample.mu)
    reach = 2 * np.sqrt(np.bincount(bins, subsample.weights * variance)) / weight
    layers = [marks.band(centre, -reach, reach, "2 SE"), marks.level(), marks.points(centre, gap)]
    return Figure(
        name="binned-residuals",
        title="Binned residuals",
        look_for="About 19 bins in 20 should lie inside the band, with no pattern.",
        shows=f"Here {int((np.abs(gap) <= reach).sum())} of {len(gap)} do.",
        panels=[Panel(x_label="Mean fitted value", y_label="Observed minus fitted", layers=layers)],
    )


def _leverage(fit: Fit, far: Ints) -> Figure:
    leverage = fit.residuals.leverage
    residuals = fit.residuals.standardised
    sampled = fit.subsample.positions
    worst = fit.residuals.by_influence[:3]
    kept = np.append(far, extremes(leverage))
    layers = [
        *marks.cloud(leverage[sampled], residuals[sampled], (leverage[kept], residuals[kept])),
        marks.level(),
        marks.named_rows(leverage, residuals, worst, [fit.sample.label(int(row)) for row in worst], "Most influential"),
    ]
    largest = prose.number(float(fit.residuals.cooks_distance(worst)[0]), 2)
    return Figure(
        name="leverage",
        title="Leverage and influence",
        look_for="Rows far to the right and far from zero move the fit most.",
        shows=f"The largest Cook's distance is {largest}.",
        panels=[
            Panel(
                x_label="Leverage",
                y_label=f"Standardised {'' if fit.family.least_squares else 'Pearson '}residual",
                layers=layers,
            )
        ],
    )
