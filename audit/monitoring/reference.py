"""What an audit keeps so that it can be signed, and monitored, without its data."""

import numpy as np

from audit.arrays import Floats, Mask
from audit.fitting.model import Model
from audit.fitting.prediction import Prediction
from audit.formula.syntax import Name
from audit.monitoring import dependence
from audit.monitoring.dependence import Groupings
from audit.monitoring.encoded import at_most, predictor_columns
from audit.records.reference import ByGrouping, Predictions, Reference
from audit.records.report import Audit, ColumnSummary
from audit.records.specification import Specification
from audit.study import Data, Study

_SAMPLED_ROWS = 50_000
_STRETCHES = 20


def reference_of(study: Study, report: Audit) -> Reference:
    data, index = study.data, [spec.name for spec in report.specifications].index(report.proposed)
    model, time = study.models[index], data.frame.time
    stretch = None if time is None else 1.000001 * float(np.ptp(time.values[data.usable.mask])) / _STRETCHES
    rows = at_most(data.usable.mask, _SAMPLED_ROWS, data.seed)
    groups = dependence.groupings(data.sample(rows), stretch)
    columns = [column for column in report.data.columns if groups and column.name in predictor_columns(model.encoding)]
    blanks = {column.name: data.frame.missing(column.name) for column in columns}
    predictions, residuals = _predicted(model, report.specifications[index], data, rows, stretch)
    return Reference(
        stretch=stretch,
        companions=dependence.companions(dependence.groupings(data.sample(data.usable.mask), stretch)),
        values={column.name: _likeness(column, data, rows, groups) for column in columns},
        blanks={
            name: dependence.likeness_of_numbers(blank[rows].astype(float), groups)
            for name, blank in blanks.items()
            if blank is not None
        },
        residuals=residuals,
        predictions=predictions,
    )


def _likeness(column: ColumnSummary, data: Data, rows: Mask, groups: Groupings) -> ByGrouping:
    if column.levels or column.type == "text":
        return dependence.likeness_of_labels(data.frame.labels(Name(column.name)).codes[rows], groups)
    return _likeness_of_deciles(data.frame.numbers(Name(column.name))[rows], column.cuts, groups)


def _likeness_of_deciles(values: Floats, cuts: list[float], groups: Groupings) -> ByGrouping:
    return dependence.likeness_of_numbers(np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values)), groups)


def _predicted(
    model: Model, fitted: Specification, data: Data, rows: Mask, stretch: float | None
) -> tuple[Predictions | None, ByGrouping]:
    """The spread of the predictions, and the likeness of the residuals."""
    estimates = [each.penalised_estimate if each.estimate is None else each.estimate for each in fitted.coefficients]
    sample = data.sample(rows & model.usable.mask)
    if not sample.n or not any(estimates):
        return None, dependence.INDEPENDENT
    beta = np.array([estimate or 0.0 for estimate in estimates])
    predicted = model.family.link.mean(Prediction(model.encoding, model.family, beta, model.design, sample).eta)
    groups = dependence.groupings(sample, stretch)
    # Equal predictions differ in their last bits, so each cut stands clear of the value that it follows.
    deciles = np.quantile(predicted, np.arange(1, 10) / 10, method="inverted_cdf")
    gap = 1e-9 * (np.abs(deciles).max() or 1)
    cuts = deciles[np.diff(deciles, append=np.inf) > gap] + gap
    counts = np.bincount(np.searchsorted(cuts, predicted), minlength=len(cuts) + 1)
    likeness = _likeness_of_deciles(predicted, cuts.tolist(), groups)
    predictions = Predictions(mean=predicted.mean(), cuts=cuts.tolist(), counts=counts.tolist(), likeness=likeness)
    return predictions, dependence.likeness_of_numbers(sample.take(model.y) - predicted, groups)
