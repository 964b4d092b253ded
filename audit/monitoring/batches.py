"""The work on one part of a large table. It is the same on a thread of this machine and on a Dask worker."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from audit.common.arrays import Ints, Mask
from audit.monitoring.arrival import Arrival, receive
from audit.monitoring.freshness import Freshness, TimeCounts
from audit.monitoring.totals import Totals
from audit.monitoring.window import RefreshedRows
from audit.records.monitoring import Baseline
from audit.records.plan import Plan
from audit.tables.formats.parts import Part

type Span = Literal["all", "since sign-off", "since the previous run"]


@dataclass(frozen=True, eq=False)
class Batch:
    """What is kept of some rows once they have been read."""

    rows_stored: int
    rows_read: int
    skipped: Mapping[str, int]
    totals: dict[Span, Totals]  # the later spans only where a time column shows that they hold rows
    hash_sums: tuple[int, int, int]
    latest_time: float
    faults: dict[str, str]
    sound: frozenset[str]
    scoped: bool
    predictable: bool


@dataclass(frozen=True)
class Draw:
    span: Span
    share: float
    is_whole: bool  # every stored row is in the span


@dataclass(frozen=True, eq=False)
class PartReader:
    baseline: Baseline
    plan: Plan
    previous_time: float | None  # the latest that the previous run saw
    signed_by_count: float = math.inf  # where the baseline has no time of its own

    def earliest_times(self, part: Part) -> list[TimeCounts]:
        arrivals = (receive(table, self.baseline, self.plan) for table in part.batches())
        return [Freshness(self.baseline, arrival, []).earliest_times for arrival in arrivals]

    def tally(self, part: Part) -> list[Batch]:
        return [self._tally(table) for table in part.batches()]

    def _tally(self, table: pa.Table) -> Batch:
        arrival = receive(table, self.baseline, self.plan)
        freshness = Freshness(self.baseline, arrival, [])
        totals: dict[Span, Totals] = {}
        for span, rows in self._spans(arrival).items():
            if span != "all" and rows.any() and rows.sum() == totals["all"].rows:
                totals[span] = totals["all"]
            elif span == "all" or rows.any():
                totals[span] = Totals.of(RefreshedRows(self.baseline, arrival, freshness, rows))
        return Batch(
            rows_stored=len(table),
            rows_read=arrival.data.table.rows,
            skipped=arrival.data.table.dropped,
            totals=totals,
            hash_sums=freshness.hash_sums,
            latest_time=freshness.latest_time,
            faults=arrival.faults,
            sound=arrival.sound,
            scoped=arrival.scoped,
            predictable=arrival.predictable,
        )

    def _spans(self, arrival: Arrival) -> dict[Span, Mask]:
        spans: dict[Span, Mask] = {"all": arrival.data.in_scope}
        if arrival.data.frame.time is not None:
            freshness = Freshness(self.baseline, arrival, [])
            spans["since sign-off"] = freshness.after(freshness.signed_until(lambda: self.signed_by_count))
            if self.previous_time is not None:
                spans["since the previous run"] = freshness.after(self.previous_time)
        return spans

    def draw(self, task: tuple[int, Part, Sequence[Draw | None]]) -> list[pa.Table]:
        """Seeded rows from the batches of the part with this number."""
        number, part, draws = task
        random = np.random.default_rng([self.plan.seed, number])
        drawn = []
        for table, draw in zip(part.batches(), draws, strict=True):
            if draw is None:
                continue
            rows: Ints = np.arange(len(table))
            if not draw.is_whole:
                arrival = receive(table, self.baseline, self.plan)
                kept = arrival.data.table.source_rows
                rows = (rows if kept is None else kept)[self._spans(arrival)[draw.span]]
            drawn.append(table.take(rows[random.random(len(rows)) < draw.share]))
        return drawn


def with_faults_of(batches: Sequence[Batch], arrival: Arrival) -> Arrival:
    """A fault in any batch is one of the whole table, though a sample may lack it."""
    return replace(
        arrival,
        faults={name: fault for each in reversed(batches) for name, fault in each.faults.items()} | arrival.faults,
        sound=arrival.sound.intersection(*(each.sound for each in batches)),
        scoped=arrival.scoped and all(each.scoped for each in batches),
        predictable=arrival.predictable and all(each.predictable for each in batches),
    )
