"""What a check against a baseline gets to see: some rows of the refreshed data, each measurement made once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from audit.checks.framework.check import Skip
from audit.common import prose
from audit.common.arrays import Mask, Rows
from audit.common.errors import AuditError
from audit.formula.completeness import Usable
from audit.formula.frame import Frame
from audit.formula.syntax import Name
from audit.models.families import family_named
from audit.models.loss import RMSE, Loss
from audit.monitoring import dependence, drift
from audit.monitoring.arrival import Arrival
from audit.monitoring.drift import Drift
from audit.monitoring.refit import REFIT_ROWS, Refit, refit
from audit.monitoring.rivals import Reranking, reranking
from audit.numerics.blocks import parallel_map
from audit.records.monitoring import Baseline, FrozenModel, Run
from audit.records.reference import ByGrouping
from audit.records.report import ColumnSummary
from audit.scoring.new_rows import Scored
from audit.summary.data import summarise_columns

PREDICTIONS = "the predictions"
# A column this alike within each stretch of time, such as a trend's index, is expected to move on.
_FOLLOWS_TIME = 0.9


@dataclass(frozen=True, eq=False)
class RefreshedRows:
    baseline: Baseline
    arrival: Arrival
    earlier: Sequence[Run]  # oldest first
    rows: Mask  # all in scope

    @property
    def frame(self) -> Frame:
        return self.arrival.data.frame

    @cached_property
    def n(self) -> int:
        return int(np.count_nonzero(self.rows))

    @cached_property
    def index(self) -> Rows | Mask:
        return slice(None) if self.rows.all() else self.rows

    @cached_property
    def newer(self) -> "RefreshedRows | None":
        """The rows later than any that were signed; if the audit had no such column, than the signing."""
        time = self.frame.time
        name = self.arrival.time
        if time is None or not self.arrival.scoped:
            return None
        last = next((column.maximum for column in self.baseline.columns if column.name == name), None)
        if last is None and not time.is_date:
            raise AuditError(
                f"The audit did not read {name}, and it holds no dates to set against the day of signing. "
                "Audit and sign with --time."
            )
        if last is None:
            last = datetime.fromisoformat(self.baseline.signed).timestamp() / 86_400
            # Data lags its signing, so in a file that has grown the signed rows are taken to be the earliest.
            times = time.values[self.rows & ~time.missing]
            if len(times) > self.baseline.rows:
                last = min(last, float(np.partition(times, self.baseline.rows - 1)[self.baseline.rows - 1]))
        return replace(self, rows=self.rows & (time.values > last))

    def lacks_rows(self) -> Skip | None:
        if not self.arrival.scoped:
            return Skip("The rows in scope cannot be told, for want of a column.", "inconclusive")
        return None if self.n else Skip("No row is in scope.", "inconclusive")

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
        return arrival.has_response and not arrival.faults and all(self.summaries[c].missing < self.n for c in response)

    @cached_property
    def columns(self) -> dict[str, ColumnSummary]:
        """At sign-off, of the sound columns that the signed model uses."""
        encoding = self.baseline.model.encoding
        plan = self.baseline.plan
        used = {*encoding.predictor_columns, *encoding.response_columns, plan.weights, plan.cluster, plan.time}
        return {c.name: c for c in self.baseline.columns if c.name in used and c.name in self.arrival.sound}

    @cached_property
    def inputs(self) -> list[ColumnSummary]:
        used = self.baseline.model.encoding.predictor_columns
        return [column for column in self.columns.values() if column.name in used]

    @cached_property
    def summaries(self) -> dict[str, ColumnSummary]:
        """The same columns on these rows."""
        roles = {name: column.role for name, column in self.columns.items()}
        return {each.name: each for each in summarise_columns(self.frame.table, self.rows, roles, None)}

    def companions_of(self, rows: Mask) -> ByGrouping:
        if not rows.any():
            return dependence.INDEPENDENT
        sample = self.arrival.data.sample(rows)
        return dependence.companions(dependence.groupings(sample, self.baseline.reference.stretch))

    @cached_property
    def companions(self) -> ByGrouping:
        return self.companions_of(self.rows & self.arrival.data.usable.mask)

    def inflations(self, likeness: ByGrouping) -> tuple[float, float]:
        """The design effects at sign-off and now."""
        before = dependence.inflation(self.baseline.reference.companions, likeness)
        return before, dependence.inflation(self.companions, likeness)

    @cached_property
    def _scope(self) -> Usable:
        usable = self.arrival.data.usable
        return replace(usable.copy(), mask=usable.mask & self.rows)

    @cached_property
    def scored(self) -> Scored:
        frozen = self.baseline.model
        spec = next(spec for spec in self.baseline.plan.spec if spec.name == frozen.name)
        family = family_named(frozen.family, frozen.link)
        beta = np.array([each.estimate for each in frozen.coefficients])
        return Scored(self.arrival.data, self._scope, spec, family, frozen.encoding, beta, signed_loss(frozen))

    @property
    def used(self) -> Usable:
        """The rows that are scored; before outcomes are known, those that are predicted."""
        if not self.arrival.predictable:
            return self._scope
        return self.scored.model.usable if self._has_outcomes else self.scored.predictable

    @cached_property
    def refit(self) -> Refit | None:
        sample = self.arrival.data.sample(self.scored.model.usable.mask).at_most(REFIT_ROWS)
        return refit(self.scored.model, sample, self.baseline)

    @cached_property
    def reranking(self) -> Reranking | None:
        return reranking(self.baseline, self.arrival)

    @cached_property
    def advancing(self) -> list[str]:
        """The inputs that move on with time by their nature."""
        following = {name for name, alike in self.baseline.reference.values.items() if alike.stretch >= _FOLLOWS_TIME}
        return [c.name for c in self.inputs if c.type == "date" or c.name in {*following, self.arrival.time}]

    @cached_property
    def drifts(self) -> list[Drift]:
        _ = self.summaries, self.companions  # before the threads would each compute them
        found = [*parallel_map(self._drift_of, self.inputs, self.n), self._drift_of_predictions()]
        return [each for each in found if each is not None]

    def _drift_of(self, before: ColumnSummary) -> Drift | None:
        name = before.name
        now = self.summaries[before.name]
        inflations = self.inflations(self.baseline.reference.values.get(name, dependence.INDEPENDENT))
        far = before.type == "number" and name != self.arrival.time and drift.far_out(before, now)
        if now.missing == self.n or (name in self.advancing and not far):
            return None
        if before.levels and not (before.cuts and now.cuts):
            labels = self.frame.labels(Name(name))
            counts = drift.level_counts(before, labels, labels.codes[self.index])
            return Drift(name, drift.shift_of(*counts, inflations), drift.level_words(before, *counts))
        if not (before.cuts and now.cuts):
            return None
        counts = drift.number_counts(before, self.frame.numbers(Name(name))[self.index])
        shift = drift.shift_of(*counts, (1, 1) if far else inflations)
        return Drift(name, shift, drift.number_words(before, now), before.mean, now.mean)

    def _drift_of_predictions(self) -> Drift | None:
        before = self.baseline.reference.predictions
        if before is None or not self.arrival.predictable or self.advancing or not len(self.scored.predicted):
            return None
        counts = np.array(before.counts, dtype=float), drift.counts_between(self.scored.predicted, before.cuts)
        shift = drift.shift_of(*counts, self.inflations(before.likeness))
        mean = float(self.scored.predicted.mean())
        words = (
            f"The predictions have shifted: their mean is {prose.number(mean)}, against "
            f"{prose.number(before.mean)} at sign-off."
        )
        return Drift(PREDICTIONS, shift, words, before.mean, mean, is_input=False)


def signed_loss(frozen: FrozenModel) -> Loss:
    """A baseline is held to the loss that it was signed with."""
    return RMSE if frozen.loss == RMSE.name else family_named(frozen.family, frozen.link).loss


def baseline_loss(baseline: Baseline) -> float:
    """Held out. That of an exact fit is rounding noise, and is raised above it."""
    frozen = baseline.model
    if frozen.mean_loss is None:
        return math.nan
    loss = signed_loss(frozen).reported(frozen.mean_loss)
    return max(loss, 1e-9 * (frozen.naive_loss or 1.0))
