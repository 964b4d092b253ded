"""Deciding whether a column holds numbers or dates, and which of two readings is meant."""

import numpy as np

from audit.common import clock
from audit.common.arrays import Floats, Ints, Mask
from audit.tables.cells.source import IN_UTC
from audit.tables.cells.spelling import are_lists, is_marker, quoted
from audit.tables.cells.stored import Cells, Texts
from audit.tables.column_names import BIRTH_NAME
from audit.tables.table import Numbers
from audit.tables.typing import dates
from audit.tables.typing.context import Context

MANY_DISTINCT = 10
PERIODS = "periods"


def as_quantity(cells: Cells, context: Context) -> Numbers | None:
    """None for a column that is plainly text."""
    if isinstance(cells, Numbers):
        return _finite(cells, context)
    declared = context.declared
    parsed = cells.words.as_numbers
    if declared == "number" or (declared is None and _prevail(parsed.valid, cells)):
        return _finite(Numbers(_numbers(cells, context)), context)
    found = dates.parse(cells.words.array, cells.words.sample, declared=declared == "date")
    dated = ~np.isnan(np.fmax(*found.by_order.values()))
    if declared == "date" or _prevail(dated, cells):
        if not (declared or context.wants_dates) and found.period[dated].all():
            context.note(
                "labels",
                "The periods in {} are read as labels. For a trend, give --types COLUMN=date.",
                PERIODS,
                debatable=True,
            )
            return None
        return Numbers(_dates(cells, found, context), is_date=True)
    if all(not word or is_marker(word) for word in cells.words.sample) and not _strays(cells, parsed.valid).any():
        return Numbers(np.full(len(cells.codes), np.nan))
    return None


def _finite(column: Numbers, context: Context) -> Numbers:
    if len(declared := context.missing_numbers) and not column.is_date:
        column = Numbers(np.where(np.isin(column.values, declared), np.nan, column.values))
    if (infinite := np.isinf(column.values)).any():
        value = column.values[infinite.argmax()]
        raise context.refuse(
            infinite, f"{value} is infinite", f"Correct it, or read it as missing with --missing={value}"
        )
    return column


def _strays(texts: Texts, valid: Mask) -> Mask:
    """The words in use that are neither valid nor a spelling of missing."""
    strays = (texts.counts > 0) & ~valid
    if strays.any():
        strays[strays] = [bool(word) and not is_marker(word) for word in texts.words.pick(np.flatnonzero(strays))]
    return strays


def _prevail(valid: Mask, texts: Texts) -> bool:
    """Whether the valid words are half of the cells, or half of many distinct ones."""
    valid = valid & (texts.counts > 0)
    if not valid.any():
        return False
    strays = _strays(texts, valid)
    return bool(
        texts.counts[valid].sum() >= texts.counts[strays].sum() or valid.sum() >= max(int(strays.sum()), MANY_DISTINCT)
    )


def _spread(texts: Texts, values: Floats, kind: str, context: Context) -> Floats:
    """A value per row, provided that every word without one is a spelling of missing."""
    if (strays := _strays(texts, ~np.isnan(values))).any():
        fix = "Correct it, name it with --missing if it stands for a missing value"
        if texts.coded is not None:
            fix = f"It is a value label. Name it with --missing, read the codes with {context.type_option('number')}"
        raise context.refuse_word(texts, strays, f"is not a {kind}", f"{fix}, or {context.as_text}")
    if len(unread := np.flatnonzero((texts.counts > 0) & np.isnan(values))):
        context.markers.update(filter(None, texts.words.pick(unread)))
    return texts.spread(values)


def _numbers(texts: Texts, context: Context) -> Floats:
    mark = context.reading.decimal or _decimal_mark(texts, context)
    values = _spread(texts, texts.words.as_numbers.by_mark[mark], "number", context)
    _check_units(texts, mark, context)
    return values


def _decimal_mark(texts: Texts, context: Context) -> str:
    parsed = texts.words.as_numbers
    used = texts.counts > 0
    source = context.source
    proofs = {mark: texts.counts[parsed.valid & np.isnan(parsed.by_mark[other])].sum() for mark, other in (".,", ",.")}
    proven = ("," if proofs[","] > proofs["."] else ".") if any(proofs.values()) else None
    if proven == "," and not context.declared:
        _refuse_lists(texts, context)
    ambiguous = parsed.ambiguous & used
    if not ambiguous.any():
        if proven == ",":
            context.note("decimal", "The comma is read as the decimal mark in {}.")
        return proven or "."
    # 1.234 is smaller under a decimal point, 1,234 under a decimal comma.
    has_points = bool((np.abs(parsed.by_mark["."]) < np.abs(parsed.by_mark[","]))[ambiguous].any())
    usual = source.decimal or ("." if has_points and not source.may_group_with_points else None)
    if proven and usual and proven != usual and proofs[proven] < texts.counts[ambiguous].sum() / 10:
        proven = usual = None  # one slip of the finger must not change the size of all the other cells
    elif {"$", "£"} & set(parsed.units):
        usual = usual or "."
    if not (mark := proven or usual):
        raise context.refuse_word(
            texts,
            ambiguous,
            "may have a decimal mark or a thousands separator",
            "Give the decimal mark with --decimal '.' or --decimal ','",
        )
    if mark == "," or not has_points:
        reads = "comma is read as the decimal mark" if mark == "," else "comma is read as a thousands separator"
        context.note("decimal", f"The {reads} in {{}}.", debatable=not proven)
    return mark


