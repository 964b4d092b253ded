"""What monitoring must know of the audited rows, beyond their column summaries."""

from audit.records.base import Number, Record


class ByGrouping(Record):
    """A number for each way in which rows may belong together."""

    cluster: float = 0.0
    period: float = 0.0  # rows with the same time
    stretch: float = 0.0  # rows within one Reference.stretch of time


class PredictionDeciles(Record):
    mean: Number
    cuts: list[float]  # as in ColumnSummary
    counts: list[int]
    likeness: ByGrouping


class Reference(Record):
    """Of the proposed specification. A likeness is an intraclass correlation, and 0 where it is not listed."""

    stretch: Number = None  # in the time column's units
    companions: ByGrouping = ByGrouping()  # how many other rows a row's group holds, on average
    values: dict[str, ByGrouping] = {}  # the likeness of each predictor's values
    blanks: dict[str, ByGrouping] = {}  # and of its being missing
    residuals: ByGrouping = ByGrouping()
    predictions: PredictionDeciles | None = None
