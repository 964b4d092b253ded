"""What a check may see of any model, and what it may ask for. Nothing here knows how a model is fitted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from audit.checks.framework.check import Remedy, Skip
from audit.common.arrays import Floats
from audit.drift.comparison import NewAndOld
from audit.drift.reference import reference_of
from audit.models.families import Family
from audit.models.model import Model
from audit.records.findings import Status
from audit.records.plan import Plan, Spec
from audit.records.report import ColumnSummary
from audit.sampling.data import Data
from audit.sampling.sample import Sample
from audit.scoring.backtest import Backtest
from audit.scoring.holdout import Tested
from audit.scoring.naive import Naive
from audit.scoring.predictions import Predictions
from audit.scoring.units import own_units, smearing

_NOT_FITTED = Skip("It needs a model that was fitted here.")
_FEWEST_PREDICTIONS = 3


@dataclass(frozen=True, eq=False)
class Subject:
    plan: Plan
    data: Data
    model: Model
    held_out: Predictions
    naive: Naive
    test: Tested | None
    columns: Sequence[ColumnSummary] = field(default=(), kw_only=True)  # of the training rows, if there is a test file

    @property
    def spec(self) -> Spec:
        return self.model.spec

    @property
    def family(self) -> Family:
        return self.model.family

    @property
    def sample(self) -> Sample:
        return self.held_out.sample

    @cached_property
    def naive_held_out(self) -> Predictions:
        """The training mean, on the rows that the model predicts."""
        return self.held_out.instead(self.naive.held_out)

    @property
    def overall_p(self) -> float:
        """That every slope is zero; NaN for a model that has no such test."""
        return math.nan

    @property
    def in_sample(self) -> Predictions | None:
        """Predictions of the rows that it was fitted to. They are free of the noise that folds add."""
        return None

    @cached_property
    def smearing(self) -> float | None:
        steps = own_units(self.model, self.data.frame).steps[self.spec.name]
        found = smearing(steps, self.in_sample or self.held_out, is_given=self.model.is_given) if steps else None
        return found if found is not None and math.isfinite(found) else None

    @property
    def is_converged(self) -> bool:
        return True

    @property
    def fitted_rows(self) -> float:
        """Those whose noise its coefficients carry."""
        return math.inf

    def leverage_of(self, block: Floats) -> Floats:
        """Of any (p, rows) rows of its design; 0 for a model that has no such measure."""
        return np.zeros(block.shape[1])

    @cached_property
    def backtests(self) -> list[Backtest]:
        encoding = self.model.encoding
        backtests = [
            Backtest(
                "On these rows" if self.model.is_given else "Held out", self.held_out.bounded, encoding, self.in_sample
            )
        ]
        if self.test and (tested := self.test.scored.predictions).n >= _FEWEST_PREDICTIONS:
            chance = self.new_and_old.chance_in_outcomes(self.test.scored.model.usable.mask, self.fitted_rows)
            gini = None if self.family.least_squares else self.held_out.gini
            backtests.append(
                Backtest("On the test file", tested.bounded, encoding, earlier_gini=gini, is_new=True, **chance)
            )
        return backtests

    @cached_property
    def new_and_old(self) -> NewAndOld:
        assert self.test is not None
        scored = self.test.scored
        data = scored.data
        return NewAndOld(
            before=[
                each
                for each in self.columns
                if each.name in self.model.encoding.predictor_columns and each.name in data.table.header
            ],
            rows_before=int(self.data.in_scope.sum()),
            reference=reference_of(self.model, scored.beta, self.data, self.columns),
            when="in training",
            encoding=self.model.encoding,
            data=data,
            rows=data.in_scope,
            time=self.plan.time,
            predicted=scored.predicted,
        )

    @property
    def gravest_drift(self) -> Status:
        """Other rows are no fault of the model, and a scenario is meant to differ."""
        return "warn" if self.test and self.test.scored.predictions.n else "info"

    def lacks_new_rows(self) -> Skip | None:
        if self.test is None:
            return Skip("No test file was given.")
        return None if self.test.file.rows else Skip("No row of the test file is in scope.", "inconclusive")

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
