"""What a check against a baseline gets to see: some rows of the refreshed data, each measurement made once."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from audit.checks.framework.check import Skip
from audit.common.arrays import Mask
from audit.drift.comparison import NewAndOld
from audit.formula.completeness import Usable
from audit.formula.frame import Frame
from audit.models.families import stored_family
from audit.monitoring.arrival import Arrival
from audit.monitoring.freshness import Freshness
from audit.monitoring.reabsorbed import Reabsorbed
from audit.monitoring.refit import REFIT_ROWS, Refit, refit
from audit.monitoring.rivals import Reranking, reranking
from audit.monitoring.signed_loss import signed_loss
from audit.monitoring.unusual_values import NewLabels, far_values, new_labels
from audit.records.findings import Status
from audit.records.monitoring import Baseline, Run
from audit.records.plan import Plan
from audit.records.report import ColumnSummary, DataSummary
from audit.scoring.backtest import Backtest
from audit.scoring.effects import sample_to_fit
from audit.scoring.new_rows import Scored
from audit.summary.data import summarise_data

THIS_RUN = "In this run"
_NIGHTLY = 4  # a test that runs every night must be this many times as sure


class Sums(NamedTuple):
    """Of the signed model's predictions."""

    predicted: int = 0  # rows
    predictions: float = 0.0
    scored: int = 0  # rows
    weights: float = 0.0  # of those
    losses: float = 0.0  # weighted


