"""Reading refreshed data as the baseline expects it. A faulty column is noted, and the rest are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.columns import days
from audit.formula.parser import parse_expression
from audit.formula.scoring import columns_read
from audit.models.estimator import Estimator
from audit.records.encoding import Encoding
from audit.records.monitoring import Baseline
from audit.records.plan import Plan, score_column
from audit.records.report import ColumnSummary
from audit.sampling.data import Data
from audit.study.estimators import with_scores
from audit.study.later_files import Levels, keeping_levels, labelled_as, named_as
from audit.study.scope import columns_for, condition_of, under_plan
from audit.tables.cells.spelling import decimal_marks
from audit.tables.read import read_table
from audit.tables.table import ColumnError, Labels, Table, Wanted, loose, matches

_HOLDS = {"number": "numbers", "text": "text", "date": "dates"}


@dataclass(frozen=True, eq=False)
class Arrival:
    data: Data
    sound: frozenset[str]  # the baseline's columns that are present, and of their type
    faults: dict[str, str]  # a sentence for each needed column that is not
    scoped: bool  # the plan's `where` could be applied
    predictable: bool
    has_response: bool
    time: str | None  # the time column, as the baseline spells it

    def can_fit(self, encoding: Encoding) -> bool:
        return not self.faults and self.sound >= {
            *encoding.predictor_columns,
            *encoding.absorbed_columns,
            *encoding.response_columns,
        }


def receive(
    source: object,
    baseline: Baseline,
    plan: Plan,
    estimators: Sequence[Estimator] = (),
    known_as: tuple[str, str] | None = None,
) -> Arrival:
    """`known_as` is the name and the SHA-256 of the file from which these rows were drawn."""
    table, unreadable = _read(source, baseline, plan)
    if known_as:
        table = replace(table, name=known_as[0], sha256=known_as[1])
    table = _with_scores(table, source, estimators, unreadable)
    faults = {
        column.name: fault
        for column in baseline.columns
        if (fault := unreadable.get(loose(column.name)) or _changed(column, table))
    }
    if plan.frequency and not matches(plan.frequency, table.header):
        faults[plan.frequency] = f"The column {plan.frequency} is gone."
    for spec in plan.spec:
        if spec.estimator and (name := score_column(spec.name)) in faults and not estimators:
            faults[name] += (
                f" Add the predictions of {spec.name} under that name, or give it to audit.monitor() in `models`."
            )
    encoding = baseline.model.encoding
    scope = _scope_columns(baseline, plan)
    inputs = {
        *encoding.predictor_columns,
        *scope,
        *encoding.absorbed_columns,
        *filter(None, (*plan.clusters, plan.time, plan.frequency)),
    }
    # Outcomes, and the weights that go with them, may arrive later than the inputs.
    awaited = not all(matches(name, table.header) for name in encoding.response_columns)
    needed = inputs if awaited else {*inputs, *encoding.response_columns, *filter(None, [plan.weights])}
    scoped = not scope & faults.keys()
    usable_plan = plan.with_roles(lambda name: None if name in faults else name).model_copy(
        update={} if scoped else {"where": None}
    )
    return Arrival(
        data=under_plan(labelled_as(table, _levels(baseline)), usable_plan, training=False),
        sound=frozenset(column.name for column in baseline.columns) - faults.keys(),
        faults={name: fault for name, fault in faults.items() if name in needed},
        scoped=scoped,
        predictable=not inputs & faults.keys(),
        has_response=not awaited,
        time=usable_plan.time and table.resolve(usable_plan.time),
    )


def _with_scores(table: Table, source: object, estimators: Sequence[Estimator], unreadable: dict[str, str]) -> Table:
    """Why an estimator cannot predict joins the reasons in `unreadable`."""
    for each in estimators:
        try:
            table = with_scores(table, source, each)
        except AuditError as error:
            unreadable[loose(each.column)] = str(error)
    return table


def _scope_columns(baseline: Baseline, plan: Plan) -> set[str]:
    condition = condition_of(plan)
    known = [column.name for column in baseline.columns]
    return {found for name in (syntax.column_names(condition) if condition else ()) for found in matches(name, known)}


def columns_needed(baseline: Baseline, plan: Plan) -> Wanted:
    encodings = [each.encoding for each in (baseline.model, *baseline.rivals)]
    responses = [parse_expression(encoding.response_expression) for encoding in encodings]
    return columns_for(plan, [*responses, *(node for each in encodings for node in columns_read(each))])


def _levels(baseline: Baseline) -> Levels:
    return {column.name: [level.label for level in column.levels] for column in baseline.columns}


def _read(source: object, baseline: Baseline, plan: Plan) -> tuple[Table, dict[str, str]]:
    """The table, and why each column that the reader refuses is left out, by its loose name."""
    wanted = columns_needed(baseline, plan)
    text = [column.name for column in baseline.columns if column.type == "text" and column.name in wanted.names]
    signed = keeping_levels(plan, _levels(baseline), text)
    dates = wanted.dates | {column.name for column in baseline.columns if _held_dates(column)}
    unreadable: dict[str, str] = {}
    while True:
        names, labels = (
            frozenset(name for name in listed if loose(name) not in unreadable)
            for listed in (wanted.names, wanted.labels)
        )
        types = {name: kind for name, kind in signed.types.items() if loose(name) not in unreadable}
        reading = signed.model_copy(update={"types": types})
        optional = names.union(labels, types, reading.missing_by_column)
        try:
            table = read_table(source, Wanted(names, labels, optional, dates & (names | labels)), reading)
        except ColumnError as error:
            if loose(error.column) in unreadable:
                raise
            unreadable[loose(error.column)] = str(error)
        else:
            return named_as(table, [column.name for column in baseline.columns]), unreadable


def _held_dates(column: ColumnSummary) -> bool:
    """As numbers, or as the levels of a factor."""
    return column.type == "date" or (
        bool(column.levels) and all(days(level.label) is not None and len(level.label) > 7 for level in column.levels)
    )


def _changed(before: ColumnSummary, table: Table) -> str | None:
    column = table.columns.get(before.name) or table.labels.get(before.name)
    if column is None:
        return f"The column {before.name} is gone."
    if isinstance(column, Labels):
        holds = "number" if _all_numbers(column.levels) and _no_numbers(before) else "text"
    else:
        holds = "date" if column.is_date else "number"
    # A column that is only read as labels shows no type of its own.
    as_labels_only = before.name not in table.columns and before.type != "text"
    if holds == before.type or as_labels_only or column.missing.all():
        return None
    return f"The column {before.name} now holds {_HOLDS[holds]}, where it held {_HOLDS[before.type]}."


def _all_numbers(levels: tuple[str, ...]) -> bool:
    return all(map(decimal_marks, levels))


def _no_numbers(column: ColumnSummary) -> bool:
    return bool(column.levels) and not any(decimal_marks(level.label) for level in column.levels)
