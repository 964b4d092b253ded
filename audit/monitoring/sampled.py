"""What checks see of a table that was read in parts: its totals, and for all else a sample of its rows."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from audit.common.arrays import Floats
from audit.drift.comparison import NewAndOld
from audit.formula.completeness import Usable
from audit.monitoring.batches import Batch, Span
from audit.monitoring.freshness import Freshness
from audit.monitoring.totals import Totals, added, merged
from audit.monitoring.unusual_values import NewLabels
from audit.monitoring.window import RefreshedRows, Sums
from audit.records.reference import ByGrouping
from audit.records.report import ColumnSummary, DataSummary
from audit.tables.hashing import digest_of


@dataclass(frozen=True)
class Selection:
    """The rows of a span in some of the batches."""

    batches: Sequence[Batch]
    span: Span

    @cached_property
    def rows(self) -> int:
        return sum(each.totals[self.span].rows for each in self.batches if self.span in each.totals)

    @cached_property
    def totals(self) -> Totals:
        return merged([each.totals[self.span] for each in self.batches if self.span in each.totals])


@dataclass(frozen=True, eq=False)
class FreshnessOfBatches(Freshness):
    batches: Sequence[Batch]

    @cached_property
    def hash_sums(self) -> tuple[int, int, int]:
        rows, inputs, both = map(sum, zip(*(each.hash_sums for each in self.batches), strict=True))
        return rows, inputs, both

    @cached_property
    def latest_time(self) -> float:
        return float(np.fmax.reduce([each.latest_time for each in self.batches]))

    def _holds_the_signed(self, part: slice) -> bool:
        rows = Selection(self.batches[part], "all")
        return self.are_the_signed(rows.rows, lambda each: rows.totals.columns[each.name])

    def _beside_batches(self, old: int, are_old: Callable[[slice], bool]) -> Selection | None:
        """The batches after those that hold the first `old` rows, or before those with the last."""
        sizes = [each.totals["all"].rows for each in self.batches]
        for count, passed in enumerate(accumulate(sizes[:-1]), 1):
            for rows, known, new in (
                (passed, slice(count), slice(count, None)),
                (sum(sizes) - passed, slice(count, None), slice(count)),
            ):
                if rows == old and are_old(known):
                    return Selection(self.batches[new], "all")
        return None

    @cached_property
    def newer(self) -> Selection | None:
        """Than sign-off."""
        if not self.arrival.scoped:
            return None
        if self.arrival.data.frame.time is None:
            return self._beside_batches(self.baseline.rows, self._holds_the_signed)
        return Selection(self.batches, "since sign-off")

    @property
    def newer_rows(self) -> int | None:
        return None if self.newer is None else self.newer.rows

    @cached_property
    def newest(self) -> Selection | None:
        """Since the previous run."""
        previous = self.previous
        if previous is None or not self.arrival.scoped:
            return None

        def were_judged(part: slice) -> bool:
            return digest_of(previous.rows, sum(each.hash_sums[1] for each in self.batches[part])) == previous.digest

        return self._beside_batches(previous.rows, were_judged) or Selection(self.batches, "since the previous run")


@dataclass(frozen=True, eq=False)
class _TotalsAndOld(NewAndOld):
    totals: Totals

    @cached_property
    def n(self) -> int:
        return self.totals.rows

    @cached_property
    def summaries(self) -> dict[str, ColumnSummary]:
        return {name: self._completed(sampled) for name, sampled in super().summaries.items()}

    def _completed(self, sampled: ColumnSummary) -> ColumnSummary:
        exact = self.totals.columns[sampled.name]
        shares = np.cumsum([0, *sampled.counts]) / max(sum(sampled.counts), 1)
        counts = np.diff(np.rint(shares * (self.n - exact.missing))).astype(int).tolist()
        return exact.model_copy(update={"median": sampled.median, "cuts": sampled.cuts, "counts": counts})

    def inflations(self, likeness: ByGrouping) -> tuple[float, float]:
        """A row has more companions in the whole table than in the sample, in proportion to their sizes."""
        before, now = super().inflations(likeness)
        return before, 1 + (now - 1) * self.n / max(int(self.rows.sum()), 1)

    @property
    def mean_prediction(self) -> float:
        sums = self.totals.sums
        return sums.predictions / sums.predicted if sums.predicted else math.nan

    def counts(self, name: str, *, by_level: bool) -> tuple[Floats, Floats]:
        return self.totals.counts[name, by_level]


@dataclass(frozen=True, eq=False)
class SampledRows(RefreshedRows):
    selection: Selection = field(kw_only=True)

    @property
    def n(self) -> int:
        return self.selection.rows

    @cached_property
    def new_labels(self) -> NewLabels:
        return self.selection.totals.new_labels

    @cached_property
    def far_values(self) -> Counter[str]:
        return self.selection.totals.far_values

    @cached_property
    def sums(self) -> Sums:
        sums = self.selection.totals.sums
        return Sums(sums.predicted, sums.predictions) if self.lacks_outcomes() else sums

    @cached_property
    def new_and_old(self) -> NewAndOld:
        sampled = super().new_and_old
        return _TotalsAndOld(
            **{each.name: getattr(sampled, each.name) for each in fields(sampled)}, totals=self.selection.totals
        )

    @property
    def used(self) -> Usable:
        totals = self.selection.totals
        return replace(super().used, dropped=dict(totals.unscored if self._has_outcomes else totals.unpredicted))

    def data_summary(self, where: str | None) -> DataSummary:
        batches = self.selection.batches
        read = sum(each.rows_read for each in batches)
        counts = {
            "rows_read": read,
            "rows_in_scope": self.n,
            "rows_used": read - sum(self.used.dropped.values()),
            "skipped": dict(added(each.skipped for each in batches).most_common()),
        }
        return super().data_summary(where).model_copy(update=counts)
