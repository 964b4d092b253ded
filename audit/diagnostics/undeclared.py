"""Evident ids and dates that the plan does not declare, and the same fit as if it did."""

from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.polynomial.legendre import legvander

from audit.common.arrays import Floats, Ints, Mask
from audit.common.errors import EmptyDesignError
from audit.fitting.fit import Fit, once_per_fit
from audit.formula.frame import Frame
from audit.numerics.distributions import anova_p
from audit.tables.column_names import GROUP_NAME, ID_NAME, TIME_NAME
from audit.tables.table import Column, Labels, Numbers

_FEWEST_GROUPS = 10
_MANY_LABELS = 25
_MANY_NUMBERS = 120  # above any age, percentile or week
_FEWEST_PERIODS = 10
_MOST_BLANK = 0.1
_MOST_TRIED = 6


def _columns(fit: Fit) -> dict[str, Column]:
    """Those that the table has, used or not."""
    table = fit.sample.frame.table
    everything = {**table.unused, **table.labels, **table.columns}
    return {name: each for name, each in everything.items() if name not in fit.model.encoding.response_columns}


def _on_its_rows(fit: Fit, column: Column) -> Column:
    return column if fit.n == len(fit.sample.mask) else column.take(fit.sample.in_table(slice(None)))


def _may_be_time(name: str, column: Column) -> bool:
    return isinstance(column, Numbers) and bool(column.is_date or TIME_NAME.search(name))


def _is_time(name: str, column: Column) -> bool:
    """A date; or a number that is named as a time and moves in even steps, as a duration does not."""
    if not isinstance(column, Numbers) or not _may_be_time(name, column):
        return False
    steps = np.diff(np.unique(column.values[~column.missing]))
    if len(steps) + 1 < _FEWEST_PERIODS or column.missing.mean() > _MOST_BLANK:
        return False
    return column.is_date or bool(np.isclose(steps, np.median(steps), rtol=0.05).mean() >= 0.8)


def _counts_up(values: Floats, distinct: int) -> bool:
    """From 1 without a gap, and far."""
    return distinct >= _MANY_NUMBERS and bool(np.nanmin(values) == 1 and np.nanmax(values) == distinct)


def _group_codes(name: str, column: Column, *, is_absorbed: bool) -> Ints | None:
    """Of a column that evidently names groups of rows: by its name, its labels, its numbering or its equal groups."""
    named = is_absorbed or bool(ID_NAME.search(name) or GROUP_NAME.search(name))
    if isinstance(column, Numbers) and not column.is_date and np.nansum(column.at(slice(1_000)) % 1):
        return None
    if column.missing.mean() > _MOST_BLANK:
        return None
    codes = (column if isinstance(column, Labels) else column.as_labels()).codes
    sizes = np.bincount(codes[codes >= 0])
    sizes = sizes[sizes > 0]
    if not _FEWEST_GROUPS <= len(sizes) <= 0.6 * len(codes):
        return None
    many = isinstance(column, Labels) and len(sizes) >= _MANY_LABELS
    numbered = isinstance(column, Numbers) and _counts_up(column.values, len(sizes))
    balanced = np.median(sizes) > 1 and (sizes == np.median(sizes)).mean() >= 0.7
    return codes if named or many or numbered or balanced or _is_time(name, column) else None


@once_per_fit
def evident_groups(fit: Fit) -> dict[str, Ints]:
    """For each such column, the code of each row; -1 for a blank."""
    used = fit.model.encoding.predictor_columns
    absorbed = fit.model.encoding.absorbed_columns
    found = {
        name: _group_codes(name, _on_its_rows(fit, each), is_absorbed=name in absorbed)
        for name, each in _columns(fit).items()
        if name not in used
    }
    return dict(islice(((name, codes) for name, codes in found.items() if codes is not None), _MOST_TRIED))


def resemblance_p(fit: Fit, name: str) -> float:
    """That the residuals of rows in one evident group are no more alike than any.

    A number may be a quantity, such as years of school. A smooth trend in it is a missing term, and is set aside.
    """
    codes = evident_groups(fit)[name]
    residuals = fit.residuals.pearson[codes >= 0]
    codes = codes[codes >= 0].astype(np.intp)
    column = _columns(fit)[name]
    if isinstance(column, Numbers) and not (ID_NAME.search(name) or _may_be_time(name, column)):
        sizes = np.bincount(codes)
        residuals -= _smooth(np.bincount(codes, residuals) / sizes, sizes)[codes]
    return anova_p(residuals, codes)


def _smooth(means: Floats, sizes: Ints) -> Floats:
    """Over the groups in their order: a parabola or, where they are many, a freer curve that may start steeply."""
    ranks = np.linspace(-1, 1, len(means))
    curves = legvander(ranks, 2)
    if len(means) >= _MANY_NUMBERS:
        curves = np.column_stack([legvander(ranks, 8), np.log1p(np.arange(len(means)))])
    weights = np.sqrt(sizes)
    return np.asarray(curves @ np.linalg.lstsq(curves * weights[:, None], means * weights)[0])


@once_per_fit
def evident_time(fit: Fit) -> tuple[str, Floats] | None:
    """The finest one, with its value in each row."""
    hinted = {name: _on_its_rows(fit, each) for name, each in _columns(fit).items() if _may_be_time(name, each)}
    times = {name: each.values for name, each in hinted.items() if isinstance(each, Numbers) and _is_time(name, each)}
    return max(times.items(), key=lambda entry: len(np.unique(entry[1])), default=None)


def _along(fit: Fit, rows: Mask, time: str) -> Fit | None:
    table = fit.sample.frame.table
    extra = {time: table.unused[time]} if time in table.unused else {}
    declared = Frame(replace(table, columns={**table.columns, **extra}), time, [])
    try:
        refit = fit.refit.on(replace(fit.sample.without(np.flatnonzero(~rows)), frame=declared))
    except EmptyDesignError:
        return None
    return refit if refit.regular and not refit.separation else None


@once_per_fit
def along_evident_time(fit: Fit) -> tuple[str, Fit] | None:
    """In a large file, on the latest rows."""
    if fit.sample.clusters is not None or (found := evident_time(fit)) is None:
        return None
    name, times = found
    rows = ~np.isnan(times)
    if not fit.subsample.whole:
        earliest = np.unique(times[rows])[-5 * _FEWEST_GROUPS :][0]
        rows &= times >= min(np.sort(times[rows])[-fit.subsample.rows :][0], earliest)
    refit = _along(fit, rows, name)
    return None if refit is None else (name, refit)
