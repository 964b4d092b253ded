"""Giving a column its type, by its content or as the user declares it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np

from audit.tables.cells import arrow
from audit.tables.cells.spelling import clean, is_marker
from audit.tables.cells.stored import Cells, Texts, Words
from audit.tables.table import ColumnError, Labels, Numbers
from audit.tables.typing.context import Context
from audit.tables.typing.labels import numbered_labels, text_labels
from audit.tables.typing.quantities import PERIODS, as_quantity

_SERIAL_OF_1970 = 25_569
_DATE_NAME = re.compile(r"(?i)date|^day$|^month$")
_NEAR_NUMBER = re.compile(r"\W{0,2}\d[\d.,:/ ]*+[^\d-]{0,12}")
_MOST_NEAR_NUMBERS = 20  # fewer may well be bands
_UNADORNED = re.compile(r"[-+]?[\d.,]+([eE][-+]\d+)?")


def prepared(cells: Cells, context: Context) -> Cells:
    """Without the cells that the user declares missing, and in the form that a declared type needs."""
    if isinstance(cells, Texts):
        return _prepared_texts(cells, context)
    if cells.is_date:
        missing = np.isin(np.floor(cells.values), list(_missing_days(context)))
        return Numbers(np.where(missing, np.nan, cells.values), is_date=True) if missing.any() else cells
    if context.declared != "date":
        return cells
    if _are_serials(cells):
        context.note("dates", "The numbers in {} are read as a spreadsheet's dates, in its usual 1900 system.")
        return Numbers(cells.values - _SERIAL_OF_1970, is_date=True)
    labels = as_labels(cells, replace(context, declared=None))
    return Texts(labels.codes, Words(arrow.strings(labels.levels)))


def _missing_days(context: Context) -> Iterator[int]:
    for marker in context.missing:
        with suppress(ValueError):
            yield (date.fromisoformat(marker) - date(1970, 1, 1)).days


def _prepared_texts(texts: Texts, context: Context) -> Cells:
    if context.missing:
        declared = set(map(clean, context.missing))
        missing = np.array([word in declared for word in texts.words.cleaned], np.bool_)
        if texts.coded is not None:
            missing |= np.isin(texts.coded, context.missing_numbers)
        texts = replace(texts, codes=np.where(texts.rows_with(missing), -1, texts.codes))
    if texts.coded is not None and context.declared == "number":
        return Numbers(texts.spread(texts.coded))
    return replace(texts, ordered=True) if texts.has_stored_order and context.declared != "text" else texts


def as_numbers(cells: Cells, context: Context) -> Numbers | None:
    """None if the column is one of labels."""
    if context.declared == "text" or (isinstance(cells, Texts) and cells.categorical and not context.declared):
        return None
    column = as_quantity(cells, context)
    if column and context.declared == "number":
        return Numbers(column.values)
    if column and _DATE_NAME.search(context.name) and _are_serials(column):
        context.note(
            "dates",
            "The cells of {} are read as numbers; if they are a spreadsheet's dates, say so with --types.",
            debatable=True,
        )
    return column


def _are_serials(column: Numbers) -> bool:
    """Whether all values would be days between 1954 and 2064, as a spreadsheet counts them."""
    values = column.values[~column.missing]
    return not column.is_date and len(values) > 0 and bool(values.min() >= 20_000 and values.max() < 60_000)


def as_labels(cells: Cells, context: Context) -> Labels:
    """Numbers and dates get one spelling each; whatever else the column holds stands as written."""
    if isinstance(cells, Texts) and (cells.ordered or context.declared == "text"):
        return text_labels(cells, context)
    if isinstance(cells, Texts) and not context.declared:
        if labels := numbered_labels(cells, context):
            return labels
        attempt = replace(context, notes=[])
        with suppress(ColumnError):
            column = as_quantity(cells, attempt)
            if column and (column.is_date or _is_unadorned(cells)):
                context.notes.extend(attempt.notes)
                return column.as_labels()
        return text_labels(cells, context)
    column = as_quantity(cells, context)
    assert column is not None, "stored numbers and declared numbers or dates are read or refused"
    return column.as_labels()


def _is_unadorned(texts: Texts) -> bool:
    """As a label, 10 mg keeps its unit, and 12E3 is a code."""
    words = zip(texts.words.cleaned, texts.counts, strict=True)
    return all(not word or is_marker(word) or _UNADORNED.fullmatch(word) for word, count in words if count)


def check_read_as_labels(texts: Texts, labels: Labels, context: Context) -> None:
    """For a column that might have been meant as a quantity: 850K and 1.2M must not become levels unasked."""
    if context.declared or len(labels.levels) < 3:
        return
    if texts.coded is not None:
        wording = "The value labels of {} are read as categories. For their codes, give --types COLUMN=number."
        context.note("labels", wording, debatable=True)
    if texts.categorical or any(note.value == PERIODS for note in context.notes):
        return
    near = sum(map(bool, map(_NEAR_NUMBER.fullmatch, labels.levels)))
    if near <= 0.9 * len(labels.levels):
        return
    if near > _MOST_NEAR_NUMBERS:
        unread = np.array([bool(_NEAR_NUMBER.fullmatch(word)) for word in texts.words.cleaned])
        fault = "looks like a number or a date, but not in a spelling that can be read"
        raise context.refuse_word(texts, unread, fault, f"Write plain numbers, or {context.as_text}")
    context.note("labels", "The cells of {} look like numbers, but are read as labels.", debatable=True)
