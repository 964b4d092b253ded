"""Text to numbers, under both decimal marks at once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from audit.common.arrays import Floats, Ints, Mask
from audit.tables.cells import arrow
from audit.tables.cells.spelling import DECORATED, NUMBER

_OPENS_AS_NUMBER = re.compile(r"\W*([A-Z]{1,2}\$|[A-Z]{3} )?\W*\d|(?i:\W?inf(inity)?$)")
_TYPOGRAPHY = {"[−–]": "-", r"\p{Zs}+": " "}
_FULL_WIDTH = {chr(ord(letter) + 0xFEE0): letter for letter in "0123456789.,-+%"}
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}


@dataclass(frozen=True, eq=False)
class ParsedNumbers:
    by_mark: dict[str, Floats]  # under each decimal mark; NaN where the word is no number
    unit_codes: Ints  # positions in `units`
    units: list[str]  # currency signs, percent signs and units; the first is ""

    @property
    def valid(self) -> Mask:
        either: Mask = ~np.isnan(np.fmax(self.by_mark["."], self.by_mark[","]))
        return either

    @property
    def ambiguous(self) -> Mask:
        point = self.by_mark["."]
        comma = self.by_mark[","]
        differ: Mask = (point < comma) | (point > comma)  # false where either is NaN
        return differ


def parse(words: pa.Array, stored: Floats | None, sample: Sequence[str]) -> ParsedNumbers:
    parsed = ParsedNumbers({mark: np.full(len(words), np.nan) for mark in NUMBER}, np.zeros(len(words), np.int32), [""])
    if any(map(_OPENS_AS_NUMBER.match, sample)):
        for mark, values in parsed.by_mark.items():
            values[:] = _bare(words, mark)
        if len(rest := np.flatnonzero(~parsed.valid)):
            _add_decorated(parsed, rest, _plain_typography(words.take(rest)))
    if stored is not None:
        for values in parsed.by_mark.values():
            np.copyto(values, stored, where=~np.isnan(stored))
    return parsed


def _bare(words: pa.Array, mark: str) -> Floats:
    values = np.full(len(words), np.nan)
    fits = pc.match_substring_regex(words, f"^(?:{NUMBER[mark]}|[-+]?(?i:inf|infinity))$")
    digits = words.filter(fits)
    for grouping in ("," if mark == "." else ".", " ", "'", "’"):
        digits = pc.replace_substring(digits, grouping, "")
    values[arrow.mask(fits)] = arrow.floats(pc.replace_substring(digits, ",", ".").cast(pa.float64()))
    return values


def _plain_typography(words: pa.Array) -> pa.Array:
    if not arrow.mask(pc.string_is_ascii(words)).all():
        for pattern, plain in _TYPOGRAPHY.items():
            words = pc.replace_substring_regex(words, pattern, plain)
        for wide, plain in _FULL_WIDTH.items():
            words = pc.replace_substring(words, wide, plain)
    return pc.utf8_trim(words, " \t\r\n\0\u200b\ufeff")


def _add_decorated(parsed: ParsedNumbers, positions: Ints, words: pa.Array) -> None:
    """Numbers with padding, currency signs, units or an accountant's minus."""

    for mark, values in parsed.by_mark.items():
        values[positions] = _bare(words, mark)
    rest = np.flatnonzero(~parsed.valid[positions])
    parts = pc.extract_regex(words.take(rest), DECORATED)
    positions = positions[rest][arrow.mask(parts.is_valid())]
    parts = parts.drop_null()

    def joined(*fields: str) -> tuple[list[str], Ints]:
        nothing = arrow.strings([""]).cast(words.type)[0]
        encoded = pc.binary_join_element_wise(*map(parts.field, fields), nothing).dictionary_encode()
        return encoded.dictionary.to_pylist(), arrow.codes(encoded.indices)

    signs, codes = joined("before", "inside", "close", "after")
    factors = np.array([_SIGNS.get(sign, np.nan) for sign in signs])[codes]
    for mark, values in parsed.by_mark.items():
        values[positions] = factors * _bare(parts.field("digits"), mark)
    units, codes = joined("currency", "unit")
    units = [unit.strip() for unit in units]
    parsed.units.extend(sorted(set(units) - {""}))
    parsed.unit_codes[positions] = np.array([parsed.units.index(unit) for unit in units], np.int32)[codes]
