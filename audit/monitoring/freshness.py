"""Which of a night's rows are new: since sign-off, and since the previous run."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats, Ints, Mask
from audit.common.errors import AuditError
from audit.drift.columns import summarise_columns
from audit.monitoring.arrival import Arrival
from audit.records.monitoring import Baseline, Run
from audit.records.plan import score_column
from audit.records.report import ColumnSummary
from audit.tables.hashing import Hashes, digest_of, row_hashes

_FEWEST_TELLING_CELLS = 12

type TimeCounts = tuple[Floats, Ints]


@dataclass(frozen=True, eq=False)
class Freshness:
    baseline: Baseline
    arrival: Arrival
    earlier: Sequence[Run]

    @property
    def previous(self) -> Run | None:
        return self.earlier[-1] if self.earlier else None

    @cached_property
    def _rows(self) -> Ints:
        return np.flatnonzero(self.arrival.data.in_scope)

    @cached_property
    def _columns(self) -> list[ColumnSummary]:
        return [each for each in self.baseline.columns if each.name in self.arrival.sound]

    def _hashes(self, *, of_outcomes: bool) -> Hashes:
        """Outcomes and their weights may be filled in later, so rows are known by their other columns."""
        names = (each.name for each in self._columns if (each.role in ("response", "weights")) == of_outcomes)
        return row_hashes(self.arrival.data.table, names)[self._rows]

    @cached_property
    def _inputs(self) -> Hashes:
        return self._hashes(of_outcomes=False)

    @cached_property
    def hash_sums(self) -> tuple[int, int, int]:
        """The number of rows, and the sums of their hashes without and with their outcomes."""
        both = (self._inputs | np.uint64(1)) * (self._hashes(of_outcomes=True) | np.uint64(1))
        return len(both), int(self._inputs.sum()), int(both.sum())

    @property
    def digest(self) -> str:
        rows, inputs, _ = self.hash_sums
        return digest_of(rows, inputs)

    @property
    def outcomes_digest(self) -> str:
        rows, _, both = self.hash_sums
        return digest_of(rows, both)

    @cached_property
    def is_telling(self) -> bool:
        """Whether fresh rows could hardly have the same digest or summaries, as those of a few labels could."""
        return sum(len(each.counts or each.levels) for each in self._columns) >= _FEWEST_TELLING_CELLS or any(
            len(each.cuts) > 5 for each in self._columns
        )

    @cached_property
    def latest_time(self) -> float:
        time = self.arrival.data.frame.time
        return math.nan if time is None else float(np.fmax.reduce(time.values[self._rows], initial=-math.inf))

    def are_the_signed(self, rows: int, summary_of: Callable[[ColumnSummary], ColumnSummary]) -> bool:
        """A baseline holds no rows, but the same rows have the same summaries."""
        if rows != self.baseline.rows or not self.is_telling or not self.arrival.predictable:
            return False
        # The first column that differs settles it.
        return all(_alike(each, summary_of(each)) for each in self._columns if not self._is_made(each))

    def _holds_the_signed(self, part: slice) -> bool:
        rows = self._rows[part]
        table = self.arrival.data.table
        return self.are_the_signed(
            len(rows), lambda each: summarise_columns(table, self._marked(rows), {each.name: each.role})[0]
        )

    def _is_made(self, column: ColumnSummary) -> bool:
        """An estimator's column held a clone's predictions at sign-off."""
        return column.name in (score_column(spec.name) for spec in self.baseline.plan.spec if spec.estimator)

    @property
    def is_the_signed(self) -> bool:
        same_bytes = self.arrival.data.table.sha256 == self.baseline.data_sha256
        return same_bytes or self._holds_the_signed(slice(None))

    def _marked(self, rows: Ints) -> Mask:
        mask = np.zeros(self.arrival.data.table.rows, dtype=bool)
        mask[rows] = True
        return mask

    def _beside(self, old: int, are_old: Callable[[slice], bool]) -> Mask | None:
        """The rows after the first `old` ones, or before the last, if those are the old ones."""
        if 0 < old < len(self._rows):
            for known, new in ((slice(old), slice(old, None)), (slice(-old, None), slice(-old))):
                if are_old(known):
                    return self._marked(self._rows[new])
        return None

    def after(self, last: float) -> Mask:
        time = self.arrival.data.frame.time
        assert time is not None
        return self.arrival.data.in_scope & (time.values > last)

    @cached_property
    def since_sign_off(self) -> Mask | None:
        """Those later than any that were signed or, without time, those added to the signed rows."""
        if not self.arrival.scoped:
            return None
        if self.arrival.data.frame.time is None:
            return self._beside(self.baseline.rows, self._holds_the_signed)
        return self.after(self.signed_until(lambda: last_of_the_earliest([self.earliest_times], self.baseline.rows)))

    @property
    def newer_rows(self) -> int | None:
        """Than sign-off; None if they cannot be told."""
        return None if self.since_sign_off is None else int(np.count_nonzero(self.since_sign_off))

    @property
    def earliest_times(self) -> TimeCounts:
        """With their numbers of rows, as far as the signed rows could reach and one further."""
        time = self.arrival.data.frame.time
        known = np.zeros(0) if time is None else time.values[self.arrival.data.in_scope & ~time.missing]
        return np.unique(np.sort(known)[: self.baseline.rows + 1], return_counts=True)

    def signed_until(self, by_count: Callable[[], float]) -> float:
        """If the audit had no time column: the day of signing, or `by_count` if that is earlier."""
        time = self.arrival.data.frame.time
        name = self.arrival.time
        assert time is not None
        last = next((column.maximum for column in self.baseline.columns if column.name == name), None)
        if last is not None:
            return last
        if not time.is_date:
            raise AuditError(
                f"The audit did not read {name}, and it holds no dates to set against the day of signing. "
                "Audit and sign with --time."
            )
        return min(datetime.fromisoformat(self.baseline.signed).timestamp() / 86_400, by_count())

    @cached_property
    def since_previous_run(self) -> Mask | None:
        previous = self.previous
        if previous is None or not self.arrival.scoped:
            return None
        added = self._beside(
            previous.rows, lambda part: digest_of(previous.rows, int(self._inputs[part].sum())) == previous.digest
        )
        time = self.arrival.data.frame.time
        if added is not None or time is None:
            return added
        if previous.latest_time is not None:
            return self.after(previous.latest_time)
        # That run was recorded without its times.
        times = np.sort(time.values[self._rows])
        return self.after(float(times[previous.rows - 1])) if 0 < previous.rows < len(times) else None


def last_of_the_earliest(counted: Sequence[TimeCounts], signed: int) -> float:
    """Data lags its signing, so in a file that has grown the signed rows are taken to be the earliest."""
    times, rows = map(np.concatenate, zip(*counted, strict=True))
    if rows.sum() <= signed:
        return math.inf
    order = np.argsort(times)
    return float(times[order[np.searchsorted(np.cumsum(rows[order]), signed)]])


def _alike(before: ColumnSummary, now: ColumnSummary) -> bool:
    reach = 1e-7 * (abs(before.mean or 0) + (before.sd or 0))
    moments = zip((before.mean, before.sd), (now.mean, now.sd), strict=True)
    levels = [{level.label: level.rows for level in each.levels} for each in (before, now)]
    same_levels = not all(levels) or levels[0] == levels[1]
    return (
        before.missing == now.missing
        and same_levels
        and all(abs((old or 0) - (new or 0)) <= reach for old, new in moments)
    )
