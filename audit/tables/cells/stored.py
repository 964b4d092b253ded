"""A column as its source stores it, before it is given a type."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import SupportsInt

import numpy as np
import pyarrow as pa

from audit.common.arrays import Floats, Ints, Mask
from audit.tables.cells import arrow, numbers
from audit.tables.cells.spelling import clean
from audit.tables.table import Numbers

EXACT_INTEGERS = 2**53


@dataclass(frozen=True, eq=False)
class Words:
    """The distinct cells of a column. Each is interpreted once, however often it occurs."""

    array: pa.Array
    stored: Floats | None = None  # the value of those that the source keeps as numbers, else NaN

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, code: SupportsInt) -> str:
        return clean(self.array[int(code)].as_py())

    def pick(self, codes: Ints) -> list[str]:
        return [self[code] for code in codes]

    @cached_property
    def cleaned(self) -> list[str]:
        return [clean(word) for word in self.array.to_pylist()]

    @cached_property
    def sample(self) -> list[str]:
        return [self[code] for code in range(0, len(self), 1 + len(self) // 500)]

    @cached_property
    def as_numbers(self) -> numbers.ParsedNumbers:
        return numbers.parse(self.array, self.stored, self.sample)


@dataclass(frozen=True, eq=False)
class Texts:
    codes: Ints  # positions in `words`, -1 for a null
    words: Words
    categorical: bool = False  # the source declares the cells to be labels
    ordered: bool = False  # and `words` to be in their order
    has_stored_order: bool = False  # it lists `words` in an order of its own, which holds unless they are declared text
    coded: Floats | None = None  # the number that each word is a value label of

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.words) + 1)[1:]

    def rows_with(self, chosen: Mask) -> Mask:
        rows: Mask = np.append(chosen, False)[self.codes]
        return rows

    def spread(self, values: Floats) -> Floats:
        """From a value per word to a value per row."""
        by_row: Floats = np.append(values, np.nan)[self.codes]
        return by_row


# These Numbers may still hold infinities.
Cells = Numbers | Texts


def length(cells: Cells) -> int:
    return len(cells.stored if isinstance(cells, Numbers) else cells.codes)


def keep_rows(cells: Cells, kept: Mask) -> Cells:
    if isinstance(cells, Numbers):
        return cells.take(kept)
    return replace(cells, codes=cells.codes[kept])


def blank_at(cells: Cells, rows: Ints) -> Mask:
    if isinstance(cells, Numbers):
        return np.isnan(cells.at(rows))
    codes, positions = np.unique(cells.codes[rows], return_inverse=True)
    return np.array([code < 0 or not cells.words[code] for code in codes], np.bool_)[positions]


def from_dictionary(column: pa.ChunkedArray) -> Texts:
    """`column` is text, dictionary-encoded with 32-bit indices."""
    whole = column.unify_dictionaries().combine_chunks()
    return Texts(arrow.codes(whole.indices), Words(whole.dictionary))


def from_value_labels(values: Floats, labels: Mapping[float, str]) -> Cells:
    """If only some values have a label, the column may be a measurement with a code among it."""
    distinct = np.unique(values[~np.isnan(values)])
    named = [clean(labels.get(value, "")) for value in distinct.tolist()]
    if not any(named):
        return Numbers(values)
    times = Counter(named)
    spelled = [
        spell(value) if not name else name if times[name] == 1 else f"{name} ({spell(value)})"
        for value, name in zip(distinct.tolist(), named, strict=True)
    ]
    words = Words(arrow.strings(spelled), np.where(np.array(named) == "", distinct, np.nan))
    codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values)).astype(np.int32)
    return Texts(codes, words, categorical=all(named), has_stored_order=True, coded=distinct)


def spell(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value)


def from_objects(values: Iterable[object]) -> Cells:
    """A column whose cells each have their own type, as in a workbook."""
    seen: dict[tuple[type, object], int] = {}
    codes = np.array([seen.setdefault((type(value), value), len(seen)) for value in values], np.int32)
    stored = np.array([_stored_number(value) for _, value in seen], np.float64)
    others = (value for (_, value), number in zip(seen, stored, strict=True) if number != number)
    if not any(map(spell, others)):
        return Numbers(stored[codes])
    return Texts(codes, Words(arrow.strings([spell(value) for _, value in seen]), stored))


def _stored_number(value: object) -> float:
    if isinstance(value, bool) or (isinstance(value, int | np.integer) and abs(int(value)) > EXACT_INTEGERS):
        return np.nan
    if isinstance(value, time):  # a spreadsheet gives a duration of under a day so
        value = datetime.combine(date.min, value, None) - datetime.min
    if isinstance(value, timedelta):
        return value / timedelta(days=1)
    return float(value) if isinstance(value, float | Real | Decimal) else np.nan
