"""The test file, scored by a fitted specification."""

from dataclasses import replace

import numpy as np

from audit.errors import AuditError
from audit.fitting.prediction import Holdout
from audit.fitting.solution import Solution
from audit.formula.completeness import NEW_LEVEL, drop_incomplete
from audit.formula.design import Design
from audit.formula.parser import parse_expression
from audit.formula.response import response_values
from audit.formula.scoring import predictor_expressions, scorable
from audit.formula.syntax import Name
from audit.study import Data, Study, about, columns_for, under_plan
from audit.tables.read import read_table
from audit.tables.table import Labels, Table, matches


def read_holdout(source: object, study: Study) -> Data:
    plan, training = study.plan, study.data.table
    encodings = [model.encoding for model in study.models]
    responses = [parse_expression(encoding.response_expression) for encoding in encodings]
    predictors = [node for encoding in encodings for node in predictor_expressions(encoding)]
    wanted = columns_for(plan, [*responses, *predictors])
    needed = columns_for(
        plan.model_copy(update=dict.fromkeys(("weights", "cluster", "time", "id"))), responses + predictors
    )
    optional = (wanted.names | wanted.labels) - needed.names - needed.labels
    # A short file may show too little of a column to tell that it holds labels.
    text = {
        name: "text" for name, column in training.columns.items() if isinstance(column, Labels) and name in needed.names
    }
    with about("The test file"):
        table = read_table(
            source, replace(wanted, optional=optional), plan.model_copy(update={"types": text | plan.types})
        )
        return under_plan(spelled_as(table, [*training.columns, *training.labels]), plan, training=False)


def spelled_as(table: Table, names: list[str]) -> Table:
    """The table with its columns named as a stored encoding names them, where they differ in case or spacing."""
    renamed = {found[0]: name for name in names if len(found := matches(name, table.header)) == 1}
    return replace(
        table,
        header=tuple(renamed.get(name, name) for name in table.header),
        columns={renamed.get(name, name): column for name, column in table.columns.items()},
        labels={renamed.get(name, name): column for name, column in table.labels.items()},
    )


def score_holdout(solution: Solution, data: Data) -> Holdout:
    model = solution.problem.model
    with about("The test file"):
        design = Design.of(model.encoding, data.frame)
        usable = data.usable.copy()
        drop_incomplete(usable, data.frame, map(Name, model.encoding.response_columns))
        y = response_values(model.encoding, data.frame)
        if model.encoding.classes and (strange := usable.mask & np.isnan(y)).any():
            place = data.table.locate(int(strange.argmax()))
            absent, event = model.encoding.classes
            raise AuditError(
                f"At {place} the response is neither '{absent}' nor '{event}', as it is in training. "
                "Correct it or, if it is a quantity, give --family."
            )
        usable.drop(~np.isfinite(y), "with an undefined response")
        usable = scorable(model.encoding, design, data.frame, usable)
    sample = data.sample(usable.mask)
    new_levels = sum(rows for reason, rows in usable.dropped.items() if reason.startswith(NEW_LEVEL))
    return Holdout(
        model.encoding, model.family, solution.beta, design, sample, int(data.in_scope.sum()) - sample.n, new_levels
    )
