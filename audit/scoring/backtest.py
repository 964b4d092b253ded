"""A sample of predictions whose outcomes are known, and how far apart the two may lie by chance."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats
from audit.models.links import LOG
from audit.numerics.distributions import two_sided
from audit.numerics.whole_numbers import has_fractions
from audit.records.encoding import Encoding
from audit.scoring.predictions import Predictions

# Amounts are skewed, so a sample that lacks its large ones also understates its noise, by up to this factor.
_MOST_SKEW = 3
_FEW_GROUPS = 30


@dataclass(frozen=True)
class Gap:
    actual: float  # this and `expected` are means
    expected: float
    se: float  # of their difference
    p_value: float
    ratio: float  # the larger over the smaller; for a two-valued response, of the rarer outcome; 1 for a linear model


@dataclass(frozen=True, eq=False)
class Backtest:
    where: str  # it opens a sentence, as in "On the test file"
    predictions: Predictions
    encoding: Encoding
    own_fit: Predictions | None = None  # for held-out rows: the fit to them, which is free of the folds' noise
    earlier_gini: tuple[float, float] | None = None  # for new rows: that of the audited rows, with its standard error
    is_new: bool = False  # they are a test file's or a night's
    level_only: bool = False  # the model has seen them, which makes it look too timid but not too low or high
    design_effect: float = 1.0  # of dependence that these rows are too few to show
    estimation: float = 0.0  # the variance that the coefficients add, as a multiple of these rows' own
    repeats: float = 1.0  # a test that runs every night must be this many times as sure

    @property
    def is_table(self) -> bool:
        """A few groups of trials under a given model. Their scatter is the misfit, and cannot measure the noise too."""
        return self.predictions.family.grouped and self.encoding.fixed is not None and self.predictions.n < _FEW_GROUPS

    @cached_property
    def dispersion(self) -> float:
        """Pearson's, about the right overall level."""
        if self.predictions.family.binary or self.is_table:
            return 1.0
        level = self.predictions.recalibrated
        squares = level.y - level.predicted
        squares *= squares
        if not level.family.least_squares:
            squares /= level.family.variance(level.predicted)
        if level.family.grouped:
            return max(float(np.mean(squares * level.trials)), 1.0)
        found = level.mean(squares)
        return found if level.family.free_dispersion or has_fractions(level.y) else max(found, 1.0)

    def variances(self, predictions: Predictions) -> Floats:
        """Of each outcome."""
        variances = predictions.family.variance(predictions.predicted)
        return self.dispersion * (variances / predictions.trials if predictions.family.grouped else variances)

    def gap(self, part: Predictions) -> Gap:
        """Of these rows or some of them."""
        actual = part.mean(part.y)
        expected = part.mean(part.predicted)
        by_model = math.sqrt(self.variances(part) @ np.square(part.weights)) / float(part.weights.sum())
        residuals = part.y - part.predicted
        independent = by_model if self.is_table else max(by_model, np.nan_to_num(part.standard_error(residuals)))
        family = part.family
        if family.free_dispersion and family.link is LOG and actual < expected:
            independent *= min(expected / max(actual, 1e-300), _MOST_SKEW)
        groups = part.groups
        grouped = 0.0 if groups is None else np.nan_to_num(part.standard_error(residuals, groups))
        se = math.hypot(
            max(independent * math.sqrt(self.design_effect), grouped), independent * math.sqrt(self.estimation)
        )
        rows = part.total_trials if self.is_table else part.n
        df = (rows if groups is None else int(np.count_nonzero(np.bincount(groups)))) - 1
        p_value = float(two_sided((actual - expected) / max(se, 1e-300), df)) if df > 1 else 1.0
        return Gap(actual, expected, se, min(1.0, p_value * self.repeats), _ratio(part, actual, expected))

    @cached_property
    def overall(self) -> Gap:
        return self.gap(self.predictions)


def _ratio(part: Predictions, actual: float, expected: float) -> float:
    """Half an event keeps it finite."""
    if part.family.least_squares:
        return 1.0
    means = np.array([actual, expected])
    means = 1 - means if part.family.proportion and means.mean() > 0.5 else means
    means = means if means.min() > 0 else means.clip(min(0.5 / part.total_trials, means.max() / 2) or 1)
    return float(means.max() / means.min())
