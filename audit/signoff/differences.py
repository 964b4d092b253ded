"""Where two reports differ by more than two machines would."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

PRECISION = 1e-6
# What is left of a zero after rounding, as a number and as a sentence prints it.
NOISE = 1e-12
_PRINTED_NOISE = re.compile(r"[-+]?\d\.\d+e-(1[2-9]|[2-9]\d|\d{3})\b")
# Plot data is stored to a ten-thousandth of its range.
_PLOTTED = 1.01e-4
_EXCERPT = 60
_ABSENT = object()


@dataclass(frozen=True)
class Tolerance:
    relative: float = PRECISION
    absolute: float = NOISE

    def allows(self, stated: float, found: float) -> bool:
        return math.isclose(stated, found, rel_tol=self.relative, abs_tol=self.absolute)


def differences(stated: Any, found: Any, tolerance: Tolerance, place: str = "") -> Iterator[str]:
    """Both are parsed JSON. Tolerances follow what was found, which no edit can widen."""
    if isinstance(stated, dict) and isinstance(found, dict):
        for key in {**found, **stated}:
            own = _tolerance_of(key, found, tolerance)
            yield from differences(stated.get(key, _ABSENT), found.get(key, _ABSENT), own, f"{place}.{key}".lstrip("."))
    elif isinstance(stated, list) and isinstance(found, list):
        for index, (one, other) in enumerate(zip_longest(stated, found, fillvalue=_ABSENT)):
            yield from differences(one, other, tolerance, f"{place}[{_label(other, index)}]")
    elif not _agree(stated, found, tolerance):
        yield "{}: the report has {}, the rerun {}.".format(place, *_shown(stated, found))


def _tolerance_of(key: str, owner: dict[str, Any], outer: Tolerance) -> Tolerance:
    value = owner.get(key)
    if key in ("p_value", "p_classical", "robust_p_value") and isinstance(value, float):
        # A tail area magnifies the error of its statistic, and is never noise however small.
        return Tolerance(min(outer.relative * (2 - 2 * math.log(max(value, 1e-300))), 0.1), 1e-300)
    if key in ("estimate", "ci", "se") and (error := _standard_error(owner)):
        return replace(outer, absolute=outer.relative * error)
    if key in ("x", "y", "low", "high") and isinstance(value, list):
        known = [each for each in value if each is not None] or [0.0]
        return replace(outer, absolute=max(_PLOTTED * ((max(known) - min(known)) or abs(known[0])), NOISE))
    return outer


def _standard_error(owner: dict[str, Any]) -> float | None:
    errors = owner.get("se")
    return min(filter(None, errors.values() if isinstance(errors, dict) else [errors]), default=None)


def _agree(stated: Any, found: Any, tolerance: Tolerance) -> bool:
    if isinstance(stated, float) and isinstance(found, float):
        return tolerance.allows(stated, found)
    if isinstance(stated, str) and isinstance(found, str) and stated != found:
        return _PRINTED_NOISE.sub("0", stated) == _PRINTED_NOISE.sub("0", found)
    return bool(stated == found)


def _label(item: Any, index: int) -> str:
    if not isinstance(item, dict):
        return str(index)
    return " of ".join(filter(None, (item.get("check"), item.get("spec")))) or str(item.get("name", index))


def _shown(stated: Any, found: Any) -> list[str]:
    start = 0
    if isinstance(stated, str) and isinstance(found, str):
        shared = next(at for at, (one, other) in enumerate(zip_longest(stated, found)) if one != other)
        start = max(0, shared - _EXCERPT // 3)

    def show(value: Any) -> str:
        if isinstance(value, str):
            return f"'{'...' if start else ''}{value[start:][:_EXCERPT]}{'...' if value[start + _EXCERPT :] else ''}'"
        if isinstance(value, dict | list):
            return "an entry"
        return (
            "nothing" if value is _ABSENT or value is None else f"{value:.10g}" if type(value) is float else str(value)
        )

    return [show(stated), show(found)]
