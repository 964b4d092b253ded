"""What a check may see of any model, and what it may ask for. Nothing here knows how a model is fitted."""

import math
from dataclasses import dataclass
from typing import Any

from audit.checks.framework.check import Remedy, Skip
from audit.models.families import Family
from audit.models.model import Model
from audit.records.plan import Plan, Spec
from audit.sampling.data import Data
from audit.sampling.sample import Sample
from audit.scoring.naive import Naive
from audit.scoring.new_rows import Scored
from audit.scoring.predictions import Predictions

_NOT_FITTED = Skip("It needs a model that was fitted here.")
_FEWEST_PREDICTIONS = 3


@dataclass(frozen=True, eq=False)
class Subject:
    plan: Plan
    data: Data
    model: Model
    held_out: Predictions
    naive: Naive
    test: Scored | None

    @property
    def spec(self) -> Spec:
        return self.model.spec

    @property
    def family(self) -> Family:
        return self.model.family

    @property
    def sample(self) -> Sample:
        return self.held_out.sample

    @property
    def overall_p(self) -> float:
        """That every slope is zero; NaN for a model that has no such test."""
        return math.nan

    @property
    def in_sample(self) -> Predictions | None:
        """Predictions of the rows that it was fitted to. They are free of the noise that folds add."""
        return None

    def with_term(self, text: str) -> Remedy[Any] | None:
        """The model with one more term, if it can be refitted and then predicts better."""
        return None

    def lacks_predictions(self) -> Skip | None:
        if self.held_out.n < _FEWEST_PREDICTIONS:
            return Skip("The training folds are too small to predict held-out rows.", "inconclusive")
        return None

    def lacks_fit(self) -> Skip | None:
        return _NOT_FITTED

    def lacks_refitting(self) -> Skip | None:
        return _NOT_FITTED

    def lacks_inference(self) -> Skip | None:
        return _NOT_FITTED
