"""Axes: a range for some values, and round ticks within it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

Ticks = list[tuple[float, str]]

_MARGIN = 0.045
_EPOCH = datetime(1970, 1, 1)
_CALENDAR = ((date.min - _EPOCH.date()).days + 1, (date.max - _EPOCH.date()).days - 1)
_DAY_STEPS = (*(minutes / 1440 for minutes in (1, 5, 15, 30, 60, 180, 360, 720)), 1, 2, 3, 7, 14)
_MONTH_STEPS = (1, 2, 3, 6, *(12 * years for years in (1, 2, 5, 10, 20, 50, 100, 500, 5000)))
_UNITS = ((1e12, "tn"), (1e9, "bn"), (1e6, "m"))


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool
    labels: Ticks

    def share(self, value: float | None) -> float:
        """How far along the axis a value lies, from 0 to 1; NaN for one that cannot be shown."""
        if value is None or (self.log and value <= 0):
            return math.nan
        return ((math.log10(value) if self.log else value) - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> Ticks:
        return [(self.share(value), label) for value, label in self.labels if 0 <= self.share(value) <= 1]


def scale_for(values: Iterable[float | None], kind: str, room: int) -> Scale:
    """`room` is the most ticks that should be labelled."""
    known = [value for value in values if value is not None]
    if kind == "log":
        low, high = _padded([math.log10(value) for value in known if value > 0])
        return Scale(low, high, True, _log_ticks(low, high, room))
    low, high = _padded(known)
    dated = kind == "date" and _CALENDAR[0] < low and high < _CALENDAR[1]
    return Scale(low, high, False, _date_ticks(low, high, room) if dated else _round_ticks(low, high, room))


def _padded(values: Sequence[float]) -> tuple[float, float]:
    low = min(values, default=0.0)
    high = max(values, default=0.0)
    size = max(abs(low), abs(high))
    margin = (high - low) * _MARGIN if high - low > max(1e-11 * size, 1e-290) else min(size / 2, max(1, size / 1e4))
    margin = margin if margin > 1e-290 else 1
    return low - margin, high + margin


def _multiples(low: float, high: float, step: float) -> list[float]:
    return [times * step for times in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _round_ticks(low: float, high: float, room: int) -> Ticks:
    """The finest round step that fits; long labels take the room of several."""
    power = 10.0 ** math.floor(math.log10((high - low) / room))
    ticks: Ticks = []
    for step in (power * factor for factor in (10, 5, 2, 1)):
        finer = [(value, _label(value, step, max(-low, high))) for value in _multiples(low, high, step)]
        if len(ticks) > 1 and sum(max(1, (len(label) + 2) / 7) for _, label in finer) > room:
            break
        ticks = finer
    return ticks


def _label(value: float, step: float, size: float) -> str:
    if value == 0:
        return "0"
    if not 1e-4 <= size < 1e15:
        mantissa, _, exponent = f"{value:.11e}".partition("e")
        text = f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"
    else:
        unit, suffix = next((pair for pair in _UNITS if size >= pair[0] and step >= pair[0] / 10), (1, ""))
        decimals = max(0, -math.floor(math.log10(step / unit) + 1e-9))
        text = f"{value / unit:{',' if size >= 1e4 else ''}.{decimals}f}{suffix}"
    return text.replace("-", "−")


def _log_ticks(low: float, high: float, room: int) -> Ticks:
    if high - low < 2:
        values = [factor * 10.0**power for power in range(math.floor(low), math.ceil(high)) for factor in (1, 2, 5)]
    else:
        values = [10.0**power for power in _multiples(low, high, math.ceil((high - low) / room))]
    return [(value, _label(value, value, value)) for value in values]


def _date_ticks(low: float, high: float, room: int) -> Ticks:
    if step := next((days for days in _DAY_STEPS if days >= (high - low) / room), None):
        days = _multiples(low, high, step) or [(low + high) / 2]
        moments = [(day, _EPOCH + timedelta(minutes=round(day * 1440))) for day in days]
        return [(day, f"{at:%H:%M}" if at.hour or at.minute else f"{at.day} {at:%b}") for day, at in moments]
    months = next(months for months in _MONTH_STEPS if months * 30.4 >= (high - low) / max(2.5, room - 1.5))
    first, last = (at.year * 12 + at.month - 1 for at in (_EPOCH + timedelta(low), _EPOCH + timedelta(high)))
    starts = [datetime(int(month // 12), int(month % 12) + 1, 1) for month in _multiples(first, last, months)]
    return [((at - _EPOCH).days, str(at.year) if months >= 12 else f"{at:%b %Y}") for at in starts]
