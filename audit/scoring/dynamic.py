"""A forecast that runs on its own predictions, where the response's lags are among the predictors."""

import math
from dataclasses import dataclass, replace

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.formula.completeness import Usable
from audit.formula.functions import longest_lag
from audit.formula.parser import parse_expression
from audit.formula.response import steps_from
from audit.formula.scoring import predictor_expressions
from audit.formula.syntax import Name
from audit.scoring.new_rows import Scored
from audit.scoring.predictions import Predictions
from audit.scoring.units import restore
from audit.tables.table import Numbers

MOST_PERIODS = 400
_NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class DynamicForecast:
    predictions: Predictions  # those with an outcome
    steps: Ints  # for each of those: the periods since the forecast began, from 0
    impulse: Floats  # by step: how much of an error in the first period is left


def _feeds_back(scored: Scored) -> bool:
    encoding = scored.encoding
    name, *others = encoding.response_columns
    frame = scored.data.frame
    if frame.time is None or encoding.classes or others or not scored.sample.n:
        return False
    can_be_undone = steps_from(name, parse_expression(encoding.response_expression), frame) is not None
    return can_be_undone and any(name in variable.columns for variable in encoding.variables)


def _periods(scored: Scored) -> Ints:
    assert scored.data.frame.time is not None
    return np.unique(scored.data.frame.time.values, return_inverse=True, equal_nan=True)[1]


def dynamic_forecast(scored: Scored) -> DynamicForecast | None:
    """From the first period that can be predicted. Other predictors keep their actual values."""
    if not _feeds_back(scored) or not scored.predictions.n:
        return None
    periods = _periods(scored)
    first = int(periods[scored.predictable.mask].min())
    predicted, _, impulse = _with_impulse(scored, periods, first)
    own = scored.predictions
    due = np.isfinite(predicted) & (periods - first < len(impulse))
    predictions = own.instead(scored.sample.take(predicted)).where(due[own.table_rows])
    return DynamicForecast(predictions, periods[predictions.table_rows] - first, impulse)


def continued(scored: Scored) -> tuple[Scored, Floats] | None:
    """The rows after the last known outcome, with forecasts for their lags, and the growth of each one's variance."""
    if not _feeds_back(scored):
        return None
    data = scored.data
    name = scored.encoding.response_columns[0]
    periods = _periods(scored)
    known = ~data.table.columns[name].missing
    first = int(periods[known].max(initial=-1)) + 1
    if not (scored.predictable.mask & (periods == first)).any():
        return None
    _, values, impulse = _with_impulse(scored, periods, first)
    frame = data.frame.afresh(replace(data.table, columns={**data.table.columns, name: Numbers(values)}))
    response = parse_expression(scored.encoding.response_expression)
    # Errors in a differenced response also add up in its level, which is what is reported.
    growth = np.cumsum(np.square(np.cumsum(impulse) if longest_lag(response) else impulse))
    return replace(scored, data=replace(data, frame=frame)), growth[(periods - first).clip(0, len(growth) - 1)]


def _with_impulse(scored: Scored, periods: Ints, first: int) -> tuple[Floats, Floats, Floats]:
    """The forecasts, the response's column with them written in, and what is left of a nudge to the first."""
    predicted, values = _run(scored, periods, first, 0.0)
    nudge = _NUDGE * (float(np.abs(scored.predicted).mean()) or 1.0)
    moved = (_run(scored, periods, first, nudge)[0] - predicted) / nudge
    known = np.isfinite(moved)
    steps = periods[known] - first
    return predicted, values, np.bincount(steps, moved[known]) / np.bincount(steps).clip(1)


def _run(scored: Scored, periods: Ints, first: int, nudge: float) -> tuple[Floats, Floats]:
    data = scored.data
    name = scored.encoding.response_columns[0]
    response = parse_expression(scored.encoding.response_expression)
    memory = max(map(longest_lag, [response, *predictor_expressions(scored.encoding)]))
    values = data.frame.numbers(Name(name)).copy()
    table = replace(data.table, columns={**data.table.columns, name: Numbers(values)})
    predicted = np.full(table.rows, math.nan)
    order = np.argsort(periods, kind="stable")
    starts = np.searchsorted(periods[order], np.arange(periods.max() + 2))
    for period in range(first, min(first + MOST_PERIODS, len(starts) - 1)):
        rows = order[starts[max(period - memory, 0)] : starts[period + 1]]
        frame = data.frame.afresh(table.take(rows))
        due = Usable(scored.scope.mask[rows] & (periods[rows] == period))
        step = replace(scored, data=replace(data, frame=frame, weights=None), scope=due)
        places = np.flatnonzero(step.predictable.mask)
        forecast = step.predicted + (nudge if period == first else 0.0)
        predicted[rows[places]] = forecast
        values[rows[places]] = restore(forecast, places, steps_from(name, response, frame) or [])
    return predicted, values
