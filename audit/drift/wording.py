"""A shift of a column, in words."""

from collections.abc import Callable, Sequence

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats
from audit.drift.shifts import rescaled
from audit.records.report import ColumnSummary


def range_labels(edges: Sequence[float]) -> Callable[[int, int], str]:
    def label(first: int, last: int) -> str:
        low = [f"over {prose.number(edges[first - 1])}"] if first else []
        return (
            " ".join(low + ([f"{'to' if low else 'up to'} {prose.number(edges[last])}"] if last < len(edges) else []))
            or "all"
        )

    return label


def units_question(name: str, factor: float) -> str:
    return f"{name} is {prose.number(factor, 2 if factor < 1 else 3)} times its baseline: a change of units?"


def number_words(before: ColumnSummary, now: ColumnSummary, when: str) -> str:
    name = before.name
    if now.minimum is not None and now.minimum == now.maximum:
        return f"{name} is {prose.exact(now.minimum)} in every row: a stuck or default value?"
    if factor := rescaled(before, now):
        return units_question(name, factor)
    return (
        f"{name} has a mean of {prose.number(now.mean)} and an SD of {prose.number(now.sd)}, against "
        f"{prose.number(before.mean)} and {prose.number(before.sd)} {when}."
    )


def level_words(column: ColumnSummary, before: Floats, now: Floats, when: str) -> str:
    old = before / before.sum()
    new = now / max(now.sum(), 1)
    most = int(np.abs(new - old).argmax())
    return (
        f"{column.name} is '{column.levels[most].label}' in {prose.percent(new[most])} of rows, against "
        f"{prose.percent(old[most])} {when}."
    )
