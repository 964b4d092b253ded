"""The typed columns that every reader produces."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from audit.common import prose
from audit.common.arrays import Floats, Ints, Mask, Rows
from audit.common.errors import AuditError, did_you_mean
from audit.records.plan import DateOrder
from audit.tables.packing import unpacked


@dataclass(frozen=True, eq=False)
class Numbers:
    """Finite floats, NaN where missing. Dates are days since 1970."""

    stored: NDArray[Any]
    is_date: bool = False
    divisor: float | None = None  # if they are packed
    _in_use: WeakValueDictionary[None, Floats] = field(default_factory=WeakValueDictionary, init=False, repr=False)

    @property
    def values(self) -> Floats:
        """Packed ones are unpacked for as long as someone holds them."""
        if self.divisor is None:
            return self.stored
        if (values := self._in_use.get(None)) is None:
            values = self._in_use[None] = unpacked(self.stored, self.divisor)
        return values

    def at(self, rows: Rows | Mask) -> Floats:
        return self.stored[rows] if self.divisor is None else unpacked(self.stored[rows], self.divisor)

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    def take(self, rows: Rows | Mask) -> Numbers:
        return Numbers(self.stored[rows], self.is_date, self.divisor)

    def text(self, value: float) -> str:
        if self.is_date:
            return str(np.datetime64(round(value * 86_400), "s")).removesuffix("T00:00:00").replace("T", " ")
        return repr(float(value) + 0.0).removesuffix(".0")

    def as_labels(self) -> Labels:
        distinct = np.unique(self.values[~self.missing])
        codes = np.where(self.missing, -1, np.searchsorted(distinct, self.values)).astype(np.int32)
        return Labels(codes, tuple(map(self.text, distinct)))


@dataclass(frozen=True, eq=False)
class Labels:
    """Positions in `levels`, -1 where missing. Levels are in their stored order, or else sorted."""

    codes: Ints
    levels: tuple[str, ...]

    @property
    def missing(self) -> Mask:
        return self.codes < 0

    def take(self, rows: Rows) -> Labels:
        return Labels(self.codes[rows], self.levels)


Column = Numbers | Labels


@dataclass(frozen=True)
class Wanted:
    """The columns to read, spelled as the user spelled them."""

    names: frozenset[str] = frozenset()  # typed as their content suggests
    labels: frozenset[str] = frozenset()  # needed as labels, where 01234 is not 1234; may also be in `names`
    optional: frozenset[str] = frozenset()  # of those two, the ones whose absence is no error
    dates: frozenset[str] = frozenset()  # of those two, the ones in which a period such as 2010Q4 is a date
    everything: bool = False  # every other named column too, typed as its content suggests
    lenient: bool = False  # of those others, leave out the ones that would be refused, and say why
    ignored: frozenset[str] = frozenset()  # of those others, the ones not to parse at all
    discreet: bool = False  # a plan names the file, so one that has none of the columns is not quoted
    points_may_group: bool = False  # an earlier file had decimal commas, which a file of one column may not show
    unused: bool = False  # the rest too, as far as that is cheap, for `Table.unused`


class ColumnError(AuditError):
    """One column cannot be read; the others may be sound."""

    def __init__(self, message: str, column: str) -> None:
        super().__init__(message)
        self.column = column


Topic = Literal[
    "layout", "encoding", "decimal", "unit", "date order", "dates", "missing", "labels", "left out", "frequency"
]


@dataclass(frozen=True)
class Inferred:
    """Something that the reader decided without being told."""

    topic: Topic
    wording: str  # with {} for the columns, if it has any
    value: str = ""  # what it chose, as the option of that name would spell it
    columns: tuple[str, ...] = ()
    debatable: bool = False  # another reading is plausible and gives other numbers, so page 1 states this one

    def __str__(self) -> str:
        names = prose.listing(f"'{name}'" for name in self.columns)
        return self.wording.replace("{}", names, 1) if names else self.wording


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    sha256: str
    rows: int
    header: tuple[str, ...]  # every column of the source, read or not
    columns: Mapping[str, Column]  # by header name, in the source's order
    labels: Mapping[str, Labels]  # the columns of Wanted.labels, by header name
    locate: Callable[[int], str]  # a row's place in the source: "line 12", "row 12"
    dropped: Mapping[str, int] = field(default_factory=dict)  # rows that are no observations, by reason
    inferred: Sequence[Inferred] = ()
    unused: Mapping[str, Column] = field(default_factory=dict)  # only ever looked at, and never fitted
    source_rows: Ints | None = None  # each row's position in the source; None if no row was dropped
    stored_codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # of coded labels, by column

    def find(self, name: str) -> Column | None:
        """A column that was read, for whatever purpose."""
        found = matches(name, self.header)
        return (self.columns.get(found[0]) or self.labels.get(found[0]) or self.unused.get(found[0])) if found else None

    @property
    def date_order(self) -> DateOrder | None:
        """That which the reader inferred."""
        orders = {each.value for each in self.inferred if each.topic == "date order"}
        return next((order for order in get_args(DateOrder) if order in orders), None)

    def resolve(self, name: str) -> str:
        return resolve(name, self.header, self.name)

    def take(self, rows: Ints) -> Table:
        return replace(
            self,
            rows=len(rows),
            columns={name: column.take(rows) for name, column in self.columns.items()},
            labels={name: column.take(rows) for name, column in self.labels.items()},
            unused={name: column.take(rows) for name, column in self.unused.items()},
            locate=lambda row: self.locate(int(rows[row])),
            source_rows=rows if self.source_rows is None else self.source_rows[rows],
        )


def loose(name: str) -> str:
    """The form in which names are compared when they do not match as written."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def matches(name: str, header: Sequence[str]) -> list[str]:
    if exact := [column for column in header if column == name]:
        return exact
    undotted = re.sub(r"\.(?=[^\W\d])", " ", name)  # R reads "Social Media" as Social.Media
    for wanted in (loose(name), loose(undotted)):
        if found := [column for column in header if loose(column) == wanted]:
            return found
    return []


def resolve(name: str, header: Sequence[str], source: str) -> str:
    found = matches(name, header)
    if len(found) == 1:
        return found[0]
    if found:
        quoted = prose.listing(f"'{column}'" for column in found)
        raise AuditError(f"'{name}' matches {len(found)} columns of {source}: {quoted}. Rename all but one of them.")
    hint = did_you_mean(name, header) or f" Its columns are {prose.listing(filter(None, header), 12)}."
    raise AuditError(f"{source} has no column '{name}'.{hint}")
