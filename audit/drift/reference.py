"""What later rows are held against, beyond the column summaries. A baseline keeps it in place of the data."""

from collections.abc import Sequence

import numpy as np

from audit.common.arrays import Floats, Mask
from audit.common.coarsening import coarse_quantiles
from audit.drift import dependence
from audit.drift.dependence import Groupings
from audit.formula.completeness import Usable
from audit.formula.syntax import Name
from audit.models.model import Model
from audit.records.reference import ByGrouping, PredictionDeciles, Reference
from audit.records.report import ColumnSummary
from audit.sampling.data import Data
from audit.scoring.new_rows import Scored

_SAMPLED_ROWS = 50_000
_STRETCHES = 20


def reference_of(model: Model, beta: Floats, data: Data, summaries: Sequence[ColumnSummary]) -> Reference:
    time = data.frame.time
    stretch = None if time is None else 1.000001 * float(np.ptp(time.values[data.usable.mask])) / _STRETCHES
    rows = data.sample(data.usable.mask).at_most(_SAMPLED_ROWS).mask
    groups = dependence.groupings(data.sample(rows), stretch)
    columns = [column for column in summaries if groups and column.name in model.encoding.predictor_columns]
    blanks = {column.name: data.frame.missing(column.name) for column in columns}
    predictions, residuals = _predicted(model, beta, data, rows, stretch)
    return Reference(
        stretch=stretch,
        companions=dependence.companions(dependence.groupings(data.sample(data.usable.mask), stretch)),
        values={column.name: _intraclass(column, data, rows, groups) for column in columns},
        blanks={
            name: dependence.intraclass_of_numbers(blank[rows].astype(float), groups)
            for name, blank in blanks.items()
            if blank is not None
        },
        residuals=residuals,
        predictions=predictions,
    )


def _intraclass(column: ColumnSummary, data: Data, rows: Mask, groups: Groupings) -> ByGrouping:
    if column.levels or column.type == "text":
        return dependence.intraclass_of_labels(data.frame.labels(Name(column.name)).codes[rows], groups)
    return _intraclass_of_deciles(data.frame.numbers(Name(column.name))[rows], column.cuts, groups)


def _intraclass_of_deciles(values: Floats, cuts: list[float], groups: Groupings) -> ByGrouping:
    return dependence.intraclass_of_numbers(np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values)), groups)


def _predicted(
    model: Model, beta: Floats, data: Data, rows: Mask, stretch: float | None
) -> tuple[PredictionDeciles | None, ByGrouping]:
    """The spread of the predictions, and the residuals' intraclass correlation."""
    scope = Usable(rows & model.usable.mask)
    if not scope.mask.any() or not beta.any() or model.encoding.absorbed:
        return None, dependence.INDEPENDENT
    scored = Scored.of(model, beta, data, scope)
    sample = scored.sample
    predicted = scored.predicted
    groups = dependence.groupings(sample, stretch)
    # Equal predictions differ in their last bits, so each cut stands clear of the value that it follows.
    deciles = np.quantile(predicted, np.arange(1, 10) / 10, method="inverted_cdf")
    gap = 1e-9 * (np.abs(deciles).max() or 1)
    distinct = deciles[np.diff(deciles, append=np.inf) > gap] + gap
    cuts = np.array(coarse_quantiles(distinct.tolist(), float(predicted.min()), float(predicted.max()) + 2 * gap))
    counts = np.bincount(np.searchsorted(cuts, predicted), minlength=len(cuts) + 1)
    likeness = _intraclass_of_deciles(predicted, cuts.tolist(), groups)
    predictions = PredictionDeciles(
        mean=predicted.mean(), cuts=cuts.tolist(), counts=counts.tolist(), likeness=likeness
    )
    return predictions, dependence.intraclass_of_numbers(sample.take(model.y) - predicted, groups)
