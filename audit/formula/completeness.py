"""Which rows a formula can use, and why not the others."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from audit.common import limits, prose
from audit.common.arrays import Floats, Ints, Mask
from audit.common.errors import AuditError
from audit.formula.frame import Frame
from audit.formula.functions import function_of, unlagged_columns
from audit.formula.syntax import Name, Node, column_names
from audit.tables.table import Labels, Table

_WORDS = {
    "scope": "outside the plan's scope",
    "zero weight": "with zero weight",
    "no trials": "with no trials",
    "singleton": "alone in their level of {} (singletons)",
    "missing": "missing {}",
    "no earlier value": "without an earlier value for lag() or diff()",
    "undefined": "with an undefined {}",
    "new level": "with a new level of {}",
    "impossible": "with an impossible {}",
}


@dataclass(frozen=True)
class Reason:
    """Why rows are left out."""

    kind: Literal[
        "scope",
        "zero weight",
        "no trials",
        "singleton",
        "missing",
        "no earlier value",
        "undefined",
        "new level",
        "impossible",
    ]
    of: str = ""  # the column or expression at fault

    def __str__(self) -> str:
        return _WORDS[self.kind].format(self.of)


@dataclass
class Usable:
    """A shrinking set of rows. Each lost row is counted under the first reason that removed it."""

    mask: Mask
    dropped: dict[Reason, int] = field(default_factory=dict)
    incomplete: Mask | np.bool_ = np.False_  # the rows lost to missing cells

    def drop(self, rows: Mask | None, reason: Reason) -> None:
        if rows is not None and (lost := int(np.count_nonzero(rows & self.mask))):
            self.dropped[reason] = self.dropped.get(reason, 0) + lost
            self.mask = self.mask & ~rows

    def drop_missing(self, rows: Mask | None, column: str) -> None:
        if rows is not None:
            self.incomplete = self.incomplete | (rows & self.mask)
            self.drop(rows, Reason("missing", column))

    def lost_to(self, *kinds: str) -> dict[Reason, int]:
        return {reason: rows for reason, rows in self.dropped.items() if reason.kind in kinds}

    @property
    def in_words(self) -> dict[str, int]:
        return {str(reason): rows for reason, rows in Counter(self.dropped).most_common()}

    def copy(self) -> Usable:
        return Usable(self.mask, dict(self.dropped), self.incomplete)


def drop_incomplete(usable: Usable, frame: Frame, nodes: Iterable[Node]) -> None:
    for node in nodes:
        if isinstance(node, Name):
            usable.drop_missing(frame.missing(node.name), node.name)
            continue
        if (undefined := frame.undefined(node)) is None:
            continue
        lacking = frame.lacks_input(node) & undefined
        for name in unlagged_columns(node):
            if (missing := frame.missing(name)) is not None:
                usable.drop_missing(missing & lacking, name)
        if frame.strict and (blank := [name for name in column_names(node) if frame.missing(name) is not None]):
            usable.drop_missing(lacking & ~frame.precedes_the_data(node), blank[0])
        usable.drop(lacking, Reason("no earlier value"))


def drop_singletons(usable: Usable, factors: Mapping[str, Ints]) -> None:
    """A row that is alone in an absorbed level fits itself. Dropping it may leave another alone."""
    before = None
    while factors and before is not usable.mask:
        before = usable.mask
        for name, codes in factors.items():
            alone = np.bincount(codes[usable.mask], minlength=int(codes.max()) + 2) == 1
            usable.drop(alone[codes] if alone.any() else None, Reason("singleton", name))


def refuse_undefined(rows: Mask, frame: Frame, node: Node, name: str) -> None:
    """Dropping the rows that log(x) cannot take would change the population unasked."""
    if (mask := frame.undefined(node)) is None or not len(undefined := np.flatnonzero(mask & rows)):
        return
    first = int(undefined[0])
    columns = [column for column in dict.fromkeys(unlagged_columns(node)) if column in frame.table.columns]
    cells = [f"{column} is {_cell(frame, column, first)}" for column in columns]
    if function_of(node) == "cut":
        fault = "is outside its breaks"
        fix = "Widen them, or add include.lowest=TRUE"
    else:
        fault = f"is undefined or beyond {limits.MAGNITUDE:g}"
        fix = "Transform it otherwise, as log1p() does zeros"
    raise AuditError(
        f"{name} {fault} in {prose.count(len(undefined), 'row')}, first at {frame.table.locate(first)}"
        f"{f', where {prose.listing(cells)}' if cells else ''}. {fix}, or restrict the rows with `where`."
    )


def _cell(frame: Frame, name: str, row: int) -> str:
    column = frame.table.columns[name]
    return f"'{column.levels[column.codes[row]]}'" if isinstance(column, Labels) else column.text(column.values[row])


def refuse_rows(rows: Mask, table: Table, name: str, values: Floats, rule: str) -> None:
    if rows.any():
        first = int(rows.argmax())
        raise AuditError(
            f"{rule}, but {name} breaks that in {prose.count(int(rows.sum()), 'row')}, first with "
            f"{prose.exact(values[first])} at {table.locate(first)}. Correct them, or leave them out with `where`."
        )
