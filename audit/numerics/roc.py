"""How well a score ranks outcomes: the ROC curve for events, and the Lorenz curve for counts and amounts."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.numerics.order_statistics import sorting_order


@dataclass(frozen=True, eq=False)
class Concordance:
    """Each row has a mass of outcome and a mass of base: an event and a non-event, or claims and exposure."""

    outcome: Floats
    base: Floats
    order: Ints  # of the rows, by falling score
    ends: Ints  # in that order, of each run of equal scores

    @classmethod
    def of(cls, score: Floats, outcome: Floats, base: Floats) -> Concordance:
        order = sorting_order(score)[::-1]
        return cls(outcome, base, order, np.append(np.flatnonzero(np.diff(score[order])), len(score) - 1))

    @classmethod
    def of_events(cls, score: Floats, y: Floats, weights: Floats) -> Concordance:
        return cls.of(score, weights * y, weights * (1 - y))

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """The shares of the base and of the outcome at each distinct score or above; NaN if either has no mass."""
        if not (self.outcome.any() and self.base.any()):
            return np.full(2, np.nan), np.full(2, np.nan)
        across, up = (np.append(0, np.cumsum(mass[self.order])[self.ends]) for mass in (self.base, self.outcome))
        return across / across[-1], up / up[-1]

    @cached_property
    def area(self) -> float:
        across, up = self.curve
        return float(np.trapezoid(up, across))

    @property
    def widest_gap(self) -> float:
        """For events, the Kolmogorov-Smirnov statistic."""
        across, up = self.curve
        return float(np.abs(up - across).max())

    @cached_property
    def influence(self) -> Floats:
        """Each row's part in the error of the area. For events, their squares sum to DeLong's (1988) variance."""
        if math.isnan(self.area):
            return np.full(len(self.order), np.nan)
        across, up = self.curve
        runs = np.diff(self.ends, prepend=-1)
        influence = np.zeros(len(self.order))
        for mass, placements in ((self.outcome, 1 - _midpoints(across)), (self.base, _midpoints(up))):
            rows = np.count_nonzero(mass)
            deviations = np.empty(len(self.order))
            deviations[self.order] = np.repeat(placements - self.area, runs)
            influence += deviations * mass * (math.sqrt(rows / (rows - 1)) / mass.sum() if rows > 1 else math.nan)
        return influence


def _midpoints(shares: Floats) -> Floats:
    return (shares[1:] + shares[:-1]) / 2


def error_from(influence: Floats, groups: Ints | None = None) -> float:
    """Rows of one group may depend on each other."""
    return float(np.linalg.norm(influence if groups is None else np.bincount(groups, influence)))
