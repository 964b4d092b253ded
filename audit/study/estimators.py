"""Fitted Python objects as score columns."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from audit.common import prose
from audit.common.arrays import Floats
from audit.common.errors import AuditError
from audit.models.estimator import Estimator
from audit.models.model import Model
from audit.records.plan import Reading
from audit.sampling.data import Data
from audit.scoring.folding import folds_for
from audit.scoring.predictions import Predictions
from audit.tables.read import read_table
from audit.tables.table import Column, Labels, Numbers, Table, Wanted

_SPLITS = 5


def read_with_scores(source: object, wanted: Wanted, reading: Reading, estimators: Sequence[Estimator]) -> Table:
    scores = {each.column for each in estimators}
    inputs = {name for each in estimators for name in each.inputs}
    wanted = replace(
        wanted,
        names=(wanted.names - scores) | inputs,
        optional=wanted.optional - inputs - scores,
        ignored=wanted.ignored | scores,
    )
    table = read_table(source, wanted, reading)
    for each in estimators:
        table = with_scores(table, source, each)
    return table


def with_scores(table: Table, source: object, estimator: Estimator) -> Table:
    if lacking := [name for name in estimator.inputs if table.resolve(name) not in table.columns]:
        raise AuditError(f"{estimator.name} cannot predict without {prose.listing(lacking)}.")
    return with_column(table, estimator.column, estimator.predict(_inputs(estimator, source, table)))


def with_column(table: Table, name: str, values: Floats) -> Table:
    header = table.header if name in table.header else (*table.header, name)
    column = Numbers(np.where(np.isfinite(values), values, np.nan))
    return replace(table, header=header, columns={**table.columns, name: column})


def _inputs(estimator: Estimator, source: object, table: Table) -> Any:
    """A frame's own cells, so that the estimator meets the types and spellings that it was trained on."""
    if not isinstance(source, str | os.PathLike):
        frame: Any = source if isinstance(source, pd.DataFrame) else pa.table(source).to_pandas()
        if set(estimator.inputs) <= set(frame.columns):
            frame = frame[list(estimator.inputs)]
            return frame if table.source_rows is None else frame.iloc[table.source_rows]
    return pd.DataFrame({name: _cells(table.columns[table.resolve(name)]) for name in estimator.inputs})


def _cells(column: Column) -> Any:
    if isinstance(column, Labels):
        levels = [{"True": True, "False": False}.get(level, level) for level in column.levels]
        return np.array([*levels, np.nan], dtype=object)[column.codes].tolist()
    return pd.to_datetime(column.values, unit="D") if column.is_date else column.values


def held_out_scores(estimator: Estimator, model: Model, source: object, data: Data) -> Floats | None:
    """For each row of the table, the prediction of a clone that did not see it. None if it cannot be cloned."""
    sample = data.sample(model.usable.mask)
    folds = folds_for([model], sample)
    rows = np.flatnonzero(sample.mask)
    frame = _inputs(estimator, source, data.table)
    splits = folds.coarse_splits(range(folds.count), _SPLITS)
    scored = [fold for _, group in splits for fold in group]
    # Over time the first folds only train, so the later ones predict them.
    if first := [fold for fold in range(folds.count) if fold not in scored]:
        splits.append((scored, first))
    scores = model.design.parts[0].values.copy()
    for training, group in splits:
        seen, unseen = (
            rows[sample.shuffled[np.isin(folds.of_row[sample.shuffled], each)]] for each in (training, group)
        )
        if (clone := estimator.refitted(frame.iloc[seen], model.y[seen], sample.seed)) is None:
            return None
        try:
            scores[unseen] = clone.predict(frame.iloc[unseen])
        except AuditError:  # such as for a level that its folds lack
            return None
    return None if model.family.impossible_mean(scores[rows]).any() else scores


def is_flattered(own: Floats, held_out: Floats, model: Model, data: Data) -> bool:
    """Whether its own predictions beat a clone's, as they do on the rows that it was trained on."""
    sample = data.sample(model.usable.mask)
    given, cloned = (
        Predictions.by(model, sample, model.family.inside_its_range(sample.take(each))) for each in (own, held_out)
    )
    return given.mean_loss < cloned.mean_loss
