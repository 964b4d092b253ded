"""Text to dates, under both orders of day and month at once."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from audit.common.arrays import Floats, Mask
from audit.tables.cells import arrow

FIRST_SHORT_YEAR = 1969  # POSIX reads 69 as 1969, and 68 as 2068
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = (
    "(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)[.]?"
)
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MONTH = "(?P<month>[0-9]{1,2})"
_YEAR = "(?P<year>[0-9]{4})"
_NEAR_YEAR = "(?P<year>(?:1[6-9]|2[01])[0-9]{2})"  # without a day, 4417-03 is more likely a code
_ANY_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_TIME = (
    "(?:(?:t|,? +|:)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.][0-9]+)?))?"
    " ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<zone>[-+][0-9]{2}(?::?[0-9]{2})?)?)?"
)
_FORMS = (
    f"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}",
    f"(?P<left>[0-9]{{1,2}})[-/](?P<right>[0-9]{{1,2}})[-/]{_ANY_YEAR}{_TIME}",
    f"(?P<left>[0-9]{{1,2}})[.] ?(?P<right>[0-9]{{1,2}})[.] ?{_YEAR}{_TIME}",
    f"(?P<left>[0-9]{{2}})[.](?P<right>[0-9]{{2}})[.](?P<year>[0-9]{{2}}){_TIME}",
    f"{_WEEKDAY}{_DAY}[-/. ]*{_NAME}[-/, ]*{_ANY_YEAR}{_TIME}",
    f"{_WEEKDAY}{_NAME}[-/ ]{_DAY}[-/, ]+{_ANY_YEAR}{_TIME}",
    f"{_YEAR}[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
    f"{_NAME}[-/, ]*{_YEAR}",
    f"{_NAME}-(?P<year>[0-9]{{2}})",
    f"{_NEAR_YEAR}(?:[-/]|[- ]?m){_MONTH}",
    f"{_MONTH}[-/]{_NEAR_YEAR}",
    f"{_NEAR_YEAR}[-/: ]?q(?P<quarter>[1-4])",
    f"q(?P<quarter>[1-4])[-/ ]?{_NEAR_YEAR}",
    f"{_NEAR_YEAR}-?w(?P<week>[0-9]{{2}})",
)
# These are numbers unless the column is declared to hold dates.
_COMPACT_FORMS = (f"{_NEAR_YEAR}(?:(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}})?)?",)
HAS_OFFSET = re.compile(r":\d\d.*[-+](?!00(:?00)?$)\d\d(:?\d\d)?$")
HAS_DATE_PARTS = re.compile(
    rf"(?i)^\d+[-/.] ?\d|^\d{{4}}\W?[qmw]\d|^q\d\W?\d{{4}}|\d\W*{_NAME}|\b({'|'.join(_MONTHS)}).*\d"
)


@dataclass(frozen=True, eq=False)
class ParsedDates:
    by_order: dict[str, Floats]  # days since 1970 under "dmy" and "mdy"; NaN where the word is no date
    short_year: Mask
    period: Mask  # it names a week, a month or a quarter, and no day


def parse(
    words: pa.Array, sample: Sequence[str], *, declared: bool = False, first_year: int = FIRST_SHORT_YEAR
) -> ParsedDates:
    nowhere = np.zeros(len(words), np.bool_)
    parsed = ParsedDates({order: np.full(len(words), np.nan) for order in ("dmy", "mdy")}, nowhere, nowhere.copy())
    if not declared and (not any(map(HAS_DATE_PARTS.search, sample)) or _are_seasons(sample)):
        return parsed

    words = pc.ascii_lower(pc.utf8_trim_whitespace(pc.replace_substring_regex(words, r"\p{Zs}+", " ")))
    rest = np.arange(len(words))
    for form in _FORMS + (_COMPACT_FORMS if declared else ()):
        if not len(rest):
            break
        found = pc.extract_regex(words, f"^{form}$")
        fits = arrow.mask(found.is_valid())
        positions = rest[fits]
        rest = rest[~fits]
        words = words.filter(found.is_null())
        found = found.drop_null()
        parts = {field.name: _part(field.name, found.field(field.name)) for field in found.type}
        parsed.period[positions] = np.isnan(parts.get("day", parts.get("left", np.nan)))
        parsed.short_year[positions] = parts["year"] < 100
        parts["year"] = np.where(parts["year"] < 100, first_year + (parts["year"] - first_year) % 100, parts["year"])
        for order, days in parsed.by_order.items():
            days[positions] = _days(parts, order)
    return parsed


def _are_seasons(sample: Sequence[str]) -> bool:
    """2010-11 and 2011-12 span two years each; they are not November and December."""
    spans = [found for word in sample if (found := re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", word))]
    return len(spans) > 1 and all((int(span[1]) + 1) % 100 == int(span[2]) for span in spans)


def _part(name: str, texts: pa.Array) -> Floats:
    encoded = texts.dictionary_encode()
    values = [_part_value(name, text) if text else np.nan for text in encoded.dictionary.to_pylist()]
    return np.array(values, np.float64)[arrow.codes(encoded.indices)]


def _part_value(name: str, text: str) -> float:
    if name == "name":
        return _MONTHS.index(text[:3]) + 1
    if name == "half":
        return 12 if text == "pm" else 0
    if name == "zone":
        return int(text[0] + "1") * (int(text[1:3]) * 60 + int(text[3:].lstrip(":") or 0))
    return float(text)


def _days(found: dict[str, Floats], order: str) -> Floats:
    parts = defaultdict(lambda: np.full(len(found["year"]), np.nan), found)
    year = parts["year"]
    if "left" in found:
        day, month = (parts["left"], parts["right"]) if order == "dmy" else (parts["right"], parts["left"])
    else:
        day = np.nan_to_num(parts["day"], nan=1)
        month = np.nan_to_num(found.get("name", found.get("month", 3 * parts["quarter"] - 2)), nan=1)
    first = _first_day(year, month)
    days = np.where((month >= 1) & (month <= 12) & (day >= 1), first + day - 1, np.nan)
    days[days >= _first_day(year, month + 1)] = np.nan
    if "week" in found:
        # ISO week 1 is the one that holds January 4; day 0 was a Thursday.
        monday = first + 3 - (first + 6) % 7
        return np.where((parts["week"] >= 1) & (parts["week"] <= 53), monday + 7 * (parts["week"] - 1), np.nan)
    seconds: Floats = days * 86_400 + _seconds(parts)
    return seconds / 86_400


def _first_day(year: Floats, month: Floats) -> Floats:
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    return months.astype("datetime64[D]").astype(np.float64)


def _seconds(parts: dict[str, Floats]) -> Floats:
    hour, minute, second, zone = (np.nan_to_num(parts[name]) for name in ("hour", "minute", "second", "zone"))
    hour = np.where(np.isnan(parts["half"]), hour, hour % 12 + parts["half"])
    return np.where(hour <= 24, hour * 3600 + (minute - zone) * 60 + second, np.nan)
