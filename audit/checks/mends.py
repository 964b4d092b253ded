"""Whether a finding survives once a missed shape is allowed for, or the unusual rows are deleted."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from audit.arrays import Floats
from audit.checks.departures import Departure, departures
from audit.checks.subject import Subject
from audit.checks.unusual_rows import unusual_rows
from audit.fitting.fit import Fit

Statistic = TypeVar("Statistic")

UNMENDED = "unmended"
_CLEAR = 0.01


def missed_shapes(subject: Subject) -> list[Departure]:
    return departures(subject.fit)


def reshaped_residuals(subject: Subject) -> Floats | None:
    """The probe's Pearson residuals with the clearest departures allowed for, if there are any."""
    clear = [departure.columns for departure in subject.once(missed_shapes) if departure.p_value < _CLEAR]
    return subject.fit.probe.working.add(np.vstack(clear[:3])).residuals if clear else None


def _without_unusual_rows(subject: Subject) -> Fit | None:
    without = subject.once(unusual_rows).without
    return without if without is not None and without.solution.regular and not without.solution.separation else None


def shape_gain_kept(subject: Subject) -> float:
    """The share of the best departure's gain that is left without the unusual rows."""

    def best(found: list[Departure]) -> float:
        return max((departure.gain for departure in found if departure.p_value < _CLEAR), default=0.0)

    gain, without = best(subject.once(missed_shapes)), _without_unusual_rows(subject)
    return best(departures(without)) / gain if gain and without else 1.0


def under_mends(subject: Subject, statistic: Callable[[Fit, Floats], Statistic]) -> dict[str, Statistic]:
    """A statistic of a fit and its probe's residuals: as they are, and after each root check's mend."""
    fit = subject.fit
    found = {UNMENDED: statistic(fit, fit.probe.working.residuals)}
    if without := _without_unusual_rows(subject):
        found["influence"] = statistic(without, without.probe.working.residuals)
    if (residuals := subject.once(reshaped_residuals)) is not None:
        found["linearity"] = statistic(fit, residuals)
    return found


def cured_by(mended: Mapping[str, Statistic], alarming: Callable[[Statistic], bool]) -> dict[str, bool]:
    """Empty if the probe does not show the fault, since then no mend can be seen to cure it."""
    if UNMENDED not in mended or not alarming(mended[UNMENDED]):
        return {}
    return {root: not alarming(value) for root, value in mended.items() if root != UNMENDED}
