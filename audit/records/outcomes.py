"""Predictions against what happened, on held-out rows, a test file or a night."""

from audit.records.base import Number, Record
from audit.records.figures import Figure


class Tally(Record):
    n: int
    exposure: Number  # the sum of the weights, times the exposure of a log offset
    actual: Number  # this and `expected` are weighted sums
    expected: Number


class Segment(Tally):
    column: str
    level: str
    auc: Number = None


class Grade(Tally):
    grade: str
    p_value: Number  # Jeffreys': small where the predicted rate is too low


class Outcomes(Tally):
    response: str  # whose units these are in
    auc: Number = None
    auc_se: Number = None  # DeLong's
    gini: Number = None  # from the ROC curve or, for counts and amounts, the Lorenz curve
    gini_se: Number = None  # allowing for clusters or time
    ks: Number = None
    brier: Number = None
    median_ratio: Number = None  # of prediction to outcome, where outcomes are positive
    within_10_percent: Number = None
    deciles: list[Tally] = []  # of equal exposure, by rising prediction
    levels: list[Segment] = []  # of the model's own factors
    segments: list[Segment] = []
    grades: list[Grade] = []  # by rising prediction
    herfindahl: Number = None  # of the grades' shares of the rows
    figures: list[Figure] = []


class OutcomesBySample(Record):
    development: Outcomes | None = None  # held out, where the model was fitted here
    test: Outcomes | None = None


class Forecast(Record):
    """For a row with no outcome. The interval is for the outcome of a linear model, and else for the mean."""

    row: str
    predicted: Number
    low: Number
    high: Number


class Bin(Record):
    label: str
    baseline_share: Number
    share: Number


class ColumnChange(Record):
    """One input, or the predictions, beside the baseline. Means are null for labels and dates."""

    name: str
    psi: Number  # less its mean under no change; null where drift is not judged
    p_value: Number  # before the allowance for many columns
    baseline_mean: Number
    mean: Number
    baseline_missing: Number  # shares of the rows
    missing: Number
    bins: list[Bin] = []  # those behind the PSI
