"""Numbers and dates as a table shows them."""

import re
from datetime import date, datetime, timedelta

from audit.common import prose


def figure(value: float | None, kind: str = "number", digits: int = 4) -> str:
    """One number as a table shows it."""
    if value is None:
        return prose.UNDEFINED
    match kind:
        case "p":
            text = "<0.001" if value < 0.001 else f"{value:.3f}"
        case "count":
            text = f"{value:z,.0f}" if value == round(value) else f"{value:z,.1f}"
        case "percent":
            text = "<0.1%" if 0 < value < 0.0005 else f"{value:z,.1%}"
        case "change":
            text = f"{value:+z,.1%}" if abs(value) < 1e4 else f"{prose.number(100 * value, 2, signed=True)}%"
        case "fixed" if abs(value) < 1e9:
            text = f"{value:z,.{digits}f}"
        case "stated":
            text = prose.exact(value)
        case "plain" if 1e-4 <= abs(value) < 1e10:  # without final zeros
            text = prose.exact(round(value) if abs(value) >= 1e3 else float(f"{value:.4g}"))
        case _ if 0 < abs(value) < 1e-4:  # one such value would otherwise widen its whole column
            text = f"{value:.{digits - 1}e}"
        case _:
            text = prose.number(value, digits)
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "−")


def day(when: str | float | date | None) -> str:
    """From a date, ISO 8601 text or days since 1970."""
    if when is None:
        return prose.UNDEFINED
    if isinstance(when, str):
        when = datetime.fromisoformat(when)
    elif not isinstance(when, date):
        when = date(1970, 1, 1) + timedelta(when)
    return f"{when.day} {when:%b} {when.year}"
