"""Operations on whole columns that are more than arithmetic."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from itertools import pairwise

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats, Ints
from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.functions import arguments, constants, function_of, sorted_numbers, switch
from audit.formula.syntax import Constant, Node
from audit.tables.table import Column, Labels, Numbers, loose
from audit.tables.typing.labels import merge_key

_TRUTH_LEVELS = ("False", "True")


def level_text(value: float | str | bool) -> str:
    """A constant of a formula, spelled as a level."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", " ".join(value.split()))
    return syntax.text(Constant(value))


def find_level(value: float | str | bool, levels: tuple[str, ...]) -> int | None:
    wanted = level_text(value)
    if wanted in levels:
        return levels.index(wanted)
    near = [code for code, level in enumerate(levels) if loose(level) == loose(wanted)]
    return near[0] if len(near) == 1 else None


def as_stored(number: float, values: Floats) -> float:
    """A constant as this column would hold it: in single precision, 0.2 is 0.20000000298."""
    with np.errstate(over="ignore"):
        single = np.float32(number)
    is_its_spelling = float(single) != number and float(str(single)) == number
    return float(single) if is_its_spelling and (values == float(single)).any() else number


def recoding(labels: Labels, levels: tuple[str, ...]) -> Ints:
    """For each of the column's codes, and last for missing, the position in `levels`; -1 for none.

    The reader merges spellings that differ in case or a closing period into each file's commonest, so two files
    may keep different ones.
    """
    position = {level: code for code, level in enumerate(levels)}
    present = set(labels.levels)
    respelt = {merge_key(level): code for level, code in position.items() if level not in present}
    codes = (position.get(level, respelt.get(merge_key(level), -1)) for level in labels.levels)
    return np.array([*codes, -1], dtype=np.int32)


def is_text(column: Column) -> bool:
    """True and false count as 1 and 0; other labels cannot."""
    return isinstance(column, Labels) and not set(column.levels) <= set(_TRUTH_LEVELS)


def truth(values: Floats) -> Labels:
    return Labels(np.where(np.isnan(values), -1, values).astype(np.int32), _TRUTH_LEVELS)


def connect(operands: Iterable[Floats], *, decisive: bool) -> Floats:
    """Or and and in three-valued logic: one decisive operand settles a row, even beside a missing one."""

    def pair(a: Floats, b: Floats) -> Floats:
        return np.where((a == decisive) | (b == decisive), float(decisive), np.maximum(a, b))

    return reduce(pair, operands)


def choose(test: Floats, yes: Labels, no: Labels) -> Labels:
    levels = tuple(sorted({*yes.levels, *no.levels}))
    codes = np.where(test != 0, *(recoding(side, levels)[side.codes] for side in (yes, no)))
    return Labels(np.where(np.isnan(test), -1, codes).astype(np.int32), levels)


def crossed(first: Labels, second: Labels) -> Labels:
    """A level for each pair that occurs."""
    known = ~(first.missing | second.missing)
    pairs, places = np.unique(
        first.codes[known].astype(np.int64) * len(second.levels) + second.codes[known], return_inverse=True
    )
    codes = np.full(len(known), -1, np.int32)
    codes[known] = places
    return Labels(
        codes,
        tuple(
            f"{first.levels[pair // len(second.levels)]}:{second.levels[pair % len(second.levels)]}" for pair in pairs
        ),
    )


def cut(call: Node, x: Floats) -> Labels:
    """As R's: a value outside the breaks has no level."""
    given = arguments(call)
    right = switch(call, "right", default=True)
    breaks = sorted_numbers(given["breaks"])
    if not 2 <= len(set(breaks)) == len(breaks) <= limits.LEVELS:
        raise AuditError(f"{syntax.text(call)} needs 2 to {limits.LEVELS:,} distinct breaks, as in cut(x, c(0, 5, 9)).")
    stored = [as_stored(point, x) for point in breaks]
    codes = np.searchsorted(stored, x, side="left" if right else "right") - 1
    codes[codes == len(breaks) - 1] = -1
    spellings = ([f"{point:.{digits}g}" for point in breaks] for digits in range(7, 18))
    points = next(spelling for spelling in spellings if len(set(spelling)) == len(breaks))
    levels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(points)]
    if switch(call, "include.lowest", default=False):
        open_end = 0 if right else len(levels) - 1
        codes[x == stored[0 if right else -1]] = open_end
        levels[open_end] = f"[{levels[open_end][1:-1]}]"
    if "labels" in given:
        levels = list(map(level_text, constants(given["labels"])))
        if not len(set(levels)) == len(levels) == len(breaks) - 1:
            raise AuditError(f"{syntax.text(call)} needs a label of its own for each of {len(breaks) - 1} intervals.")
    return Labels(codes.astype(np.int32), tuple(levels))


def days(text: str) -> float | None:
    """A date of a formula, as the table holds dates."""
    if re.fullmatch(r"[0-9]{4}(-[0-9]{2}){1,2}([ T][0-9]{2}(:[0-9]{2}){1,2})?", text):
        with suppress(ValueError):
            return float(np.datetime64(text, "s").astype(np.int64) / 86_400)
    return None


def date_part(call: Node, column: Column) -> Numbers:
    if not isinstance(column, Numbers) or not column.is_date:
        raise AuditError(f"{syntax.text(call)} needs a date. Declare the column as one with --types COLUMN=date.")
    day = np.floor(np.nan_to_num(column.values)).astype(np.int64)
    years, months = np.divmod(day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64), 12)
    # 1 January 1970 was a Thursday, and lubridate counts Sunday as 1.
    parts = {"year": 1970 + years, "quarter": months // 3 + 1, "month": months + 1, "wday": (day + 4) % 7 + 1}
    return Numbers(np.where(column.missing, np.nan, parts[function_of(call)]))
