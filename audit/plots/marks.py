"""Arrays to layers."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from audit.common import prose
from audit.common.arrays import Floats, Ints, Mask
from audit.common.coarsening import coarse
from audit.records.figures import Layer

Role = Literal["data", "fit", "reference", "alert"]

MOST_POINTS = 1_000
_CELLS = (44, 32)
_STEPS = 150  # along an axis; a marker is about two of them wide
_LONE_POINTS = 250
_SMOOTHED_ROWS = 3_000


def rounded(values: ArrayLike) -> list[float | None]:
    """To a ten-thousandth of their range, which is finer than any figure shows."""
    array = np.atleast_1d(np.asarray(values, dtype=float))
    finite = array[np.isfinite(array)]
    size = float(np.ptp(finite) or np.abs(finite).max()) if len(finite) else 0.0
    digits = 4 - math.floor(math.log10(size)) if size > 1e-290 else 0
    return list((np.round(array, digits) + 0.0).tolist())


def points(x: ArrayLike, y: ArrayLike, label: str | None = None) -> Layer:
    return Layer(kind="points", label=label, x=rounded(x), y=rounded(y))


def snapped(values: ArrayLike, among: ArrayLike | None = None) -> Floats:
    """To the middle of a cell as fine as a plot `among` those values is drawn, so that no exact value is kept."""
    array = np.atleast_1d(np.asarray(values, dtype=float))
    whole = np.append(array, [] if among is None else among)
    finite = whole[np.isfinite(whole)]
    size = float(np.ptp(finite) or np.abs(finite).max()) if len(finite) else 0.0
    step = float(f"{size / _STEPS:.2g}")
    return (np.floor(array / step) + 0.5) * step if step > 1e-290 else array


def rows(x: Floats, y: Floats, label: str | None = None) -> Layer:
    """Points that are rows of the data. They are sorted, so that one plot's cannot be paired with another's."""
    across, up = snapped(x), snapped(y)
    order = np.lexsort((up, across))
    return Layer(kind="points", label=label, of_rows=True, x=rounded(across[order]), y=rounded(up[order]))


def named_rows(x: Floats, y: Floats, chosen: Ints, names: list[str], label: str) -> Layer:
    across, up = (rounded(snapped(values[chosen], [np.nanmin(values), np.nanmax(values)])) for values in (x, y))
    return Layer(kind="points", role="alert", label=label, of_rows=True, x=across, y=up, names=names)


def line(x: ArrayLike, y: ArrayLike, role: Role = "fit", label: str | None = None) -> Layer:
    return Layer(kind="line", role=role, label=label, x=rounded(x), y=rounded(y))


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, label: str | None = None) -> Layer:
    return Layer(kind="band", role="reference", label=label, x=rounded(x), low=rounded(low), high=rounded(high))


def level(y: float = 0.0, label: str = "Zero") -> Layer:
    return Layer(kind="rule", role="reference", y=[y], label=label)


def upright(x: float = 0.0, label: str = "Zero") -> Layer:
    return Layer(kind="rule", role="reference", x=[x], label=label)


def intervals(x: ArrayLike, reach: ArrayLike | None = None) -> Layer:
    """One for each of a panel's categories; an undefined estimate leaves its row empty."""
    centres = np.asarray(x, dtype=float)
    known = np.flatnonzero(np.isfinite(centres))
    ends = {}
    if reach is not None:
        ends = {
            "low": (centres - np.asarray(reach))[known].tolist(),
            "high": (centres + np.asarray(reach))[known].tolist(),
        }
    return Layer(kind="intervals", x=centres[known].tolist(), y=rounded(known), **ends)


def unremote(values: Floats) -> Mask:
    """All but the few values so remote that they would squeeze the rest into a stripe."""
    known = values[:_SMOOTHED_ROWS][np.isfinite(values[:_SMOOTHED_ROWS])]
    low, high = np.quantile(known, [0.01, 0.99]) if len(known) else (0, 0)
    return (values >= low - (high - low)) & (values <= high + (high - low)) if high > low else np.isfinite(values)


def remote_note(hidden: int) -> str:
    return f" {prose.count(hidden, 'remote row lies', 'remote rows lie')} off the scale." if hidden else ""


def cloud(x: Floats, y: Floats, kept: tuple[Floats, Floats] | None = None, most: int = MOST_POINTS) -> list[Layer]:
    """Points, or a density with its lone points and the `kept` extremes on top. Rows come in a random order."""
    finite = np.isfinite(x) & np.isfinite(y)
    x = x[finite]
    y = y[finite]
    if len(x) <= most:
        return [rows(x, y)]
    (column, x_edges) = _cells(x, _CELLS[0])
    (row, y_edges) = _cells(y, _CELLS[1])
    cell = row * _CELLS[0] + column
    counts = np.bincount(cell, minlength=_CELLS[0] * _CELLS[1])
    lone = np.flatnonzero(counts[cell] == 1)[: min(_LONE_POINTS, most // 3)]
    counts[cell[lone]] = 0
    grid = counts.reshape(_CELLS[::-1]).tolist()
    across, up = [np.append(values[lone], extra) for values, extra in zip((x, y), kept or (x[:0], y[:0]), strict=True)]
    return [Layer(kind="density", x=rounded(x_edges), y=rounded(y_edges), counts=grid), rows(across, up)]


def _cells(values: Floats, count: int) -> tuple[Ints, Floats]:
    low = float(values.min())
    high = float(values.max())
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) or 1) / 2, high + (abs(low) or 1) / 2
    low, high = coarse(low, (high - low) / count, up=False), coarse(high, (high - low) / count, up=True)
    cells = np.minimum(((values - low) * (count / (high - low))).astype(np.intp), count - 1)
    return cells, np.linspace(low, high, count + 1)


def smooth(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """A grid of x, with the local linear mean of y there and the spread about it. Neighbours count by rank."""
    finite = np.flatnonzero(np.isfinite(x) & np.isfinite(y))[:_SMOOTHED_ROWS]
    order = finite[np.argsort(x[finite])]
    x = x[order]
    y = y[order]
    n = len(order)
    if n < 10 or x[0] == x[-1]:
        return np.zeros(0), np.zeros(0), np.zeros(0)
    grid = np.unique(x[(np.linspace(0.004, 0.996, 32) * n).astype(int)])
    ranks = (np.searchsorted(x, x, "left") + np.searchsorted(x, x, "right")) / (2 * n)
    distance = (ranks - ranks[np.searchsorted(x, grid)][:, None]) / max(0.16, 1.8 * n**-0.3)
    kernel = np.maximum(1 - distance * distance, 0) ** 2
    kernel /= kernel.sum(axis=1, keepdims=True)
    u = (x - x[0]) / (x[-1] - x[0])
    at = (grid - x[0]) / (x[-1] - x[0])
    centre = kernel @ u
    mean = kernel @ y
    slope = (kernel @ (u * y) - centre * mean) / (np.maximum(kernel @ u**2 - centre**2, 0) + 1e-9)
    fitted = mean + slope * (at - centre)
    return snapped(grid), fitted, np.sqrt(kernel @ (y - np.interp(x, grid, fitted)) ** 2)


def smoothed_cloud(x: Floats, y: Floats, kept: tuple[Floats, Floats] | None = None) -> list[Layer]:
    grid, mean, _ = smooth(x, y)
    return [*cloud(x, y, kept), line(grid, mean, label="Smoother")]
