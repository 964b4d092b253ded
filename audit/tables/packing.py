"""Numbers of up to nine digits in half the memory, without losing a bit: as whole multiples of a power of ten."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from audit.common import limits
from audit.common.arrays import Floats

Packed = NDArray[np.int32]

_MISSING = np.iinfo(np.int32).min
_DIVISORS = 10.0 ** np.arange(10)


def packed(values: Floats, divisor: float) -> Packed | None:
    """None if they would not come back exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        whole: Packed = np.rint(values * divisor).astype(np.int32)
    missing = np.isnan(values)
    if not (missing | ((whole / divisor == values) & (whole != _MISSING))).all():
        return None
    whole[missing] = _MISSING
    return whole


def unpacked(whole: Packed, divisor: float) -> Floats:
    values = whole / divisor
    if len(whole) and whole.min() == _MISSING:
        values[whole == _MISSING] = np.nan
    return values


class GrowingColumn:
    """Room that is never written costs no memory, so a generous guess spares a final copy."""

    def __init__(self, likely_rows: int) -> None:
        self.divisor = 1.0 if likely_rows > limits.FRUGAL_ROWS else None
        self._room: NDArray[Any] = np.empty(int(1.25 * likely_rows), np.int32 if self.divisor else float)
        self._used = 0

    @property
    def stored(self) -> Floats | Packed:
        return self._room[: self._used]

    def extend(self, more: Floats) -> None:
        addition = packed(more, self.divisor) if self.divisor else more
        if addition is None:
            self._repack(more)
            return
        used = self._used + len(more)
        if used > len(self._room):
            self._move(self.stored, 2 * used)
        self._room[self._used : used] = addition
        self._used = used

    def _repack(self, more: Floats) -> None:
        """These need more decimals than the earlier ones, or cannot be packed at all."""
        assert self.divisor
        values = np.concatenate([unpacked(self.stored.astype(np.int32, copy=False), self.divisor), more])
        divisor = next((each for each in _DIVISORS[self.divisor < _DIVISORS] if packed(more, each) is not None), None)
        whole = packed(values, divisor) if divisor else None
        self.divisor = None if whole is None else divisor
        self._move(values if whole is None else whole, max(len(self._room), len(values)))

    def _move(self, stored: Floats | Packed, room: int) -> None:
        self._room = np.empty_like(stored, shape=room)
        self._used = len(stored)
        self._room[: self._used] = stored
