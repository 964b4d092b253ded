"""Counts of the values that sign-off never saw: new labels, and numbers far outside their range."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.drift.comparison import NewAndOld
from audit.formula.columns import recoding
from audit.formula.parser import parse_expression
from audit.formula.syntax import Name, Node
from audit.monitoring.arrival import Arrival

FAR_WIDTHS = 3


@dataclass(frozen=True)
class NewLabels:
    by_label: Counter[tuple[str, str]]  # the rows of each variable's new labels
    rows: int  # with any
    has_factors: bool


def _factors(arrival: Arrival, compared: NewAndOld) -> Iterator[tuple[str, Node, tuple[str, ...]]]:
    """Each with its known levels: the model's factors, labels that it only compares, and a two-valued response."""
    encoding = compared.encoding
    factors = [variable for variable in encoding.variables if variable.kind == "factor"]
    for variable in factors if arrival.predictable else []:
        yield variable.name, parse_expression(variable.expression), variable.levels
    for column in compared.inputs:
        coded = any(v.columns == (column.name,) and v.levels != ("False", "True") for v in factors)
        if column.type == "text" and column.levels and not (coded and arrival.predictable):
            yield column.name, Name(column.name), tuple(level.label for level in column.levels)
    if encoding.classes and arrival.has_response and not arrival.faults:
        yield encoding.response, parse_expression(encoding.response_expression), encoding.classes


def new_labels(arrival: Arrival, compared: NewAndOld) -> NewLabels:
    factors = list(_factors(arrival, compared))
    found = Counter[tuple[str, str]]()
    novel = np.zeros(compared.n, dtype=bool)
    for name, node, known in factors:
        labels = arrival.data.frame.labels(node)
        if (new := np.append(recoding(labels, known)[:-1] < 0, False)).any():
            codes = labels.codes[compared.index]
            novel |= new[codes]
            rows = np.bincount(codes[new[codes]])
            found.update({(name, labels.levels[code]): int(rows[code]) for code in np.flatnonzero(rows)})
    return NewLabels(found, int(novel.sum()), bool(factors))


def far_values(compared: NewAndOld) -> Counter[str]:
    """For each numeric input, the rows that lie beyond its signed range by several times its width."""
    found = Counter[str]()
    for before in compared.inputs:
        now = compared.summaries[before.name]
        if before.minimum is None or before.maximum is None or now.minimum is None or now.maximum is None:
            continue
        reach = FAR_WIDTHS * (before.maximum - before.minimum)
        low = before.minimum - reach
        high = before.maximum + reach
        if now.minimum < low or now.maximum > high:
            values = compared.data.frame.numbers(Name(before.name))[compared.index]
            found[before.name] = int(np.count_nonzero((values < low) | (values > high)))
    return found
