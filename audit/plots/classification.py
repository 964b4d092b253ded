"""Pictures of predicted probabilities."""

import numpy as np

from audit.common import prose
from audit.numerics.order_statistics import equal_bins
from audit.plots import marks
from audit.records.figures import Figure, Panel
from audit.scoring.predictions import Predictions

_MOST_ROWS = 100_000


def classification_figures(errors: Predictions) -> list[Figure]:
    return [_roc(errors), _calibration(errors)] if np.isfinite(errors.auc) else []


def _roc(errors: Predictions) -> Figure:
    false_alarms, hits = errors.roc
    shown = np.unique(np.searchsorted(false_alarms + hits, np.linspace(0, 2, 200)).clip(max=len(hits) - 1))
    layers = [marks.line([0, 1], [0, 1], "reference"), marks.line(false_alarms[shown], hits[shown])]
    return Figure(
        name="roc",
        title="ROC curve, held out",
        look_for="The further above the diagonal, the better events are ranked.",
        shows=f"The area under it is {errors.auc:.3f}.",
        panels=[Panel(x_label="False positive rate", y_label="True positive rate", layers=layers)],
    )


def _calibration(errors: Predictions) -> Figure:
    drawn = errors.at_most(_MOST_ROWS)
    y = drawn.y
    predicted = drawn.predicted
    weights = drawn.weights
    bins = equal_bins(predicted, int(np.clip(len(y) // 30, 3, 10)))
    total = np.bincount(bins, weights)
    expected, observed = (np.bincount(bins, weights * values) / total for values in (predicted, y))
    reach = 2 * np.sqrt(np.bincount(bins, weights**2 * predicted * (1 - predicted))) / total
    layers = [
        marks.band(expected, (expected - reach).clip(0), (expected + reach).clip(max=1), "2 SE"),
        marks.line(expected[[0, -1]], expected[[0, -1]], "reference"),
        marks.points(expected, observed),
    ]
    return Figure(
        name="calibration",
        title="Calibration, held out",
        look_for="Observed event rates should follow the diagonal.",
        shows=f"The widest gap is {prose.number(100 * float(np.abs(observed - expected).max()), 2)} percentage points.",
        panels=[Panel(x_label="Mean predicted probability", y_label="Observed rate", layers=layers)],
    )
