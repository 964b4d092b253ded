"""A fit along its time column."""

from typing import Literal

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats
from audit.fitting.fit import Fit
from audit.plots import marks
from audit.records.figures import Figure, Layer, Panel
from audit.sampling.folds import stretches
from audit.scoring.predictions import Predictions

_MOST_POINTS = 250


def residuals_over_time(fit: Fit, mark: float | None = None) -> Figure:
    time = fit.sample.frame.time
    assert time is not None
    when = fit.sample.take(time.values)[fit.subsample.positions]
    scores = fit.residuals.normal_scores(fit.subsample.positions)
    layers = [
        *marks.smoothed_cloud(when, scores),
        marks.level(),
        *([] if mark is None else [marks.upright(mark, "Break")]),
    ]
    drift = np.abs(marks.smooth(when, scores)[1]).max(initial=0)
    return Figure(
        name="residuals-over-time",
        title="Residuals over time",
        look_for="Independent residuals show no runs, waves or steps.",
        shows=f"The smoother strays up to {drift:.2f} SD from zero.",
        panels=[Panel(x_label="Time", y_label="Residual", x_scale="date" if time.is_date else "linear", layers=layers)],
    )


def actual_and_fitted(
    own: Predictions, tested: Predictions | None, dynamic: Predictions | None, response: str
) -> Figure:
    """Each point is the mean of a period or, in a long series, of a stretch of them."""
    panels = _along_time(own, None, response, "The audited rows")
    if tested and tested.sample.frame.time is not None:
        panels += _along_time(tested, dynamic, response, "The test file")
    largest = max(abs(each or 0) for each in panels[-1].layers[-1].y)
    return Figure(
        name="over-time",
        title="Actual and predicted over time",
        look_for="Predictions should follow the outcomes, and the residuals should show no runs or steps.",
        shows=f"In {panels[-2].title.lower()}, the largest gap is {prose.number(largest)}.",
        panels=panels,
    )


def _along_time(predictions: Predictions, dynamic: Predictions | None, response: str, title: str) -> list[Panel]:
    time = predictions.sample.frame.time
    assert time is not None
    when, actual, predicted = _by_period(predictions)
    series = [_path(when, predicted, actual, "Predicted"), marks.rows(when, actual, label="Actual")]
    if dynamic:
        later, _, own = _by_period(dynamic)
        series.append(_path(later, own, actual, "On its own forecasts"))
    scale: Literal["date", "linear"] = "date" if time.is_date else "linear"
    residuals = [marks.level(), marks.rows(when, actual - predicted)]
    return [
        Panel(title=title, x_label="Time", y_label=response, x_scale=scale, layers=series),
        Panel(title=title, x_label="Time", y_label="Residual", x_scale=scale, layers=residuals),
    ]


def _path(when: Floats, values: Floats, among: Floats, label: str) -> Layer:
    """A period may be one row, so this is kept no finer than rows are."""
    line = marks.line(marks.snapped(when), marks.snapped(values, among), label=label)
    return line.model_copy(update={"of_rows": True})


def _by_period(predictions: Predictions) -> tuple[Floats, Floats, Floats]:
    """The mean time, outcome and prediction."""
    sample = predictions.sample
    assert sample.periods is not None and sample.frame.time is not None
    bins = stretches(sample.periods, _MOST_POINTS)[predictions.positions]
    weights = np.bincount(bins, predictions.weights)
    series = (sample.frame.time.values[predictions.table_rows], predictions.y, predictions.predicted)
    when, actual, predicted = (
        np.bincount(bins, predictions.weights * each)[weights > 0] / weights[weights > 0] for each in series
    )
    return when, actual, predicted
