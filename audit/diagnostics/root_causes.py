"""Whether a finding survives once a missed shape is allowed for, or the unusual rows are deleted."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from audit.common.arrays import Floats
from audit.diagnostics.departures import Departure, departures
from audit.diagnostics.unusual_rows import unusual_rows
from audit.fitting.fit import Fit, once_per_fit

Statistic = TypeVar("Statistic")

UNFIXED = "unmended"
_CLEAR = 0.01


@once_per_fit
def reshaped_residuals(fit: Fit) -> Floats | None:
    """The subsample's Pearson residuals with the clearest departures allowed for, if there are any."""
    clear = [departure.columns for departure in departures(fit) if departure.p_value < _CLEAR]
    return fit.subsample.working.add(np.vstack(clear[:3])).residuals if clear else None


def _without_unusual_rows(fit: Fit) -> Fit | None:
    without = unusual_rows(fit).without
    return without if without is not None and without.regular and not without.separation else None


@once_per_fit
def shape_gain_kept(fit: Fit) -> float:
    """The share of the best departure's gain that is left without the unusual rows."""

    def best(found: list[Departure]) -> float:
        return max((departure.gain for departure in found if departure.p_value < _CLEAR), default=0.0)

    gain = best(departures(fit))
    without = _without_unusual_rows(fit)
    return best(departures(without)) / gain if gain and without else 1.0


def under_fixes(fit: Fit, statistic: Callable[[Fit, Floats], Statistic]) -> dict[str, Statistic]:
    """A statistic of a fit and its subsample's residuals: as they are, and after each root check's fix."""
    found = {UNFIXED: statistic(fit, fit.subsample.working.residuals)}
    if without := _without_unusual_rows(fit):
        found["influence"] = statistic(without, without.subsample.working.residuals)
    if (residuals := reshaped_residuals(fit)) is not None:
        found["linearity"] = statistic(fit, residuals)
    return found


def cured_by(fixed: Mapping[str, Statistic], alarming: Callable[[Statistic], bool]) -> dict[str, bool]:
    """Empty if the subsample does not show the fault, since then no fix can be seen to cure it."""
    if UNFIXED not in fixed or not alarming(fixed[UNFIXED]):
        return {}
    return {root: not alarming(value) for root, value in fixed.items() if root != UNFIXED}
