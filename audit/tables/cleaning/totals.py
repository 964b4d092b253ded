"""Rows that sum up other rows."""

import re
from collections.abc import Mapping

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats, Ints, Mask
from audit.numerics.blocks import parallel_map
from audit.tables.cells.source import Source
from audit.tables.cells.spelling import clean, decimal_marks, is_marker
from audit.tables.cells.stored import Cells, Texts
from audit.tables.cleaning.header import extent, filled
from audit.tables.table import Numbers

_TOTAL = (
    r"(grand |sub[- ]?)?totals?|totale?|totaal|totalt|sum|summe|suma|gesamt|gesamtergebnis|insgesamt|合计|合計|итого"
)
SURE_TOTAL = re.compile(rf"(?i)\W*({_TOTAL})\W*")
_SUMMARY = re.compile(r"(?i)\W*(all|overall|average|avg|mean|median)\W*")
_POSSIBLE = re.compile(rf"{SURE_TOTAL.pattern}|.* (sub)?total\W*|(sub)?total[ :].*")


def find_totals(source: Source, cells: Mapping[int, Cells], measured: set[int], kept: Mask) -> Ints:
    """The label may be in a column that is not in use. A label alone is trusted only at the end of the table."""
    measures = [each for position in measured & cells.keys() if (each := _measure(cells[position]))]
    candidates = kept.copy()
    totals = np.zeros_like(kept)
    for position in _labelled_columns(source):
        column = cells.get(position) or source.read([position], [position])[position]
        if isinstance(column, Texts):
            labelled = column.rows_with(np.array([bool(_POSSIBLE.fullmatch(word)) for word in column.words.cleaned]))
            if _add_up(measures, labelled & kept, kept):
                totals |= labelled & kept
            else:
                candidates &= ~labelled
    for row in _closing_summaries(source, measures, kept & ~totals):
        totals[row] = True
    if (first := int(kept.argmax())) < len(source.first_rows.rows):
        totals[first] |= _opens_with_a_total(source.first_rows.rows[first], measures, first, kept & ~totals)
    found = np.flatnonzero(totals)
    if len(found):
        source.note("layout", f"Left out as totals of other rows: {_places(source, found)}.")
    if len(doubtful := np.flatnonzero(kept & ~candidates & ~totals)):
        source.note(
            "layout",
            f"Labelled as totals, but kept as they are not sums of other rows: {_places(source, doubtful)}.",
            debatable=True,
        )
    return found


def _places(source: Source, rows: Ints) -> str:
    shown = [source.locator()(int(row)) for row in rows[:4]]
    return prose.listing(shown + ([f"{len(rows) - 4:,} more"] if len(rows) > 4 else []))


def _measure(column: Cells) -> Numbers | None:
    """The numbers of a column, read well enough to see whether they add up."""
    if isinstance(column, Numbers):
        return None if column.is_date else column
    values = min(column.words.as_numbers.by_mark.values(), key=lambda values: np.isnan(values).sum())
    return None if np.isnan(values).all() else Numbers(column.spread(values))


def _labelled_columns(source: Source) -> list[int]:
    seen = [*enumerate(source.first_rows.columns), *enumerate(zip(*source.tail, strict=True))]
    return sorted({position for position, words in seen if any(map(_POSSIBLE.fullmatch, map(clean, words)))})


def _add_up(measures: list[Numbers], labelled: Mask, kept: Mask) -> bool:
    """Whether, in some column, most labelled rows sum the group above them, the group below them or all rows."""
    rows = np.flatnonzero(labelled)
    for measure in measures if len(rows) else ():
        values = measure.values
        parts = np.where(kept & ~labelled & np.isfinite(values), values, 0.0)
        running = np.concatenate([[0.0], np.cumsum(parts)[rows], [parts.sum()]])
        groups = np.diff(running)
        claimed = values[rows]
        # One label among many rows is held to more digits than a label that recurs, which may be rounded.
        tolerance = 1e-3 if len(rows) > 2 else 1e-4
        fits = [np.isclose(claimed, sums, tolerance, 0) for sums in (groups[:-1], groups[1:], running[-1])]
        if 2 * np.count_nonzero(np.any(fits, axis=0) & (claimed != 0)) > len(rows) and len(np.unique(parts)) > 3:
            return True
    return False


def _opens_with_a_total(cells: list[str], measures: list[Numbers], row: int, kept: Mask) -> bool:
    """A total of visitors is less than their sum over the days, so with its label it need only dwarf the rest."""
    others = kept.copy()
    others[row] = False
    labelled = any(SURE_TOTAL.fullmatch(clean(cell)) for cell in cells)
    largest = [each for each in measures if _dwarfs(each.values, row, others)]
    if labelled:
        return bool(largest) and int(others.sum()) > 10
    return sum(_sums_up(each.values, row, others, or_averages=False) for each in largest) >= min(2, len(measures) or 1)


def _dwarfs(values: Floats, row: int, others: Mask) -> bool:
    def largest(rows: slice) -> float:
        return float(np.fmax.reduce(values[rows], where=others[rows], initial=0))

    # The first rows nearly always settle it.
    return bool(values[row] > 2 * largest(slice(1_000)) and values[row] > 2 * largest(slice(None)) > 0)


def _closing_summaries(source: Source, measures: list[Numbers], kept: Mask) -> list[int]:
    rows = []
    others = kept.copy()
    for row, cells in zip(range(len(kept) - 1, 1, -1), reversed(source.tail), strict=False):
        if not others[row]:
            continue
        others[row] = False
        if not _is_summary(source, [clean(cell) for cell in cells], measures, row, others):
            break
        rows.append(row)
    return rows


def _is_summary(source: Source, cells: list[str], measures: list[Numbers], row: int, others: Mask) -> bool:
    labels = [cell for cell in cells if cell and not decimal_marks(cell) and not is_marker(cell)]
    has_gaps = filled(cells) < extent(source.header)
    if (total := next(filter(SURE_TOTAL.fullmatch, labels), None)) and (has_gaps or len(labels) == 1):
        return not _recurs(total, source)
    named = any(_SUMMARY.fullmatch(label) and not _recurs(label, source) for label in labels)
    agreeing = sum(
        parallel_map(lambda each: _sums_up(each.values, row, others, or_averages=named), measures, len(others))
    )
    return agreeing >= (1 if named or has_gaps else 2)


def _recurs(label: str, source: Source) -> bool:
    """A label that other rows have too is a category, or a company."""
    return any(sum(label in map(clean, row) for row in rows) > 1 for rows in (source.first_rows.rows, source.tail))


def _sums_up(values: Floats, row: int, others: Mask, *, or_averages: bool) -> bool:
    parts = others & np.isfinite(values)
    total = values.sum(where=parts)
    count = np.count_nonzero(parts)
    # Every year is within a thousandth of the mean year, so the spread bounds the rounding too.
    if (
        or_averages
        and count > 2
        and abs(values[row] - total / count) < min(1e-3 * abs(total / count), 0.01 * np.ptp(values[parts]))
    ):
        return True
    # A few small whole numbers add up by chance.
    return bool(np.isclose(values[row], total, 1e-6, 0) and len(np.unique(values[parts])) > 3 and total != 0)
