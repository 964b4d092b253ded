"""A night's data as the windows that are judged: read whole or, if it is a large Parquet table, in parts."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from audit.common.cluster import NO_WORKER, connected, wait_for
from audit.common.errors import AuditError
from audit.common.files import file_sha256
from audit.models.estimator import Estimator
from audit.monitoring.arrival import Arrival, columns_needed, receive
from audit.monitoring.batches import Batch, Draw, PartReader, with_faults_of
from audit.monitoring.freshness import Freshness, last_of_the_earliest
from audit.monitoring.sampled import FreshnessOfBatches, SampledRows, Selection
from audit.monitoring.window import RefreshedRows
from audit.numerics.blocks import cores
from audit.records.monitoring import Baseline, Run
from audit.records.plan import Plan
from audit.study.scope import memory_of
from audit.tables.formats.parts import Part, parquet_rows, split
from audit.tables.read import being_read, name_of

SAMPLED_ROWS = 1_000_000
# A larger table is read in parts. A fitted model is refitted on a sample in any case, but its tables stay whole longer.
WHOLE_ROWS_OF_A_SCORE = 2_000_000
WHOLE_ROWS = 20_000_000
_MOST_THREADS = 2  # each holds a batch

type Earlier = Callable[[str], Sequence[Run]]  # the runs before this one, given the data's SHA-256
type Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def windows_of(
    source: object,
    baseline: Baseline,
    plan: Plan,
    earlier: Earlier,
    estimators: Sequence[Estimator],
    scheduler: str | None,
) -> dict[str, RefreshedRows]:
    """All rows, then each newer part of them that is smaller than the last."""
    most = WHOLE_ROWS_OF_A_SCORE if baseline.model.encoding.is_score else WHOLE_ROWS
    is_rowwise = not (estimators or plan.frequency or memory_of(plan) or baseline.model.encoding.absorbed)
    if is_rowwise and isinstance(source, str | os.PathLike):
        with being_read(source) as path:
            rows = parquet_rows(path)
            if rows and (scheduler or rows > most):
                with _mapper(scheduler) as mapped:
                    return _in_parts(path, baseline, plan, earlier, mapped, SAMPLED_ROWS if rows > most else rows)
    if scheduler:
        raise AuditError(
            "--scheduler needs rows in a Parquet file or folder, and a model without lags, absorbed effects, "
            "frequencies or a fitted estimator."
        )
    arrival = receive(source, baseline, plan, estimators)
    freshness = Freshness(baseline, arrival, earlier(arrival.data.table.sha256))
    spans = (arrival.data.in_scope, freshness.since_sign_off, freshness.since_previous_run)
    chosen = _narrowing(spans, lambda rows: int(rows.sum()))
    return {
        label: RefreshedRows(baseline, arrival, freshness, rows, label == list(chosen)[-1])
        for label, rows in chosen.items()
    }


def _narrowing[Rows](spans: Sequence[Rows | None], size: Callable[[Rows], int]) -> dict[str, Rows]:
    chosen: dict[str, Rows] = {}
    for label, rows in zip(("All rows", "Rows newer than sign-off", "Rows since the previous run"), spans, strict=True):
        if rows is not None and (not chosen or 0 < size(rows) < min(map(size, chosen.values()))):
            chosen[label] = rows
    return chosen


@contextmanager
def _mapper(scheduler: str | None) -> Iterator[Mapper]:
    if scheduler is None:
        pool = ThreadPoolExecutor(min(cores(), _MOST_THREADS))
        try:
            yield lambda work, tasks: list(pool.map(work, tasks))
        finally:
            pool.shutdown(cancel_futures=True)
        return
    with connected(scheduler) as client:

        def on_the_cluster(work: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
            futures = [client.submit(work, task, pure=False) for task in tasks]
            wait_for(futures, client)
            if not all(future.done() for future in futures):
                raise AuditError(NO_WORKER)
            return [future.result() for future in futures]

        yield on_the_cluster


def _in_parts(
    path: Path, baseline: Baseline, plan: Plan, earlier: Earlier, mapped: Mapper, most_held: int
) -> dict[str, RefreshedRows]:
    """One pass adds everything up. It also tells what share of each window's rows a further pass must draw."""
    sha256 = file_sha256(path)
    runs = earlier(sha256)
    wanted = columns_needed(baseline, plan)
    parts = split(path, wanted.names | wanted.labels, [baseline.rows, *(run.rows for run in runs[-1:])])
    reader = PartReader(baseline, plan, runs[-1].latest_time if runs else None)
    if plan.time and not baseline.plan.time:
        counted = [each for own in mapped(reader.earliest_times, parts) for each in own]
        reader = replace(reader, signed_by_count=last_of_the_earliest(counted, baseline.rows))
    by_part: dict[Part, list[Batch]] = dict(zip(parts, mapped(reader.tally, parts), strict=True))
    batches = [batch for own in by_part.values() for batch in own]

    def sample_of(selection: Selection) -> Arrival:
        tasks = [
            (number, part, draws)
            for number, (part, own) in enumerate(by_part.items())
            if any(draws := [_draw(batch, selection, most_held) for batch in own])
        ]
        rows = pa.concat_tables(table for tables in mapped(reader.draw, tasks) for table in tables)
        return with_faults_of(batches, receive(rows, baseline, plan, known_as=(name_of(path), sha256)))

    everything = Selection(batches, "all")
    whole = sample_of(everything)
    freshness = FreshnessOfBatches(baseline, whole, runs, batches)
    chosen = _narrowing((everything, freshness.newer, freshness.newest), lambda selection: selection.rows)
    windows: dict[str, RefreshedRows] = {}
    for label, selection in chosen.items():
        arrival = whole if selection is everything else sample_of(selection)
        is_newest = label == list(chosen)[-1]
        windows[label] = SampledRows(
            baseline, arrival, freshness, arrival.data.in_scope, is_newest, selection=selection
        )
    return windows


def _draw(batch: Batch, selection: Selection, most: int) -> Draw | None:
    if not selection.rows:  # the report still describes the columns
        return Draw("all", most / batch.rows_stored, is_whole=True) if batch is selection.batches[0] else None
    totals = batch.totals.get(selection.span)
    if batch not in selection.batches or totals is None or not totals.rows:
        return None
    return Draw(selection.span, most / selection.rows, totals.rows == batch.rows_stored)
