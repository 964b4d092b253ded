"""The scale of weights, which no finding may depend on."""

from dataclasses import replace

import numpy as np

from audit.common.arrays import Floats
from audit.fitting.fit import Fit
from audit.numerics.whole_numbers import has_fractions

# Rates are often stored to a few digits, so counts come back from them only this nearly.
_WHOLE = 0.02


def with_natural_weights(fit: Fit) -> Fit:
    """Where the family fixes the variance, weights of any other scale would pass for more or fewer rows."""
    sample = fit.sample
    if sample.table_weights is None or fit.family.free_dispersion or fit.penalised:
        return fit
    natural_total = sample.trials.sum() if fit.family.grouped else sample.n
    unit = (fit.family.counts and _one_event(fit.y, sample.weights)) or float(sample.weights.sum() / natural_total)
    return fit if unit == 1 else fit.refit.on(replace(sample, table_weights=sample.table_weights / unit))


def _one_event(y: Floats, weights: Floats) -> float | None:
    """For rates that are weighted by their exposure: what one event adds to their product."""
    if not has_fractions(y):
        return None
    totals = np.unique(np.append(y * weights, 0))
    steps = np.diff(totals)
    steps = steps[steps > 2e-3 * totals[1:]]
    unit = float(np.median(steps[steps < 1.5 * steps.min()]))
    return unit if _are_whole(totals / unit) else None


def _are_whole(counts: Floats) -> bool:
    return bool(np.quantile(np.abs(counts - np.rint(counts)), 0.9) < _WHOLE)


def as_counts(fit: Fit) -> tuple[Floats, Floats] | None:
    """The events in each row, and their expected number; None if the response counts nothing."""
    if not has_fractions(fit.y):
        return fit.y, fit.residuals.mu
    events = fit.y * fit.sample.weights
    return (np.rint(events), fit.residuals.mu * fit.sample.weights) if _are_whole(events[events > 0]) else None