@dataclass(frozen=True, eq=False)
class RefreshedRows:
    baseline: Baseline
    arrival: Arrival
    freshness: Freshness
    rows: Mask  # all in scope
    is_newest: bool = True  # no later part of them is judged apart

    @property
    def earlier(self) -> Sequence[Run]:
        """Oldest first."""
        return self.freshness.earlier

    @property
    def frame(self) -> Frame:
        return self.arrival.data.frame

    @cached_property
    def rows_held(self) -> int:
        return int(np.count_nonzero(self.rows))

    @property
    def n(self) -> int:
        """The rows that those stand for."""
        return self.rows_held

    @cached_property
    def new_labels(self) -> NewLabels:
        return new_labels(self.arrival, self.new_and_old)

    @cached_property
    def far_values(self) -> Counter[str]:
        return far_values(self.new_and_old)

    @cached_property
    def sums(self) -> Sums:
        if not self.arrival.predictable:
            return Sums()
        predicted = self.scored.predicted
        if self.lacks_outcomes():
            return Sums(len(predicted), float(predicted.sum()))
        errors = self.scored.predictions
        weights = float(errors.weights.sum())
        return Sums(len(predicted), float(predicted.sum()), errors.n, weights, errors.mean_loss * weights)

    @property
    def loss(self) -> float:
        sums = self.sums
        return signed_loss(self.baseline.model).reported(sums.losses / sums.weights) if sums.scored else math.nan

    def data_summary(self, where: str | None) -> DataSummary:
        columns = list(self.new_and_old.summaries.values())
        return summarise_data(self.frame.table, self.rows, self.used.in_words, where, columns, [])

    def lacks_rows(self) -> Skip | None:
        if not self.arrival.scoped:
            return Skip("The rows in scope cannot be told, for want of a column.", "inconclusive")
        return None if self.n else Skip("No row is in scope.", "inconclusive")

    def lacks_new_rows(self) -> Skip | None:
        return self.lacks_rows()

    @property
    def has_seen_outcomes(self) -> bool:
        return isinstance(self.scored, Reabsorbed) and bool(self.scored.estimated_anew)

    def lacks_predictions(self) -> Skip | None:
        if self.lacks_outcomes() or not self.has_seen_outcomes:
            return self.lacks_outcomes()
        return Skip("Absorbed effects were estimated again on these rows, so the predictions have seen the outcomes.")

    def with_term(self, text: str) -> None:
        """A signed model is never changed."""

    @property
    def plan(self) -> Plan:
        return self.baseline.plan

    @property
    def gravest_drift(self) -> Status:
        return "fail"

    def lacks_outcomes(self) -> Skip | None:
        if skip := self.lacks_rows():
            return skip
        if self.arrival.faults:
            return Skip("The model cannot be scored until its columns are fixed.", "inconclusive")
        if not self._has_outcomes:
            return Skip("No outcomes are known yet.")
        return (
            None
            if self.scored.model.usable.mask.any()
            else Skip("No row with an outcome can be scored.", "inconclusive")
        )

    @property
    def _has_outcomes(self) -> bool:
        response = self.baseline.model.encoding.response_columns
        arrival = self.arrival
        return (
            arrival.has_response
            and not arrival.faults
            and all(self.new_and_old.summaries[c].missing < self.n for c in response)
        )

    @cached_property
    def columns(self) -> dict[str, ColumnSummary]:
        """At sign-off, of the sound columns that the signed model uses."""
        encoding = self.baseline.model.encoding
        plan = self.baseline.plan
        used = {
            *encoding.predictor_columns,
            *encoding.response_columns,
            *encoding.absorbed_columns,
            plan.weights,
            *plan.clusters,
            plan.time,
        }
        return {c.name: c for c in self.baseline.columns if c.name in used and c.name in self.arrival.sound}

    @cached_property
    def new_and_old(self) -> NewAndOld:
        baseline = self.baseline
        return NewAndOld(
            before=list(self.columns.values()),
            rows_before=baseline.rows,
            reference=baseline.reference,
            when="at sign-off",
            encoding=baseline.model.encoding,
            data=self.arrival.data,
            rows=self.rows,
            time=self.arrival.time,
            predicted=self.scored.predicted
            if self.arrival.predictable and not baseline.model.encoding.absorbed
            else None,
        )

    @cached_property
    def backtests(self) -> list[Backtest]:
        frozen = self.baseline.model
        fitted_rows = frozen.rows if frozen.encoding.fixed is None else math.inf
        chance = self.new_and_old.chance_in_outcomes(self.scored.model.usable.mask, fitted_rows)
        gini = None if frozen.gini is None or frozen.gini_se is None else (frozen.gini, frozen.gini_se)
        predictions = self.scored.predictions.under(self.scored.family.loss).bounded
        return [
            Backtest(THIS_RUN, predictions, frozen.encoding, earlier_gini=gini, is_new=True, repeats=_NIGHTLY, **chance)
        ]

    @property
    def scored_rows(self) -> int:
        return 0 if self.lacks_outcomes() else self.sums.scored

    @property
    def keeps_signed_rows(self) -> bool:
        newer = self.freshness.newer_rows
        return newer is not None and self.n - newer > self.baseline.rows / 4

    @property
    def known_share(self) -> float | None:
        """Of the rows that have an outcome; None if that cannot be told."""
        response = self.baseline.model.encoding.response_columns
        if not self.arrival.has_response:
            return 0.0
        if self.lacks_rows() or not self.arrival.sound >= set(response):
            return None
        return 1 - max(self.new_and_old.summaries[name].missing for name in response) / self.n

    @cached_property
    def _scope(self) -> Usable:
        usable = self.arrival.data.usable
        return replace(usable.copy(), mask=usable.mask & self.rows)

    @cached_property
    def scored(self) -> Scored:
        frozen = self.baseline.model
        spec = next(spec for spec in self.baseline.plan.spec if spec.name == frozen.name)
        family = stored_family(frozen)
        beta = np.array(frozen.encoding.fixed or [each.estimate for each in frozen.coefficients])
        scorer = Reabsorbed if frozen.encoding.absorbed else Scored
        return scorer(self.arrival.data, self._scope, spec, family, frozen.encoding, beta, signed_loss(frozen))

    @property
    def used(self) -> Usable:
        """The rows that are scored; before outcomes are known, those that are predicted."""
        if not self.arrival.predictable:
            return self._scope
        return self.scored.model.usable if self._has_outcomes else self.scored.predictable

    @cached_property
    def refit(self) -> Refit | None:
        sample = sample_to_fit([self.scored.model], self.arrival.data.sample(self.scored.model.usable.mask), REFIT_ROWS)
        return refit(self.scored.model, sample, self.baseline)

    @cached_property
    def reranking(self) -> Reranking | None:
        return reranking(self.baseline, self.arrival)