def _refuse_lists(texts: Texts, context: Context) -> None:
    """1,2 may be two answers to one question."""
    parsed = texts.words.as_numbers
    with_comma = (texts.counts > 0) & parsed.valid & np.isnan(parsed.by_mark["."])
    columns = context.source.first_rows.decimals
    if columns["."] >= max(columns[","], 1):
        fault = "has a comma, but the other numbers of the file have decimal points"
    elif len(texts.words) < 500 and are_lists(set(texts.words.cleaned)):
        fault = "may be a decimal or a list of answers"
    else:
        return
    fix = f"If it is a decimal, give {context.type_option('number')}. Otherwise {context.as_text}"
    raise context.refuse_word(texts, with_comma, fault, fix)


def _check_units(texts: Texts, mark: str, context: Context) -> None:
    parsed = texts.words.as_numbers
    used = (texts.counts > 0) & parsed.valid
    if not parsed.unit_codes[used].any():
        return
    counts = np.bincount(parsed.unit_codes[used], texts.counts[used])
    usual = 1 + int(counts[1:].argmax())
    unit = parsed.units[usual]
    others = used & (parsed.unit_codes != usual) & (parsed.by_mark[mark] != 0)
    if unit != "%":  # beside 58%, a bare 0.58 could be the same or a hundredth of it
        others &= parsed.unit_codes > 0
    if others.any():
        if counts[0] > counts[usual] and unit == "%":
            others = used & (parsed.unit_codes == usual)
            unit = "no unit"
        raise context.refuse_word(
            texts, others, f"differs in unit from other cells ({unit})", f"Use one unit, or {context.as_text}"
        )
    example = ", so 58% is 58" if unit == "%" else ""
    context.note("unit", f"The numbers in {{}} are read without their {quoted(unit)}{example}.", debatable=unit == "%")


def _dates(texts: Texts, found: dates.ParsedDates, context: Context) -> Floats:
    used = texts.counts > 0
    day_first = found.by_order["dmy"]
    month_first = found.by_order["mdy"]
    differ = used & (day_first != month_first) & ~(np.isnan(day_first) & np.isnan(month_first))
    order = context.reading.date_order
    if order is None and differ.any():
        fitting = {order: texts.counts[~np.isnan(days)].sum() for order, days in found.by_order.items()}
        if fitting["dmy"] == fitting["mdy"] and not np.isnan(day_first[differ]).any():
            raise context.refuse_word(
                texts, differ, "may have the day or the month first", "Say which with --date-order dmy or mdy"
            )
        order = "dmy" if fitting["dmy"] >= fitting["mdy"] else "mdy"
        context.note(
            "date order", f"The dates in {{}} are read with the {'day' if order == 'dmy' else 'month'} first.", order
        )
    days = found.by_order[order or "dmy"]
    if (short := found.short_year & used & ~np.isnan(days)).any():
        if (first_year := _first_year(days[short], context.name)) != dates.FIRST_SHORT_YEAR:
            found = dates.parse(texts.words.array, texts.words.sample, declared=True, first_year=first_year)
            days = np.where(short, found.by_order[order or "dmy"], days)
        years = _years(days[short])
        context.note(
            "dates", f"The two-digit years in {{}} are read as {years.min()} to {years.max()}.", debatable=True
        )
    if any(map(dates.HAS_OFFSET.search, texts.words.sample)):
        context.note("dates", IN_UTC, debatable=True)
    kind = f"date in the order {order}" if differ.any() else "date"
    return _spread(texts, days, kind, context)


def _years(days: Floats) -> Ints:
    years: Ints = (
        np.floor(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970
    )
    return years


def _first_year(days: Floats, name: str) -> int:
    """Of the century in which two-digit years lie: the usual one, unless that puts some in the future."""
    years = np.unique(_years(days))
    this_year = clock.today().year
    if years[-1] <= this_year:
        return dates.FIRST_SHORT_YEAR
    if BIRTH_NAME.search(name):
        return this_year - 99
    # The dates lie together, so the century starts after the longest stretch without any.
    gaps = np.diff(years, prepend=years[-1] - 100)
    start = int(years[gaps.argmax()])
    if start < 2000:
        return start
    return start - 100 if gaps.argmax() else dates.FIRST_SHORT_YEAR
