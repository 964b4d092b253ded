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

    order: Ints  # of the rows, by falling score
    outcome: Floats  # this and `base` are in that order
    base: Floats
    ends: Ints | None  # of each run of equal scores; None if no two are equal

    @classmethod
    def of(cls, score: Floats, outcome: Floats, base: Floats) -> Concordance:
        order, ends = _ranked(score)
        return cls(order, outcome[order], base[order], ends)

    @classmethod
    def of_events(cls, score: Floats, y: Floats, weights: Floats | None) -> Concordance:
        order, ends = _ranked(score)
        y = y[order]
        return (
            cls(order, y, 1 - y, ends) if weights is None else cls(order, (w := weights[order]) * y, w * (1 - y), ends)
        )

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """The shares of the base and of the outcome at each distinct score or above; NaN if either has no mass."""
        if not (self.outcome.any() and self.base.any()):
            return np.full(2, np.nan), np.full(2, np.nan)
        return self._shares(self.base), self._shares(self.outcome)

    def _shares(self, mass: Floats) -> Floats:
        shares: Floats = np.cumulative_sum(mass, include_initial=True)
        shares /= shares[-1]
        return shares if self.ends is None else shares[np.append(0, self.ends + 1)]

    @cached_property
    def area(self) -> float:
        across, up = self.curve
        return float(np.diff(across) @ _midpoints(up))

    @cached_property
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
        influence = np.empty(len(self.order))
        influence[self.order] = self._part(self.outcome, 1 - _midpoints(across)) + self._part(self.base, _midpoints(up))
        return influence

    def _part(self, mass: Floats, placements: Floats) -> Floats:
        rows = np.count_nonzero(mass)
        placements -= self.area
        placements *= math.sqrt(rows / (rows - 1)) / mass.sum() if rows > 1 else math.nan
        return mass * (placements if self.ends is None else np.repeat(placements, np.diff(self.ends, prepend=-1)))


def _ranked(score: Floats) -> tuple[Ints, Ints | None]:
    order = sorting_order(-score)
    ranked = score[order]
    changes = ranked[1:] != ranked[:-1]
    return order, None if changes.all() else np.append(np.flatnonzero(changes), len(score) - 1)


def _midpoints(shares: Floats) -> Floats:
    return (shares[1:] + shares[:-1]) / 2


def error_from(influence: Floats, groups: Ints | None = None) -> float:
    """Rows of one group may depend on each other. That is never taken to make the error smaller."""
    grouped = 0.0 if groups is None else np.linalg.norm(np.bincount(groups, influence))
    return float(max(np.linalg.norm(influence), grouped))
