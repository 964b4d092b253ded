"""Some new rows beside the summaries of the audited ones, each measurement made once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats, Mask, Rows
from audit.drift import dependence, shifts, wording
from audit.drift.columns import summarise_columns
from audit.drift.shifts import Drift
from audit.formula.syntax import Name
from audit.numerics.blocks import parallel_map
from audit.records.encoding import Encoding
from audit.records.outcomes import ColumnChange
from audit.records.reference import ByGrouping, Reference
from audit.records.report import ColumnSummary
from audit.sampling.data import Data
from audit.tables.column_names import TIME_NAME

PREDICTIONS = "the predictions"
# A column this alike within each stretch of time, such as a trend's index, is expected to move on.
_FOLLOWS_TIME = 0.9
_EARLIEST_YEAR = 1800


@dataclass(frozen=True, eq=False)
class NewAndOld:
    before: Sequence[ColumnSummary]  # of the columns that both have
    rows_before: int
    reference: Reference
    when: str  # the old rows were, as in "at sign-off"
    encoding: Encoding
    data: Data
    rows: Mask
    time: str | None
    predicted: Floats | None

    @cached_property
    def n(self) -> int:
        return int(np.count_nonzero(self.rows))

    @cached_property
    def index(self) -> Rows | Mask:
        return slice(None) if self.rows.all() else self.rows

    @cached_property
    def inputs(self) -> list[ColumnSummary]:
        return [column for column in self.before if column.name in self.encoding.predictor_columns]

    @cached_property
    def summaries(self) -> dict[str, ColumnSummary]:
        """The same columns on the new rows."""
        roles = {column.name: column.role for column in self.before}
        return {each.name: each for each in summarise_columns(self.data.table, self.rows, roles)}

    @property
    def unseen(self) -> list[str]:
        """The inputs that are gone, unreadable or wholly blank."""
        seen = {column.name for column in self.inputs if self.summaries[column.name].missing < self.n}
        return sorted(self.encoding.predictor_columns - seen)

    def companions_of(self, rows: Mask) -> ByGrouping:
        if not rows.any():
            return dependence.INDEPENDENT
        return dependence.companions(dependence.groupings(self.data.sample(rows), self.reference.stretch))

    @cached_property
    def _companions(self) -> ByGrouping:
        return self.companions_of(self.rows & self.data.usable.mask)

    def inflations(self, likeness: ByGrouping) -> tuple[float, float]:
        """The design effects of the old rows and the new."""
        before = dependence.inflation(self.reference.companions, likeness)
        return before, dependence.inflation(self._companions, likeness)

    def chance_in_outcomes(self, scored: Mask, fitted_rows: float) -> dict[str, Any]:
        """For a Backtest of these rows, under coefficients that were estimated from so many."""
        residuals = self.reference.residuals
        before = dependence.inflation(self.reference.companions, residuals)
        return {
            "design_effect": dependence.inflation(self.companions_of(scored), residuals),
            "estimation": before * int(scored.sum()) / fitted_rows,
        }

    @cached_property
    def advancing(self) -> list[str]:
        """The inputs that move on with time by their nature."""
        following = {name for name, alike in self.reference.values.items() if alike.stretch >= _FOLLOWS_TIME}
        following |= {each.name for each in self.inputs if self._is_later(each)}
        return [each.name for each in self.inputs if each.type == "date" or each.name in {*following, self.time}]

    def _is_later(self, before: ColumnSummary) -> bool:
        """A number such as a year, which has gone on from where it stopped."""
        start = self.summaries[before.name].minimum
        if start is None or before.maximum is None or before.minimum is None or not TIME_NAME.search(before.name):
            return False
        # A column that is stuck at its largest value has not gone on, unless that is a year.
        has_moved = self.summaries[before.name].maximum != before.maximum or start >= _EARLIEST_YEAR
        return has_moved and 0 <= start - before.maximum <= before.maximum - before.minimum

    @property
    def mean_prediction(self) -> float:
        return math.nan if self.predicted is None else float(self.predicted.mean())

    def counts(self, name: str, *, by_level: bool) -> tuple[Floats, Floats]:
        """Of an input or the predictions: the old rows and the new, in the old rows' bins or levels."""
        before = next((each for each in self.inputs if each.name == name), None)
        if before is None:
            assert self.reference.predictions is not None and self.predicted is not None
            old = np.array(self.reference.predictions.counts, dtype=float)
            return old, shifts.counts_between(self.predicted, self.reference.predictions.cuts, old)
        if by_level:
            labels = self.data.frame.labels(Name(name))
            return shifts.level_counts(before, labels, labels.codes[self.index])
        return shifts.number_counts(before, self.data.frame.numbers(Name(name))[self.index])

    @cached_property
    def drifts(self) -> list[Drift]:
        _ = self.summaries, self._companions  # before the threads would each compute them
        found = [*parallel_map(self._drift_of, self.inputs, self.n), self._drift_of_predictions()]
        return [each for each in found if each is not None]

    def _drift_of(self, before: ColumnSummary) -> Drift | None:
        name = before.name
        now = self.summaries[name]
        inflations = self.inflations(self.reference.values.get(name, dependence.INDEPENDENT))
        far = before.type == "number" and name != self.time and shifts.far_out(before, now)
        if now.missing == self.n or (name in self.advancing and not far):
            return None
        if before.levels and not (before.cuts and now.cuts):
            return self._drift_of_levels(before, inflations)
        if not (before.cuts and now.cuts):
            return None
        values = self.data.frame.numbers(Name(name))[self.index]
        counts = self.counts(name, by_level=False)
        shift = shifts.shift_of(*counts, (1, 1) if far else inflations)
        edges = [before.minimum or 0.0, *before.cuts, before.maximum or 0.0]
        bins = shifts.bins_of(shift, wording.range_labels(edges), *counts)
        words = wording.number_words(before, now, self.when)
        is_corrupt = far or now.minimum == now.maximum or bool(shifts.rescaled(before, now))
        if (sparse := shifts.sparse_rescaling(before, values, inflations)) and sparse[0].p_value < max(
            shift.p_value, 1e-6
        ):
            shift = sparse[0]
            words = wording.units_question(name, sparse[1])
            is_corrupt = True
        return Drift(name, shift, words, before.mean, now.mean, bins=bins, is_corrupt=is_corrupt)

    def _drift_of_levels(self, before: ColumnSummary, inflations: tuple[float, float]) -> Drift:
        counts = self.counts(before.name, by_level=True)
        shift = shifts.shift_of(*counts, inflations)

        def label(first: int, last: int) -> str:
            return prose.listing((level.label for level in before.levels[first : last + 1]), 3)

        bins = shifts.bins_of(shift, label, *counts) if shift.starts else []
        return Drift(before.name, shift, wording.level_words(before, *counts, self.when), bins=bins)

    def _drift_of_predictions(self) -> Drift | None:
        """A score is judged as the input that it is."""
        before = self.reference.predictions
        predicted = self.predicted
        if before is None or predicted is None or self.advancing or not len(predicted) or self.encoding.is_score:
            return None
        old, new = self.counts(PREDICTIONS, by_level=False)
        shift = shifts.shift_of(old, new, self.inflations(before.likeness))
        mean = self.mean_prediction
        words = (
            f"The predictions have shifted: their mean is {prose.number(mean)}, against "
            f"{prose.number(before.mean)} {self.when}."
        )
        bins = shifts.bins_of(shift, wording.range_labels(before.cuts), old, new)
        return Drift(PREDICTIONS, shift, words, before.mean, mean, is_input=False, bins=bins)

    @property
    def changes(self) -> list[ColumnChange]:
        """The most drifted first."""
        drifts = {drift.name: drift for drift in self.drifts if drift.is_input}
        changes = [self._change_of(before, drifts.get(before.name)) for before in self.inputs]
        changes += [
            ColumnChange(
                name=each.name,
                **_measured(each),
                baseline_mean=each.baseline_mean,
                mean=each.mean,
                baseline_missing=None,
                missing=None,
            )
            for each in self.drifts
            if not each.is_input
        ]
        return sorted(changes, key=lambda change: -(change.psi or 0))

    def _change_of(self, before: ColumnSummary, drift: Drift | None) -> ColumnChange:
        now = self.summaries[before.name]
        return ColumnChange(
            name=before.name,
            **_measured(drift),
            baseline_mean=before.mean if before.type == "number" else None,
            mean=now.mean if before.type == "number" else None,
            baseline_missing=before.missing / self.rows_before,
            missing=now.missing / self.n,
        )


def _measured(drift: Drift | None) -> dict[str, Any]:
    if drift is None or not (drift.shift.testable or drift.shift.psi > 0):
        return {"psi": None, "p_value": None}
    return {"psi": drift.shift.psi, "p_value": drift.shift.p_value, "bins": list(drift.bins)}
