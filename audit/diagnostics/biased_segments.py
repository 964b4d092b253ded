"""The search for the parts of a sample that are predicted worst."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from audit.common.arrays import Floats
from audit.diagnostics.segments import Partition, by_bounds, by_breakdown, by_level
from audit.numerics.order_statistics import extremes
from audit.records.plan import Plan
from audit.scoring.backtest import Backtest, Gap
from audit.scoring.breakdown import breakdown
from audit.scoring.predictions import Predictions
from audit.tables.cells.spelling import decimal_marks
from audit.tables.table import Labels, Numbers, matches

BOUNDED_ROWS = 20_000
LEVELLED_ROWS = 200_000  # rare events need many rows
_SMALLEST_SHARE = 0.01
_FEWEST_ROWS = 5
_ENOUGH_ROWS = 200  # for a level of any share, where rates are judged by their ratio
_TESTED = 6
# Bands and corners overlap so much that this many of them count as one test.
_OVERLAP = 4
_PLAINER = 0.8  # a corner must be clearly more biased than a band to be named in its place


@dataclass(frozen=True)
class BiasedSegment:
    where: str
    is_new: bool
    condition: str
    column: str  # of which it is a level; empty for a band or a corner
    is_declared: bool  # by --segment
    share: float
    gap: Gap
    sd: float  # of its residuals, under the model
    p_value: float  # adjusted, and once the overall level is right

    @property
    def in_sds(self) -> float:
        return (self.gap.actual - self.gap.expected) / self.sd


@dataclass(frozen=True, eq=False)
class _Lead:
    strength: float
    shown: Predictions
    tested: Predictions
    partition: Partition
    segment: int
    tests: float
    is_declared: bool


def biased_segments(backtest: Backtest, plan: Plan, samples: int) -> list[BiasedSegment]:
    """The worst few of those that were searched for, and the worst level of each declared column."""
    predictions = backtest.predictions
    few = predictions.at_most(BOUNDED_ROWS)
    many = few if predictions.family.least_squares or few.n == predictions.n else predictions.at_most(LEVELLED_ROWS)
    levels = list(_levels(backtest, plan, many))
    bounds = list(by_bounds(_numbers(backtest, few), few.predicted))
    searches = samples * (len(levels) + len(bounds))
    leads = [*_leads(backtest, many, levels, searches), *_leads(backtest, few, bounds, searches)]
    leads = sorted(leads, key=lambda lead: -round(lead.strength, 6))[:_TESTED]
    for partition in _declared(plan, predictions):
        own = _leads(backtest, predictions, [partition], samples * len(plan.segment), is_declared=True)
        leads += sorted(own, key=lambda lead: -round(lead.strength, 6))[:2]
    return [_segment(backtest, lead) for lead in leads]


def _leads(
    backtest: Backtest, shown: Predictions, partitions: Sequence[Partition], searches: int, *, is_declared: bool = False
) -> Iterator[_Lead]:
    if not partitions:
        return
    # Held-out errors share the noise of their coefficients, so the model's own fit is what is tested.
    tested = shown.recalibrated if backtest.own_fit is None else shown.instead(backtest.own_fit.predicted)
    variances = np.square(tested.weights) * backtest.variances(tested)
    gaps = tested.weights * (tested.y - tested.predicted)
    fewest = _SMALLEST_SHARE * tested.n
    for partition in partitions if variances.sum() > 0 else ():
        rows = partition.sums(np.ones(tested.n))
        least = (
            0
            if is_declared
            else fewest
            if tested.family.least_squares or not partition.column
            else min(fewest, _ENOUGH_ROWS)
        )
        sizeable = (rows >= max(_FEWEST_ROWS, least)) & (rows <= 0.8 * tested.n)
        z = np.abs(partition.sums(gaps)) / np.sqrt(partition.sums(variances).clip(1e-300)) * sizeable
        # Each partition gets an equal share of the false alarms, so that fine ones do not drown a short factor.
        tests = searches * max(sizeable.sum() / (1 if partition.column else _OVERLAP), 1)
        for at in extremes(z, 3 if partition.column else 1):
            if sizeable[at]:
                strength = z[at] ** 2 * (_PLAINER if partition.is_corner else 1) - 2 * math.log(tests)
                yield _Lead(strength, shown, tested, partition, int(at), tests, is_declared)


def _levels(backtest: Backtest, plan: Plan, predictions: Predictions) -> Iterator[Partition]:
    """Of every candidate's factors."""
    table = predictions.sample.frame.table
    encoding = backtest.encoding
    own = encoding.predictor_columns - set(encoding.response_columns)
    declared = [found for name in plan.breakdowns for found in matches(name, table.header)]
    passed_over = {*encoding.response_columns, *plan.reserved_columns} - own | encoding.absorbed_columns | set(declared)
    for name, column in sorted({**table.columns, **table.labels}.items()):
        if isinstance(column, Labels) and name not in passed_over:
            is_text = not all(map(decimal_marks, column.levels[:100]))
            yield by_level(name, column.take(predictions.table_rows), is_text=is_text)


def _numbers(backtest: Backtest, predictions: Predictions) -> dict[str, Floats]:
    """A score's own bands are calibration's to judge."""
    encoding = backtest.encoding
    columns = predictions.sample.frame.table.columns
    own = encoding.inputs if encoding.is_score else {name for each in encoding.variables for name in each.columns}
    return {
        name: column.at(predictions.table_rows)
        for name in sorted(set(own) - set(encoding.response_columns))
        if isinstance(column := columns.get(name), Numbers) and not column.is_date
    }


def _declared(plan: Plan, predictions: Predictions) -> Iterator[Partition]:
    table = predictions.sample.frame.table
    for name in plan.segment:
        if labels := breakdown(table, name, predictions.table_rows):
            yield by_breakdown(table.resolve(name), labels, is_text=isinstance(table.find(name), Labels))


def _segment(backtest: Backtest, lead: _Lead) -> BiasedSegment:
    rows = lead.partition.rows_of(lead.segment)
    inside = lead.shown.where(rows)
    return BiasedSegment(
        where=backtest.where,
        is_new=backtest.is_new,
        condition=lead.partition.condition(lead.segment),
        column=lead.partition.column,
        is_declared=lead.is_declared,
        share=inside.n / lead.shown.n,
        gap=backtest.gap(inside),
        sd=math.sqrt(inside.mean(backtest.variances(inside))),
        p_value=min(1.0, backtest.gap(lead.tested.where(rows)).p_value * lead.tests),
    )
