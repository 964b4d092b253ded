"""What monitoring must know of the audited rows, beyond their column summaries."""

from audit.records.base import Number, Record


class Likeness(Record):
    """How alike one quantity is on rows that belong together, as intraclass correlations."""

    cluster: float = 0.0
    period: float = 0.0  # rows with the same time
    stretch: float = 0.0  # rows within one Reference.stretch of time
    inflation: float = 1.0  # the design effect that follows for the audited rows


class Predictions(Record):
    mean: Number
    cuts: list[float]  # as in ColumnSummary
    counts: list[int]
    likeness: Likeness


class Reference(Record):
    """Of the proposed specification. A column whose rows are independent is not listed."""

    stretch: Number = None  # in the time column's units
    values: dict[str, Likeness] = {}
    blanks: dict[str, Likeness] = {}
    predictions: Predictions | None = None
