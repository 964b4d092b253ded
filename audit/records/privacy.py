"""Records with less in them of single rows."""

from typing import Any

from audit.common.coarsening import coarse, coarse_quantiles
from audit.records.base import Record
from audit.records.figures import Layer, Panel
from audit.records.findings import Finding
from audit.records.report import ColumnSummary, Comparison, Report
from audit.records.specification import Influence, TestScore

FEWEST_ROWS = 3  # a value that fewer rows share is one person's
_FEWEST_IN_A_CELL = 5


def with_coarse_ends(column: ColumnSummary, *, time: str | None, cuts_too: bool = False) -> ColumnSummary:
    """The range is widened to round numbers. The latest `time` stays exact, as later rows are told by it."""
    if column.minimum is None or column.median is None or column.maximum is None:
        return column
    low, high = column.minimum, column.maximum
    cuts = coarse_quantiles(column.cuts, low, high) if cuts_too else column.cuts
    inner = [cut for cut in cuts if low < cut < high] or [(low + high) / 2]
    # An end that is also a decile is shared by many rows.
    ends = {
        "minimum": low if low in cuts else coarse(low, (inner[0] - low) / 3, up=False),
        "maximum": high if high in cuts or column.name == time else coarse(high, (high - inner[-1]) / 3, up=True),
    }
    median = min(cuts or [ends["maximum"]], key=lambda cut: abs(cut - (column.median or 0)))
    return column.model_copy(update={**ends, "median": median, "cuts": cuts})


def without_rows[R: Report](report: R, time: str | None) -> R:
    """No row is named or plotted."""
    stripped: R = _stripped(report, time)
    return stripped


def _stripped(value: Any, time: str | None) -> Any:
    if isinstance(value, list):
        return [_stripped(each, time) for each in value]
    if not isinstance(value, Record) or isinstance(value, Layer):
        return value
    own = _own_part(value, time)
    return own.model_copy(update={key: _stripped(each, time) for key, each in own})


def _own_part(record: Record, time: str | None) -> Record:
    match record:
        case Finding():
            return record.model_copy(update={"rows": [], "row_details": "", "message": record.without_rows})
        case Panel():
            return record.model_copy(update={"layers": [_thinned(each) for each in record.layers if not each.of_rows]})
        case ColumnSummary():
            return with_coarse_ends(record, time=time)
        case Influence():
            return record.model_copy(update={"rows": []})
        case TestScore():
            return record.model_copy(update={"forecasts": []})
        case Comparison():
            return record.model_copy(update={"deciding_row": None})
    return record


def _thinned(layer: Layer) -> Layer:
    counts = [[count if count >= _FEWEST_IN_A_CELL else 0 for count in row] for row in layer.counts]
    return layer.model_copy(update={"counts": counts})
