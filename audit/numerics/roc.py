"""How well a score ranks events above non-events."""

import numpy as np

from audit.common.arrays import Floats


def roc_curve(y: Floats, score: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates at each distinct score; NaN with one class."""
    if not len(y) or y.min() == y.max():
        return np.full(2, np.nan), np.full(2, np.nan)
    order = np.argsort(score)[::-1]
    ends = np.append(np.flatnonzero(np.diff(score[order])), len(y) - 1)
    signed = np.where(y > 0, weights, -weights)[order]
    hits, false_alarms = (np.append(0, np.cumsum(side.clip(0))[ends]) for side in (signed, -signed))
    return false_alarms / false_alarms[-1], hits / hits[-1]


def area_under(false_alarms: Floats, hits: Floats) -> float:
    return float(np.trapezoid(hits, false_alarms))
