"""What a check may see of any model, and what it may ask for. Nothing here knows how a model is fitted."""

import math
from dataclasses import dataclass

from audit.checks.framework.check import Skip
from audit.models.families import Family
from audit.models.model import Model
from audit.records.plan import Plan, Spec
from audit.sampling.sample import Sample
from audit.scoring.naive import Naive
from audit.scoring.new_rows import Scored
from audit.scoring.predictions import Predictions

_NOT_FITTED = Skip("It needs a model that was fitted here.")
_FEWEST_PREDICTIONS = 3


@dataclass(frozen=True)
class JointTest:
    """That every slope is zero."""

    p_value: float
    df: float


@dataclass(frozen=True, eq=False)
class Subject:
    plan: Plan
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
    def joint_test(self) -> JointTest:
        return JointTest(math.nan, math.nan)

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
