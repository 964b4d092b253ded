"""Values that stand for "missing": repeated, and apart from the rest of their column."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np

from audit.common.arrays import Floats, Ints

_MOST_AT_AN_END = 6
_NEIGHBOURS = 5
_MOST_FOR_A_DIGIT = 0.25  # of the rows; a 0 or a 7 that is commoner is likelier meant
# Nines, and what surveys put beside them: 77, 88, 97, 998, -1 to -9, 99.9.
_CONVENTIONAL = re.compile(r"-[1-9]|[789]|-?(9+[5-9]|([678])\2+|9+\.9+)")


@dataclass(frozen=True)
class Codes:
    values: tuple[float, ...]
    rows: int
    lowest: float  # of the other values
    highest: float


def could_be_code(value: float) -> bool:
    return float(value).is_integer() or _is_conventional(value)


def _is_conventional(value: float) -> bool:
    return bool(_CONVENTIONAL.fullmatch(f"{value:.15g}"))


def find_codes(values: Floats) -> Codes | None:
    """Codes may hide each other, so every few values at each end are tried together. The largest such set wins."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    depths = [range(_depth(distinct[::step], counts[::step]) + 1) for step in (1, -1)]
    for low, high in sorted(product(*depths), key=sum, reverse=True):
        end = len(distinct) - high
        if not (low or high) or end - low < 2:
            continue
        below = not low or _stand_apart(-distinct[:end][::-1], counts[:end][::-1], low, sign=-1)
        if below and (not high or _stand_apart(distinct[low:], counts[low:], high, sign=1)):
            rows = int(counts.sum() - counts[low:end].sum())
            return Codes((*distinct[:low].tolist(), *distinct[end:].tolist()), rows, distinct[low], distinct[end - 1])
    return None


def _depth(distinct: Floats, counts: Ints) -> int:
    """How many values, from the first, could be codes. -999 needs no repeat to be known."""
    for depth, (value, count) in enumerate(zip(distinct[:_MOST_AT_AN_END], counts, strict=False)):
        is_well_known = _is_conventional(value) and not -9 < value < 99
        if not (could_be_code(value) and (count >= 3 or is_well_known)):
            return depth
    return min(_MOST_AT_AN_END, len(distinct))


def _stand_apart(distinct: Floats, counts: Ints, codes: int, sign: int) -> bool:
    """Whether the last values do. `sign` is -1 where the column was mirrored to put its lowest values last."""
    rest, suspects = distinct[:-codes], distinct[-codes:]
    gap = suspects[0] - rest[-1]
    span = rest[-1] - rest[0]
    rows = counts[-codes:]
    heaped = rows.min() >= 3 and rows.max() >= max(5, 3 * np.median(counts[:-codes][-_NEIGHBOURS:]))
    conventional = all(_is_conventional(sign * value) for value in suspects)
    if (sign * suspects >= 0).all() and (sign * suspects < 10).any() and rows.sum() > _MOST_FOR_A_DIGIT * counts.sum():
        return False
    if conventional and len(rest) < _NEIGHBOURS:  # as among the answers 1 to 4
        return bool(rows.sum() >= 3 and (np.diff(rest) == 1).all() and gap >= max(3, 0.75 * span))
    if len(rest) < _NEIGHBOURS or _continues_a_series(sign * distinct[-codes - 3 : len(rest) + 1]):
        return False
    is_lone_negative = sign < 0 and suspects[0] > 0 >= rest[-1] and rows.sum() >= 5 and len(rest) > 10
    if is_lone_negative and (conventional or heaped) and gap > 5 * np.median(np.diff(rest)):
        return True
    if conventional:
        return bool(gap >= 0.75 * span or (heaped and sign * suspects[0] >= 99_999))
    return bool(heaped and gap > (1 if sign * suspects[0] < 0 else 3) * span)


def _continues_a_series(values: Floats) -> bool:
    """Doses of 1, 10, 100 and 1,000 each stand apart from the last."""
    if (values <= 0).any():
        return False
    steps = np.abs(np.diff(np.log(values)))
    return bool(steps[-1] < 2 * steps[:-1].max())
