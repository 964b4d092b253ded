"""Columns that were made from the outcome of these very rows, as a weight of evidence or a target mean is."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Ints
from audit.fitting.fit import Fit
from audit.numerics.whole_numbers import has_fractions
from audit.tables.table import Numbers

_FEWEST_VALUES = 4
_MOST_VALUES = 2_000
_ROWS_A_VALUE = 3
_MOST_LEFT = 0.25  # of the means' noise, and of their variation
# Of so good a fit, where a column that never saw the outcomes must leave their noise.
ENCODED_P = 1e-5


@dataclass(frozen=True)
class OutcomeEncoding:
    column: str
    values: int


def outcome_encodings(fit: Fit) -> list[OutcomeEncoding]:
    """The mean outcome at each of a column's values lies on a line in it, far closer than chance allows."""
    table = fit.sample.frame.table
    encoding = fit.model.encoding
    names = {name for each in encoding.variables if not each.levels for name in each.columns} - set(
        encoding.response_columns
    )
    sampled = np.asarray(fit.sample.in_table(fit.sample.shuffled[: _ROWS_A_VALUE * _MOST_VALUES]))
    found = []
    for name in sorted(names):
        column = table.columns.get(name)
        if not isinstance(column, Numbers) or len(np.unique(column.at(sampled))) > min(
            _MOST_VALUES, len(sampled) / _ROWS_A_VALUE
        ):
            continue
        x = fit.sample.take(column.values)
        values = np.unique(x)
        if _FEWEST_VALUES <= len(values) <= _MOST_VALUES and not np.isnan(values[-1]) and has_fractions(values):
            codes = np.searchsorted(values, x)
            if _too_good_p(values, codes, fit.y, binary=fit.family.binary) < ENCODED_P:
                found.append(OutcomeEncoding(name, len(values)))
    return found


def _too_good_p(values: Floats, codes: Ints, y: Floats, *, binary: bool) -> float:
    """The lower tail of the lack-of-fit test, on the scale of the mean or of the log odds."""
    sizes = np.bincount(codes)
    means = np.bincount(codes, y) / sizes
    within = float(y @ y - sizes @ means**2) / max(len(y) - len(values), 1)
    if not within > 1e-12 * float(y @ y) / len(y):
        return 1.0
    tails = [_lower_tail(values, means, sizes / within)]
    if binary and (mixed := (means > 0) & (means < 1)).sum() >= _FEWEST_VALUES:
        rates = means[mixed]
        tails.append(_lower_tail(values[mixed], special.logit(rates), sizes[mixed] * rates * (1 - rates)))
    return min(tails)


def _lower_tail(x: Floats, means: Floats, precisions: Floats) -> float:
    x, means = (each - np.average(each, weights=precisions) for each in (x, means))
    slope = (precisions * x) @ means / ((precisions * x) @ x)
    misfit = float(precisions @ np.square(means - slope * x))
    # Long tails also make small groups look too regular, but not by so much, and not along a line.
    close = misfit < _MOST_LEFT * min(len(x) - 2, float(precisions @ np.square(means)))
    return float(special.chdtr(len(x) - 2, misfit)) if close else 1.0
