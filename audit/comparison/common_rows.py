"""Every candidate's predictions on the same rows: those held out in the folds, or those of the test file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.comparison.contender import Contender, FittedContender
from audit.models.families import Family, judging_family, likelihood_loss
from audit.models.model import Model
from audit.sampling.data import Data
from audit.sampling.sample import Sample
from audit.scoring.naive import Naive
from audit.scoring.new_rows import Scored
from audit.scoring.predictions import Predictions
from audit.scoring.units import Units, common_units, restore

# Another family's deviance is infinite where a linear model predicts the impossible.
FLOOR = 0.01  # of the mean response
TEST_FILE = "the test file"
_FEWEST_TEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class CommonRows:
    description: str
    scored: Mapping[str, Predictions]  # by candidate
    baselines: Mapping[str, Predictions]  # the training mean comes first
    groups: Ints | None  # of rows that are held out together

    @property
    def mean(self) -> Predictions:
        return next(iter(self.baselines.values()))

    def without(self, place: int) -> CommonRows:
        others = np.arange(self.mean.n) != place
        scored, baselines = (
            {name: each.where(others) for name, each in part.items()} for part in (self.scored, self.baselines)
        )
        return CommonRows(self.description, scored, baselines, None if self.groups is None else self.groups[others])


def in_the_folds(contenders: Sequence[Contender], units: Units) -> CommonRows:
    naive = _naive(contenders, units)
    name = "the offset and the training mean" if naive.uses_offset else "the training mean"
    last = naive.last_value(naive.held_out)
    baselines = {name: naive.held_out, **({} if last is None else {"the last value": last})}
    rows = _side_by_side(
        contenders,
        [each.model for each in contenders],
        naive.sample,
        units,
        [each.held_out() for each in contenders],
        baselines,
    )
    return replace(rows, description=naive.folds.description, groups=None if naive.folds.by == "rows" else rows.groups)


def on_the_test_file(contenders: Sequence[Contender], units: Units, test: Data) -> CommonRows | None:
    """None if too few of its rows have an outcome and every candidate's prediction."""
    scored = [
        Scored.of(
            each.fit.predicting_model() if isinstance(each, FittedContender) else each.model,
            each.beta,
            test,
            test.usable,
        )
        for each in contenders
    ]
    models = [each.model for each in scored]
    sample = test.sample(np.logical_and.reduce([model.usable.mask for model in models]))
    if sample.n < _FEWEST_TEST_ROWS:
        return None
    there = common_units(models, test.frame)
    if there.name != units.name:
        return None
    rows = sample.in_table(slice(None))
    predicted = [
        restore(sample.take(own.by_table_row), rows, there.steps[each.name], each.smearing)
        for each, own in zip(contenders, scored, strict=True)
    ]
    offset = models[_judging(contenders)].offset
    mean = _naive(contenders, units).for_new_rows(sample.n, None if offset is None else sample.take(offset))
    return _side_by_side(contenders, models, sample, there, predicted, {"the training mean": mean})


def _judging(contenders: Sequence[Contender]) -> int:
    """The place of the first candidate with the family whose loss is used."""
    families = [each.model.family for each in contenders]
    return families.index(judging_family(families))


def _naive(contenders: Sequence[Contender], units: Units) -> Naive:
    first = contenders[_judging(contenders)]
    own = first.naive
    return replace(own, y=own.sample.take(units.y), offset=None if units.steps[first.name] else own.offset)


def _side_by_side(
    contenders: Sequence[Contender],
    models: Sequence[Model],
    sample: Sample,
    units: Units,
    predicted: Sequence[Floats],
    baselines: Mapping[str, Floats],
) -> CommonRows:
    """On the rows that every candidate with any predictions can score."""
    judge = models[_judging(contenders)]
    y = sample.take(units.y)
    known = [mask for each in (*predicted, *baselines.values()) if (mask := ~np.isnan(each)).any()]
    rows = (
        np.logical_and.reduce(known)
        if any(not np.isnan(each).all() for each in predicted)
        else np.zeros(sample.n, dtype=bool)
    )
    exposure = None if judge.exposure is None else sample.take(judge.exposure)
    common = Predictions(sample, slice(None), y, y, judge.family, judge.family.loss, exposure).where(rows)
    scored = {
        each.name: _possible(common.instead(own), each.model.family)
        for each, own in zip(contenders, predicted, strict=True)
    }
    families = [each.model.family for each in contenders]
    if (
        families[1:]
        and all(each.log_density for each in families)
        and (widest := [each for each in families if each.parameter])
    ):
        # The deviances of two distributions have different zeros, so their likelihoods are compared.
        scored = {
            name: each.under(likelihood_loss(own)) for (name, each), own in zip(scored.items(), families, strict=True)
        }
        common = common.under(likelihood_loss(widest[0]))
    return CommonRows(
        TEST_FILE, scored, {name: common.instead(each) for name, each in baselines.items()}, common.groups
    )


def _possible(predictions: Predictions, own: Family) -> Predictions:
    if not own.least_squares or predictions.family.least_squares:
        return predictions
    mean = predictions.mean(predictions.y)
    ceiling = 1 - FLOOR * (1 - mean) if predictions.family.proportion else np.inf
    return replace(predictions, predicted=predictions.predicted.clip(FLOOR * mean, ceiling))
