"""Outliers that hide each other, found from a high-breakdown start."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Mask
from audit.numerics.distributions import critical, f_tail

_KEPT_SHARE = 0.7  # so that nearly 30% of the rows may be outliers
_STEPS = 12
# A group stands apart when its mildest row is this many times as far out as any other.
APART = 1.5
_SUBSETS_UP_TO = 60  # rows
_LARGEST_SUBSET = 8
_ELEMENTAL_FITS = 300


def masked_outliers(q: Floats, residuals: Floats, starts: Sequence[Floats], alpha: float) -> Mask:
    """A group of rows that stands apart from the fit of the others, at Bonferroni's `alpha`.

    `q` is an orthonormal design (rank, rows). Each start orders the rows, the likeliest to be clean first. From them,
    least trimmed squares (Rousseeuw and Van Driessen, 2006) picks a clean core.
    """
    rank, n = q.shape
    size = max(int(_KEPT_SHARE * n), (n + rank + 1) // 2)
    small = n <= _SUBSETS_UP_TO
    starts = [*starts, *(_elemental_starts(q, residuals, size) if small else [])]
    _, core = min((_concentrated(q, residuals, start, size) for start in starts), key=lambda found: found[0])
    group = _left_outside(q, residuals, core, alpha)
    return _by_mean_shift(q, residuals, core, alpha) if small and not group.any() else group


def _left_outside(q: Floats, residuals: Floats, clean: Mask, alpha: float) -> Mask:
    """The core takes in the rows that it can predict (after Hadi and Simonoff, 1993). The rest must leave a gap."""
    rank, n = q.shape
    # The core's residuals are the smallest, so their spread understates the noise.
    understated = _trimmed_sd(clean.mean())
    while True:
        t = np.abs(_predictive_t(q, residuals, clean)) * understated
        admitted = ~clean & (t < critical(int(clean.sum()) - rank, 1 - alpha / n))
        if not admitted.any():
            break
        clean = clean | admitted
        understated = 1.0
    outside = n - int(clean.sum())
    sizes = np.sort(t)[::-1]
    apart = np.flatnonzero(sizes[:outside] >= APART * sizes[1 : outside + 1])
    return np.asarray(t >= sizes[apart[-1]]) if len(apart) else np.zeros(n, dtype=bool)


def _by_mean_shift(q: Floats, residuals: Floats, core: Mask, alpha: float) -> Mask:
    """In a small file no one row may be clear, though the group is: the F test of its deletion, over all subsets."""
    rank, n = q.shape
    order = np.argsort(-np.abs(_predictive_t(q, residuals, core)))
    total = float(residuals @ residuals)
    bounds = {0: alpha}
    for size in range(2, min(n - int(core.sum()), _LARGEST_SUBSET) + 1):
        clean = ~np.isin(np.arange(n), order[:size])
        left = max(float(np.square(_gaps(q, residuals, clean, _root(q, clean))[clean]).sum()), 1e-24 * total)
        df = n - size - rank
        bounds[size] = math.comb(n, size) * f_tail((total - left) / size / (left / df), size, df)
    return np.isin(np.arange(n), order[: min(bounds, key=bounds.__getitem__)])


def _elemental_starts(q: Floats, residuals: Floats, size: int) -> Floats:
    """The absolute residuals of the best few exact fits through as many rows as there are columns."""
    rank, n = q.shape
    subsets = np.argsort(np.random.default_rng(0).random((_ELEMENTAL_FITS, n)), axis=1)[:, :rank]
    rows = q.T[subsets]
    grams = rows.transpose(0, 2, 1) @ rows + 1e-12 * np.eye(rank)
    steps = np.linalg.solve(grams, rows.transpose(0, 2, 1) @ residuals[subsets][..., None])[..., 0]
    gaps = np.abs(residuals - steps @ q)
    return np.asarray(gaps[np.argsort(np.square(np.sort(gaps, axis=1)[:, :size]).sum(axis=1))[:3]])


def _root(q: Floats, rows: Mask) -> Floats:
    """Of the inverse Gram matrix. The ridge leaves a direction that these rows lack as the whole fit has it."""
    part = q[:, rows]
    return np.asarray(np.linalg.inv(np.linalg.cholesky(part @ part.T + 1e-9 * np.eye(len(q)))))


def _gaps(q: Floats, residuals: Floats, rows: Mask, root: Floats) -> Floats:
    return np.asarray(residuals - (root @ (q @ (residuals * rows))) @ root @ q)


def _concentrated(q: Floats, residuals: Floats, order: Floats, size: int) -> tuple[float, Mask]:
    rows = _smallest(order, (len(order) + len(q) + 1) // 2)
    for _ in range(_STEPS):
        squares = np.square(_gaps(q, residuals, rows, _root(q, rows)))
        earlier = rows
        rows = _smallest(squares, size)
        if np.array_equal(rows, earlier):
            break
    return float(squares[rows].sum()), rows


def _smallest(values: Floats, count: int) -> Mask:
    return np.asarray(values <= np.partition(values, count - 1)[count - 1])


def _predictive_t(q: Floats, residuals: Floats, clean: Mask) -> Floats:
    root = _root(q, clean)
    gaps = _gaps(q, residuals, clean, root)
    variance = max(
        float(np.square(gaps[clean]).sum()) / (int(clean.sum()) - len(q)), 1e-24 * float(residuals @ residuals)
    )
    return np.asarray(gaps / np.sqrt(variance * (1 + np.square(root @ q).sum(axis=0))))


def _trimmed_sd(share: float) -> float:
    """Of the central share of a standard normal distribution."""
    edge = float(special.ndtri((1 + min(share, 1 - 1e-9)) / 2))
    return math.sqrt(1 - 2 * edge * math.exp(-(edge**2) / 2) / math.sqrt(2 * math.pi) / share)


def outlyingness(columns: Floats) -> Floats:
    """For each row of (k, rows): its squared distance from the medians, in median absolute deviations."""
    deviations = np.abs(columns - np.median(columns, axis=1, keepdims=True))
    scales = np.median(deviations, axis=1, keepdims=True)
    return np.asarray(np.square(deviations / np.where(scales > 0, scales, np.inf)).sum(axis=0))
