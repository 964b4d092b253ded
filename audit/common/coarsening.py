"""Round numbers that stand in for one row's exact value."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise


def round_step(most: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is no more than this."""
    power = 10.0 ** math.floor(math.log10(most))
    return next((times * power for times in (5, 2) if times * power <= most), power)


def coarse(value: float, gap: float, *, up: bool) -> float:
    """To a round number, by at most that gap."""
    if not 1e-290 < gap < math.inf:
        return value
    step = Decimal(f"{round_step(gap):.1g}")
    steps = Decimal(repr(float(value))) / step
    return float(step * (math.ceil(steps) if up else math.floor(steps)))


def coarse_quantiles(quantiles: Sequence[float], low: float, high: float) -> list[float]:
    """Each rounded up, by at most a tenth of the way to its nearer neighbour."""
    gaps = [above - below or math.inf for below, above in pairwise([low, *quantiles, high])]
    return [coarse(value, min(around) / 10, up=True) for value, around in zip(quantiles, pairwise(gaps), strict=True)]
