"""The test file, scored by a fitted specification."""

import math
import os
from dataclasses import replace

import numpy as np

from audit.common.arrays import Floats
from audit.common.errors import AuditError, about
from audit.formula.completeness import drop_incomplete
from audit.formula.functions import unlagged_columns
from audit.formula.parser import parse_expression
from audit.formula.scoring import columns_read, predictor_expressions
from audit.models.model import Model
from audit.records.plan import Plan
from audit.sampling.data import Data
from audit.scoring.holdout import Holdout, Tested
from audit.scoring.new_rows import Scored
from audit.study.estimators import read_with_scores
from audit.study.later_files import keeping_levels, labelled_as, named_as
from audit.study.models import Study
from audit.study.scope import columns_for, memory_of, under_plan
from audit.tables.hashing import row_hashes
from audit.tables.stacking import below
from audit.tables.table import Labels, Numbers, Table

_LONGEST_STEP = 1.5  # times the longest within the training file


def read_holdout(source: object, study: Study) -> Holdout:
    plan = study.plan
    training = study.data.table
    encodings = [model.encoding for model in study.models]
    responses = [parse_expression(encoding.response_expression) for encoding in encodings]
    predictors = [node for encoding in encodings for node in predictor_expressions(encoding)]
    wanted = columns_for(plan, [*responses, *(node for encoding in encodings for node in columns_read(encoding))])
    needed = columns_for(plan.with_roles(lambda _: None).model_copy(update={"grade": None, "segment": ()}), predictors)
    outcomes = {name for encoding in encodings for name in encoding.response_columns}
    # Without its outcomes, a series can still be forecast from the training file's last ones.
    awaited = outcomes - {name for node in predictors for name in unlagged_columns(node)}
    optional = ((wanted.names | wanted.labels) - needed.names - needed.labels) | awaited
    text = [name for name, column in training.columns.items() if isinstance(column, Labels) and name in needed.names]
    levels = {
        name: each.levels for name, each in {**training.columns, **training.labels}.items() if isinstance(each, Labels)
    }
    dated = {name for name, column in training.columns.items() if isinstance(column, Numbers) and column.is_date}
    dates = wanted.dates | (dated & wanted.names)
    with about("The test file"):
        reading = keeping_levels(_as_inferred(plan, training, source), levels, text)
        optional |= {*reading.missing_by_column, *reading.types} - needed.names - needed.labels
        grouped = any(each.topic == "decimal" for each in training.inferred)
        wanted = replace(wanted, optional=optional, dates=dates, discreet=True, points_may_group=grouped)
        table = read_with_scores(source, wanted, reading, study.estimators)
        table = labelled_as(named_as(table, [*training.columns, *training.labels]), levels)
        table = _with_blank(table, training, outcomes)
        history = _last_periods(training, table, plan)
        data = under_plan(below(history, table) if history.rows else table, plan, training=False, history=history.rows)
    return Holdout(data, history.rows, _repeated(study, data))


def _as_inferred(plan: Plan, training: Table, source: object) -> Plan:
    """A few dates seldom show which comes first. A frame names its own columns."""
    names = plan.names if isinstance(source, str | os.PathLike) else None
    return plan.model_copy(update={"date_order": plan.date_order or training.date_order, "names": names})


def _with_blank(table: Table, training: Table, names: set[str]) -> Table:
    """An absent column of outcomes is one in which none is known."""
    blank = Numbers(np.full(table.rows, np.nan))
    unlabelled = np.full(table.rows, -1, np.int32)
    absent = sorted(names - set(table.header))
    columns = {
        name: Labels(unlabelled, column.levels) if isinstance(column, Labels) else blank
        for name in absent
        if (column := training.columns.get(name))
    }
    labels = {name: Labels(unlabelled, ()) for name in absent if name in training.labels}
    return replace(
        table, header=(*table.header, *absent), columns={**table.columns, **columns}, labels={**table.labels, **labels}
    )


def _last_periods(training: Table, test: Table, plan: Plan) -> Table:
    """The training rows that the test file's first lags read. There are none unless it follows without a gap."""
    rows = np.zeros(0, dtype=int)
    before, after = (table.columns.get(plan.time or "") for table in (training, test))
    if (memory := memory_of(plan)) and isinstance(before, Numbers) and isinstance(after, Numbers):
        start = np.fmin.reduce(after.values)
        times = np.unique(before.values[before.values < start])
        if len(times) > 1 and start - times[-1] <= _LONGEST_STEP * np.diff(times).max():
            rows = np.flatnonzero((before.values >= times[-memory:][0]) & (before.values < start))
    return training.take(rows)


def _repeated(study: Study, test: Data) -> int:
    """Rows of few distinct values match by chance, about as often as training rows match each other."""
    training = study.data
    encodings = [model.encoding for model in study.models]
    used = {
        name for each in encodings for name in (*each.response_columns, *each.predictor_columns, *each.absorbed_columns)
    }
    used |= set(filter(None, (study.plan.time, *study.plan.clusters)))
    names = [name for name in used - {each.column for each in study.estimators} if name in test.table.header]
    old, new = (row_hashes(each.table, names)[each.in_scope] for each in (training, test))
    if len(old) == len(new) and old.sum() == new.sum():
        return len(new)
    distinct, counts = np.unique(old, return_counts=True)
    chance = 1 - np.count_nonzero(counts == 1) / len(old)
    matched = int(np.count_nonzero(distinct[np.searchsorted(distinct, new).clip(max=len(distinct) - 1)] == new))
    noise = math.sqrt(chance * (1 - chance) * len(new) * (1 + 2 * len(new) / len(old)))
    excess = matched - chance * len(new)
    return round(excess / (1 - chance)) if excess > 4 * noise + 2 and chance < 1 else 0


def score_holdout(model: Model, beta: Floats, holdout: Holdout) -> Tested:
    scored = Scored.of(model, beta, holdout.data, holdout.data.usable)
    with about("The test file"):
        _refuse_other_classes(scored)
    return Tested(holdout, scored)


def _refuse_other_classes(scored: Scored) -> None:
    """A third label is likelier another spelling of the event, or a quantity, than a row to pass over."""
    encoding = scored.encoding
    labelled = scored.data.usable.copy()
    drop_incomplete(labelled, scored.data.frame, [parse_expression(encoding.response_expression)])
    strange = labelled.mask & np.isnan(scored.model.y)
    if encoding.classes and strange.any():
        absent, event = encoding.classes
        raise AuditError(
            f"At {scored.data.table.locate(int(strange.argmax()))} the response is neither '{absent}' nor '{event}', "
            "as it is in training. Correct it or, if it is a quantity, give --family."
        )
