"""Giving a column its type, by its content or as the user declares it."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from audit.tables.cells import arrow
from audit.tables.cells.spelling import clean, is_marker
from audit.tables.cells.stored import Cells, Texts, Words
from audit.tables.table import ColumnError, Labels, Numbers
from audit.tables.typing.context import Context
from audit.tables.typing.labels import numbered_labels, text_labels
from audit.tables.typing.quantities import as_quantity

_SERIAL_OF_1970 = 25_569
_DATE_NAME = re.compile(r"(?i)date|^day$|^month$")
_UNADORNED = re.compile(r"[-+]?[\d.,]+([eE][-+]\d+)?")


def prepared(cells: Cells, context: Context) -> Cells:
    """Without the cells that the user declares missing, and as text where a declared type needs that."""
    if isinstance(cells, Numbers):
        if context.declared != "date" or cells.is_date:
            return cells
        if _are_serials(cells):
            context.note("dates", "The numbers in {} are read as a spreadsheet's dates, in its usual 1900 system.")
            return Numbers(cells.values - _SERIAL_OF_1970, is_date=True)
        labels = as_labels(cells, replace(context, declared=None))
        return Texts(labels.codes, Words(arrow.strings(labels.levels)))
    if not context.reading.missing:
        return cells
    declared = set(map(clean, context.reading.missing))
    missing = cells.rows_with(np.array([word in declared for word in cells.words.cleaned], np.bool_))
    return replace(cells, codes=np.where(missing, -1, cells.codes))


def as_numbers(cells: Cells, context: Context) -> Numbers | None:
    """None if the column is one of labels."""
    if context.declared == "text" or (isinstance(cells, Texts) and cells.categorical and not context.declared):
        return None
    column = as_quantity(cells, context)
    if column and context.declared == "number":
        return Numbers(column.values)
    if column and _DATE_NAME.search(context.name) and _are_serials(column):
        context.note(
            "dates", "The cells of {} are read as numbers; if they are a spreadsheet's dates, say so with --types."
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
