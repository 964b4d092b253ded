"""The forecasts that need no predictor: the training mean, and the last value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats
from audit.models.families import Family
from audit.models.links import LOG
from audit.models.model import Model
from audit.sampling.folds import Folds
from audit.sampling.sample import Sample


@dataclass(frozen=True, eq=False)
class Naive:
    """Its arrays have a value for each row of the sample."""

    sample: Sample
    folds: Folds
    family: Family
    y: Floats
    offset: Floats | None

    @classmethod
    def beside(cls, model: Model, sample: Sample, folds: Folds) -> Naive:
        offset = None if model.offset is None else sample.take(model.offset)
        return cls(sample, folds, model.family, sample.take(model.y), offset)

    @property
    def uses_offset(self) -> bool:
        return self.offset is not None and not self.family.proportion

    @cached_property
    def held_out(self) -> Floats:
        """Each row's prediction from its training folds; NaN where it has none."""
        trainings, scored = zip(*self.folds.splits(), strict=True)
        levels = np.full(self.folds.count, np.nan)
        levels[list(scored)] = self._levels(trainings)
        return self._with_offset(levels.take(self.folds.of_row), self.offset)

    def for_new_rows(self, rows: int, offset: Floats | None) -> Floats:
        return self._with_offset(np.repeat(self._levels([range(self.folds.count)]), rows), offset)

    def last_value(self, fallback: Floats) -> Floats | None:
        """The first row of a series has no last value, and takes the fallback."""
        if self.sample.succession is None or self.family.proportion or self.folds.by != "time":
            return None
        order, linked = self.sample.succession
        predicted = fallback.copy()
        predicted[order[1:][linked]] = self.y[order[:-1][linked]]
        # Under a deviance, a last count of 0 would make any event infinitely surprising.
        return (
            predicted if self.family.least_squares else np.maximum(predicted, 0.5 * self.y[self.y > 0].min(initial=1))
        )

    def _levels(self, trainings: Sequence[Sequence[int]]) -> Floats:
        """For each set of training folds: the mean response, or under an offset the mean rate or excess."""
        y = self.y
        exposure = weights = self.sample.weights
        if self.offset is not None and self.uses_offset:
            y, exposure = (y, weights * np.exp(self.offset)) if self.family.link is LOG else (y - self.offset, weights)
        sums = np.bincount(self.folds.of_row, weights * y if self.sample.weighted else y)
        sizes = np.bincount(self.folds.of_row, exposure)
        levels = np.array([sums[list(training)].sum() / sizes[list(training)].sum() for training in trainings])
        return self.family.inside_its_range(levels)

    def _with_offset(self, level: Floats, offset: Floats | None) -> Floats:
        if offset is None or not self.uses_offset:
            return level
        return level * np.exp(offset) if self.family.link is LOG else level + offset
