"""Numbers and lists as they stand in a sentence."""

import math
from collections.abc import Iterable

UNDEFINED = "–"


def number(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    """`digits` significant figures, all whole digits kept, and an exponent only for extreme sizes."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if value == 0:
        return "0"
    sign = "+" if signed else ""
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    if not -5 <= exponent < 12:
        return f"{value:{sign}.{digits - 1}e}"
    grouped = "," if exponent > 3 else ""  # years take no comma
    return f"{value:{sign}{grouped}.{max(0, digits - 1 - exponent)}f}"


def told_apart(first: float, second: float) -> tuple[str, str]:
    """With four digits, or up to six if it takes that for them to differ."""
    digits = next((digits for digits in (4, 5, 6) if number(first, digits) != number(second, digits)), 4)
    return number(first, digits), number(second, digits)


def exact(value: float) -> str:
    """A value from the data or the plan, without padding zeros."""
    return f"{value + 0.0:,.10g}" if abs(value) >= 1e4 else f"{value + 0.0:.6g}"


def rounded(value: float, scale: float) -> float:
    """A round number near the value, within about a tenth of the scale."""
    return round(value, -math.floor(math.log10(scale / 5))) + 0.0 if scale > 0 else value


def percent(share: float | None) -> str:
    if share is None or not math.isfinite(share):
        return UNDEFINED
    if 0 < abs(share) < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1:
        return "over 99.9%"
    whole = share == 0 or 0.0995 <= abs(share) < 0.985 or abs(share) >= 1
    return f"{share + 0.0:,.{0 if whole else 1}%}"


def p_value(p: float | None) -> str:
    """With its relation, as in "p = 0.031" or "p < 0.001"."""
    if p is None or not math.isfinite(p):
        return "p undefined"
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def capitalised(text: str) -> str:
    """Unlike str.capitalize, it leaves RMSE and names as they are."""
    return text[:1].upper() + text[1:]


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int = 5, word: str = "and") -> str:
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def total(value: float) -> str:
    """An expected count: whole from 100 up."""
    return f"{value:,.0f}" if abs(value) >= 100 else number(value)
