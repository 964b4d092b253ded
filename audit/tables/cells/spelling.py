"""How single cells are spelled. The patterns mean the same to Python and to Arrow."""

import re
import unicodedata
from collections.abc import Set

SPREADSHEET_ERRORS = frozenset(
    {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
DASHES = frozenset({"-", "--", "---", "–", "—"})
DATABASE_NULL = "\\N"
_NULL_WORDS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)"}
)  # as programs write
MARKERS = SPREADSHEET_ERRORS | DASHES | _NULL_WORDS | {"none", "nil", "missing", ".", "..", "...", "?", "\\n"}


def _unsigned(decimal: str, thousands: str) -> str:
    in_threes = (f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (thousands, " ", "['’]"))
    in_lakhs = f"[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    whole = "|".join(["[0-9]+", *in_threes, *([in_lakhs] if thousands == "," else [])])
    return f"(?:(?:{whole})(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][-+]?[0-9]+)?"


NUMBER = {".": "[-+]?" + _unsigned("[.]", ","), ",": "[-+]?" + _unsigned(",", "[.]")}

_CURRENCY = "(?:US|R|A|C|NZ|HK)?[$€£¥₹₩₽]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL) "
_UNIT = (
    "(?:%|[$€£¥₹₩₽]|°[CF]?|(?i:kg|mg|lbs?|oz|km|cm|mm|ft|ms|min|ml|hz|kwh?|kb|mb|gb|mph|km/h|sqft|m2|m²)"
    "|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr|zł)"
)
# A one-letter unit needs its space: 5m may be five million, and 3g a network.
DECORATED = (
    f"^(?P<before>[-+(]?) ?(?P<currency>(?:{_CURRENCY})?) *(?P<inside>[-+(]?)"
    "(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?(?:[eE][-+]?[0-9]+)?)"
    f"(?P<close>[-)]?)(?P<unit>(?: ?{_UNIT}| [gmshlLVW])?)(?P<after>[)]?)$"
)
_DECORATED = re.compile(DECORATED)
_NUMBER = {mark: re.compile(pattern) for mark, pattern in NUMBER.items()}


def clean(text: str) -> str:
    """Without padding, line breaks and invisible characters, with accents in one form."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", re.sub("[\0\u200b\ufeff]", "", text))
    return " ".join(text.split())


def clean_name(name: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", name.replace("\ufeff", "")).strip())


def is_marker(text: str) -> bool:
    """Whether a cleaned cell is a usual spelling of missing."""
    return text.casefold() in MARKERS


def is_null_word(text: str) -> bool:
    """Nan and Nat are names."""
    return text.casefold() in _NULL_WORDS and text not in ("Nan", "Nat", "Na")


def decimal_marks(text: str) -> str:
    """The decimal marks under which a cleaned cell is a number: ".", ",", both or neither."""
    found = _DECORATED.match(text)
    digits = found["digits"] if found else text
    return "".join(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(digits))


def are_lists(words: Set[str]) -> bool:
    """Whether each comma parts two answers, in rising order, that also stand alone. 1,5 and 2,5 are halves."""
    pairs = [word.split(",") for word in words if "," in word]
    if not all(len(pair) == 2 and all(part.isdecimal() and part in words for part in pair) for pair in pairs):
        return False
    return all(int(first) < int(last) for first, last in pairs) and len({last for _, last in pairs}) > 1


def is_note(cells: list[str]) -> bool:
    """Whether a row reads as a remark under a table."""
    filled = [text for text in map(clean, cells) if text]
    if not filled:
        return False
    opens_as_one = re.match(r"(?i)(sources?|notes?|quelle) ?:|# |```|\(\d+ rows?\b", filled[0])
    return bool(opens_as_one) or (len(filled) == 1 and len(re.findall(r"[^\W\d]{2,}", filled[0])) >= 3)


def quoted(text: str) -> str:
    """A cell as it stands in a message."""
    shown = "".join(letter if letter.isprintable() else "�" for letter in clean(text)[:61])
    return f"'{shown}'" if len(shown) <= 60 else f"'{shown[:59]}…'"
