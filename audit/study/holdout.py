"""The test file, scored by a fitted specification."""

from dataclasses import replace

import numpy as np

from audit.common.arrays import Floats
from audit.common.errors import AuditError, about
from audit.formula.completeness import drop_incomplete
from audit.formula.parser import parse_expression
from audit.formula.scoring import predictor_expressions
from audit.formula.syntax import Name
from audit.models.model import Model
from audit.sampling.data import Data
from audit.scoring.new_rows import Scored
from audit.study.models import Study
from audit.study.scope import columns_for, under_plan
from audit.tables.read import read_table
from audit.tables.table import Labels, Numbers, Table, matches


def read_holdout(source: object, study: Study) -> Data:
    plan = study.plan
    training = study.data.table
    encodings = [model.encoding for model in study.models]
    responses = [parse_expression(encoding.response_expression) for encoding in encodings]
    predictors = [node for encoding in encodings for node in predictor_expressions(encoding)]
    wanted = columns_for(plan, [*responses, *predictors])
    needed = columns_for(plan.model_copy(update=dict.fromkeys(plan.roles)), responses + predictors)
    optional = (wanted.names | wanted.labels) - needed.names - needed.labels
    # A short file may show too little of a column to tell that it holds labels.
    text = {
        name: "text" for name, column in training.columns.items() if isinstance(column, Labels) and name in needed.names
    }
    dated = {name for name, column in training.columns.items() if isinstance(column, Numbers) and column.is_date}
    dates = wanted.dates | (dated & wanted.names)
    with about("The test file"):
        table = read_table(
            source,
            replace(wanted, optional=optional, dates=dates),
            plan.model_copy(update={"types": text | plan.types}),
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


def score_holdout(model: Model, beta: Floats, data: Data) -> Scored:
    scored = Scored(data, data.usable, model.spec, model.family, model.encoding, beta, model.family.loss)
    with about("The test file"):
        _refuse_other_classes(scored)
    return scored


def _refuse_other_classes(scored: Scored) -> None:
    """A third label is likelier another spelling of the event, or a quantity, than a row to pass over."""
    encoding = scored.encoding
    labelled = scored.data.usable.copy()
    drop_incomplete(labelled, scored.data.frame, map(Name, encoding.response_columns))
    strange = labelled.mask & np.isnan(scored.model.y)
    if encoding.classes and strange.any():
        absent, event = encoding.classes
        raise AuditError(
            f"At {scored.data.table.locate(int(strange.argmax()))} the response is neither '{absent}' nor '{event}', "
            "as it is in training. Correct it or, if it is a quantity, give --family."
        )
