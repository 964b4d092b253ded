"""The first of the three things that a check may need: predictions beside their outcomes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from audit.common.arrays import Floats, Ints, Mask, Rows
from audit.models.families import Family
from audit.models.links import LOG
from audit.models.loss import RMSE, Loss
from audit.models.model import Model
from audit.numerics.roc import Concordance, error_from
from audit.sampling.sample import Sample

_WILD = 1e20  # times the largest outcome


class Ranked(NamedTuple):
    auc: float
    influence: Floats  # of each row, on that


@dataclass(frozen=True, eq=False)
class Predictions:
    """Of any model, on held-out rows, a test file or a night. Means are weighted."""

    sample: Sample  # it holds the weights, and the columns to slice by
    positions: Rows  # in the sample, of the rows that are scored
    y: Floats
    predicted: Floats
    family: Family
    loss: Loss
    sample_exposure: Floats | None = None  # of a log offset, for each row of the sample

    @classmethod
    def of(
        cls, sample: Sample, y: Floats, predicted: Floats, family: Family, loss: Loss, exposure: Floats | None = None
    ) -> Predictions:
        """From a value for each row of the sample. A row that lacks its outcome or prediction is not scored."""
        whole = cls(sample, slice(None), y, predicted, family, loss, exposure)
        return whole.where(~(np.isnan(y) | np.isnan(predicted)))

    @classmethod
    def by(cls, model: Model, sample: Sample, predicted: Floats) -> Predictions:
        exposure = None if model.exposure is None else sample.take(model.exposure)
        return cls.of(sample, sample.take(model.y), predicted, model.family, model.family.loss, exposure)

    def where(self, chosen: Mask) -> Predictions:
        return self if chosen.all() else self._taken(np.flatnonzero(chosen))

    def drawn(self, rows: int) -> Ints:
        """The places of those among the first so many of the sample's seeded order, in that order."""
        if isinstance(self.positions, slice):
            return self.sample.shuffled[:rows]
        places = np.full(self.sample.n, -1, dtype=np.int32)
        places[self.positions] = np.arange(self.n, dtype=np.int32)
        drawn = places[self.sample.shuffled[:rows]]
        return drawn[drawn >= 0]

    def at_most(self, rows: int) -> Predictions:
        return self._taken(self.drawn(rows))

    def _taken(self, places: Ints) -> Predictions:
        positions = places if isinstance(self.positions, slice) else self.positions[places]
        return replace(self, positions=positions, y=self.y[places], predicted=self.predicted[places])

    def instead(self, predicted: Floats) -> Predictions:
        """Another model on the same rows, given its prediction for each row of the sample."""
        return replace(self, predicted=predicted[self.positions])

    def under(self, loss: Loss) -> Predictions:
        return self if loss == self.loss else replace(self, loss=loss)

    @property
    def n(self) -> int:
        return len(self.y)

    @cached_property
    def weights(self) -> Floats:
        return self.sample.weights[self.positions]

    @cached_property
    def trials(self) -> Floats:
        """One in each row, unless it is a group."""
        return self.sample.trials[self.positions] if self.family.grouped else np.ones(self.n)

    @property
    def total_trials(self) -> float:
        return float(self.trials.sum()) if self.family.grouped else self.n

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
        if not len(values):
            return math.nan
        return float(self.weights @ values if self.sample.weighted else values.sum()) / self._total_weight

    def standard_error(self, values: Floats, groups: Ints | None = None) -> float:
        """Of the mean."""
        shares = values - self.mean(values)
        if self.sample.weighted:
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

    def lead_z(self, rival: Predictions) -> float:
        """By how many paired standard errors these have the smaller loss."""
        lead = rival.losses - self.losses
        lead /= rival.mean_loss + self.mean_loss or 1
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
    def exposure(self) -> Floats:
        return self.weights if self.sample_exposure is None else self.weights * self.sample_exposure[self.positions]

    @cached_property
    def rates(self) -> Floats:
        """The predictions for a unit of exposure."""
        if self.sample_exposure is None:
            return self.predicted
        # Dividing leaves equal rates a few bits apart.
        return (self.predicted / self.sample_exposure[self.positions]).astype(np.float32).astype(float)

    @property
    def table_rows(self) -> Rows:
        return self.sample.in_table(self.positions)

    @cached_property
    def concordance(self) -> Concordance:
        if self.family.events:
            return Concordance.of_events(self.predicted, self.y, self.weights if self.sample.weighted else None)
        return Concordance.of(self.rates, self.weights * self.y, self.exposure)

    @property
    def auc(self) -> float:
        return self.concordance.area

    @property
    def ranked(self) -> Ranked:
        return Ranked(self.auc, self.concordance.influence)

    @cached_property
    def gini(self) -> tuple[float, float]:
        """With its standard error, which allows for dependent rows."""
        return 2 * self.auc - 1, 2 * error_from(self.concordance.influence, self.groups)

    @property
    def recalibrated(self) -> Predictions:
        """With the one shift of the linear predictor under which the outcomes add up."""
        link = self.family.link
        eta = link.link(self.predicted)
        wanted = self.family.inside_its_range(np.array([self.mean(self.y)]))
        for _ in range(4 if self.family.proportion else 1):
            eta = eta + (link.link(wanted) - link.link(np.array([self.mean(link.mean(eta))])))
        return replace(self, predicted=link.mean(eta))

    @property
    def best_family(self) -> Family:
        """The member under which these outcomes are likeliest, if its parameter is to be estimated."""
        parameter = self.family.parameter
        if parameter is None or parameter.best_member is None:
            return self.family
        rows = self.at_most(parameter.most_rows) if parameter.most_rows else self
        return parameter.best_member(rows.y, rows.predicted, rows.weights)

    @property
    def bounded(self) -> Predictions:
        """Under a log link, one remote row can have a prediction whose square would overflow."""
        if self.family.link is not LOG or not self.n:
            return self
        low, high = (float(self.y.max()) or 1.0) * np.array([1 / _WILD, _WILD])
        within = low <= self.predicted.min() and self.predicted.max() <= high
        return self if within else replace(self, predicted=self.predicted.clip(low, high))
