"""Each column over some rows, as the summary that later rows are held against."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats, Mask
from audit.common.coarsening import coarse_quantiles
from audit.numerics.blocks import parallel_map
from audit.records.privacy import FEWEST_ROWS
from audit.records.report import ColumnSummary, Level, Role
from audit.tables.table import Labels, Numbers, Table


def summarise_columns(
    table: Table, rows: Mask, roles: Mapping[str, Role], y: Floats | None = None, weights: Floats | None = None
) -> list[ColumnSummary]:
    """`y` and `weights`, with a value for each row of the table, give the levels their mean response."""
    chosen = slice(None) if rows.all() else rows
    outcomes = None if y is None else _weighted_outcomes(y[chosen], None if weights is None else weights[chosen])

    def summarise(name: str) -> ColumnSummary:
        column = table.columns.get(name)
        fields = {}
        labels = table.labels.get(name) or column
        if isinstance(labels, Labels):
            listed = roles[name] in ("response", "predictor")
            fields = _of_labels(Labels(labels.codes[chosen], labels.levels), outcomes, listed)
        if isinstance(column, Numbers):
            fields |= _of_numbers(column.at(chosen), column.is_date)
        return ColumnSummary(name=name, role=roles[name], **fields)

    return list(
        parallel_map(summarise, [name for name in roles if name in table.columns or name in table.labels], table.rows)
    )


def _weighted_outcomes(y: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Each row's weighted outcome and weight, which are zero where either is unknown."""
    weights = np.where(np.isfinite(y), 1.0 if weights is None else np.nan_to_num(weights), 0)
    return np.where(weights > 0, y, 0) * weights, weights


def _of_numbers(values: Floats, is_date: bool) -> dict[str, Any]:
    ordered = np.sort(values)
    known = ordered[: np.searchsorted(ordered, np.nan)]
    n = len(known)
    fields = {"type": "date" if is_date else "number", "missing": len(values) - len(known)}
    if not n:
        return fields
    cuts = _deciles(known)
    counts = np.diff(np.searchsorted(known, cuts, side="right"), prepend=0, append=n)
    fields |= {"minimum": known[0], "median": (known[n // 2] + known[(n - 1) // 2]) / 2, "maximum": known[-1]}
    with np.errstate(over="ignore", invalid="ignore"):  # a refresh may hold anything
        mean = known.mean()
        known -= mean
        sd = np.sqrt(known @ known / max(n - 1, 1))
    return fields | {
        "mean": mean,
        "sd": sd,
        "cuts": list(cuts),
        "counts": list(counts),
    }


def _deciles(known: Floats) -> Floats:
    """Of sorted values. A decile is rounded, unless it is a value that several rows share."""
    exact = np.unique(known[(np.arange(1, 10) * len(known) - 1) // 10])
    shared = np.searchsorted(known, exact, side="right") - np.searchsorted(known, exact) >= FEWEST_ROWS
    rounded = coarse_quantiles(exact.tolist(), float(known[0]), float(known[-1]))
    cuts: Floats = np.where(shared, exact, rounded)
    return cuts[cuts <= known[-1]] if cuts[0] <= known[-1] else known[-1:].copy()


def _of_labels(labels: Labels, outcomes: tuple[Floats, Floats] | None, listed: bool) -> dict[str, Any]:
    slots = labels.codes.astype(np.intp) + 1
    rows = np.bincount(slots, minlength=len(labels.levels) + 1)
    present = np.flatnonzero(rows[1:])
    fields: dict[str, Any] = {"type": "text", "missing": rows[0], "distinct": len(present)}
    if not listed or len(present) > limits.LEVELS:
        return fields
    means = np.full(len(rows), np.nan)
    if outcomes:
        totals, weights = (np.bincount(slots, each, len(rows)) for each in outcomes)
        np.divide(totals, weights, out=means, where=(weights > 0) & (rows >= FEWEST_ROWS))
    levels = [
        Level(label=labels.levels[code], rows=int(rows[code + 1]), mean_response=means[code + 1]) for code in present
    ]
    return fields | {"levels": levels}


def pooled(parts: Sequence[ColumnSummary], rows: Sequence[int]) -> ColumnSummary:
    """One column over parts of so many rows. Its median and deciles cannot be told from theirs, and are left out."""
    fields: dict[str, Any] = {"missing": sum(each.missing for each in parts), "median": None, "cuts": [], "counts": []}
    known = [(each, size - each.missing) for each, size in zip(parts, rows, strict=True) if size > each.missing]
    if numbers := [(each, size) for each, size in known if each.minimum is not None]:
        sizes = np.array([size for _, size in numbers])
        means, sds, lows, highs = np.array([(c.mean, c.sd, c.minimum, c.maximum) for c, _ in numbers], dtype=float).T
        mean = sizes @ means / sizes.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            squares = (sizes - 1) @ sds**2 + sizes @ (means - mean) ** 2
        fields |= {"mean": mean, "sd": np.sqrt(squares / max(sizes.sum() - 1, 1))}
        fields |= {"minimum": lows.min(), "maximum": highs.max()}
    levels = Counter[str]()
    for each, _ in known:
        levels.update({level.label: level.rows for level in each.levels})
    is_listed = all(each.levels for each, _ in known) and 0 < len(levels) <= limits.LEVELS
    fields["levels"] = [
        Level(label=label, rows=size, mean_response=None) for label, size in levels.items() if is_listed
    ]
    fields["distinct"] = len(levels) if is_listed else None
    return ColumnSummary(**{**dict(known[0][0] if known else parts[0]), **fields})
