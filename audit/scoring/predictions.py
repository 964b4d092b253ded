"""The first of the three things that a check may need: predictions beside their outcomes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats, Ints, Mask, Rows
from audit.models.families import Family
from audit.models.loss import RMSE, Loss
from audit.numerics.roc import area_under, roc_curve
from audit.sampling.sample import Sample


@dataclass(frozen=True, eq=False)
class Predictions:
    """Of any model, on held-out rows, a test file or a night. Means are weighted."""

    sample: Sample  # it holds the weights, and the columns to slice by
    positions: Rows  # in the sample, of the rows that are scored
    y: Floats
    predicted: Floats
    family: Family
    loss: Loss

    @classmethod
    def of(cls, sample: Sample, y: Floats, predicted: Floats, family: Family, loss: Loss) -> "Predictions":
        """From a value for each row of the sample. A row that lacks its outcome or prediction is not scored."""
        whole = cls(sample, slice(None), y, predicted, family, loss)
        return whole.where(~(np.isnan(y) | np.isnan(predicted)))

    def where(self, chosen: Mask) -> "Predictions":
        return self if chosen.all() else self._taken(np.flatnonzero(chosen))

    def at_most(self, rows: int) -> "Predictions":
        """Those among the first so many of the sample's seeded order, in that order."""
        places = np.full(self.sample.n, -1, dtype=np.int32)
        places[self.positions] = np.arange(self.n, dtype=np.int32)
        drawn = places[self.sample.shuffled[:rows]]
        return self._taken(drawn[drawn >= 0])

    def _taken(self, places: Ints) -> "Predictions":
        positions = places if isinstance(self.positions, slice) else self.positions[places]
        return replace(self, positions=positions, y=self.y[places], predicted=self.predicted[places])

    def instead(self, predicted: Floats) -> "Predictions":
        """Another model on the same rows, given its prediction for each row of the sample."""
        return replace(self, predicted=predicted[self.positions])

    def under(self, loss: Loss) -> "Predictions":
        return self if loss == self.loss else replace(self, loss=loss)

    @property
    def n(self) -> int:
        return len(self.y)

    @cached_property
    def weights(self) -> Floats:
        return self.sample.weights[self.positions]

    @property
    def groups(self) -> Ints | None:
        """Rows of one group may depend on each other."""
        groups = self.sample.dependence_groups
        return None if groups is None else groups[self.positions]

    def label(self, place: int) -> str:
        return self.sample.label(place if isinstance(self.positions, slice) else int(self.positions[place]))

    @cached_property
    def _total_weight(self) -> float:
        return float(self.weights.sum())

    def mean(self, values: Floats) -> float:
        return float(self.weights @ values) / self._total_weight if len(values) else math.nan

    def standard_error(self, values: Floats, groups: Ints | None = None) -> float:
        """Of the mean."""
        shares = values - self.mean(values)
        shares *= self.weights
        if groups is not None:
            shares = np.bincount(groups, shares)[np.bincount(groups) > 0].astype(float)
        if len(shares) < 2:
            return math.nan
        scale = max(shares.max(), -shares.min()) or 1.0
        shares /= scale  # a wild prediction's square would overflow
        return float(scale * math.sqrt(shares @ shares * len(shares) / (len(shares) - 1)) / self._total_weight)

    @cached_property
    def losses(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.loss.of_rows(self.y, self.predicted)

    @cached_property
    def mean_loss(self) -> float:
        return self.mean(self.losses)

    @property
    def error(self) -> float:
        """The loss as it is reported, such as the RMSE."""
        return self.loss.reported(self.mean_loss)

    def lead_z(self, rival: "Predictions") -> float:
        """By how many paired standard errors these have the smaller loss."""
        lead = (rival.losses - self.losses) / (rival.mean_loss + self.mean_loss or 1)
        return self.mean(lead) / max(self.standard_error(lead), 1e-300)

    @cached_property
    def squared_error(self) -> float:
        return self.under(RMSE).mean_loss

    @property
    def absolute_error(self) -> float:
        return self.mean(np.abs(self.y - self.predicted))

    @property
    def r2(self) -> float:
        variance = self.mean((self.y - self.mean(self.y)) ** 2)
        return 1 - self.squared_error / variance if variance > 0 else math.nan

    @cached_property
    def roc(self) -> tuple[Floats, Floats]:
        return roc_curve(self.y, self.predicted, self.weights)

    @property
    def auc(self) -> float:
        return area_under(*self.roc)

    @property
    def ks(self) -> float:
        false_alarms, hits = self.roc
        return float(np.abs(hits - false_alarms).max())
