"""From the words of a column to its levels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import Decimal

import numpy as np

from audit.common import prose
from audit.tables.cells.spelling import DATABASE_NULL, SPREADSHEET_ERRORS, is_marker, is_null_word, quoted
from audit.tables.cells.stored import Texts
from audit.tables.column_names import PLACE_NAME
from audit.tables.table import Labels
from audit.tables.typing.context import Context

_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]{1,400}(\.[0-9]*)?")
_CODE = re.compile(r"[-+]?(0[0-9]|[0-9]{16})")
_TRUTH = {"true": "True", "false": "False"}
_ANSWERS = {"yes", "no", "y", "n", "true", "false", "t", "f", "male", "female", "m"}
_ABBREVIATION = re.compile("[A-Z]{2,5}")
_DELIBERATE_SHARE = 0.02
_MOST_STRAYS = 0.25
_PUNCTUATION = str.maketrans("’\u2018–—", "''--")


def word_counts(texts: Texts) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in zip(texts.words.cleaned, texts.counts.tolist(), strict=True):
        if word and count:
            counts[word] = counts.get(word, 0) + count
    return counts


def numbered_labels(texts: Texts, context: Context) -> Labels | None:
    """For whole numbers and for codes that a float would change: 01234 is not 1234. None for other columns."""
    words = [word for word in word_counts(texts) if not is_marker(word)]
    if not words or not all(map(_PLAIN_NUMBER.fullmatch, words)):
        return None
    if any("." in word for word in words) and not any(map(_CODE.match, words)):
        return None
    missing = context.missing_numbers
    spelled = {word: _number_level(word) for word in words if float(word) not in missing}
    return _labels(texts, spelled)


def _number_level(word: str) -> str:
    level = word.rstrip("0").rstrip(".") if "." in word and not word.lstrip("+-").startswith("00") else word
    return level if _CODE.match(word) or "." in level else str(int(level))


def text_labels(texts: Texts, context: Context) -> Labels:
    counts = word_counts(texts)
    for marker in _missing_markers(counts, texts, context):
        del counts[marker]
    if all(word.casefold() in _TRUTH for word in counts):
        return _labels(texts, {word: _TRUTH[word.casefold()] for word in counts})
    if texts.categorical or context.declared == "text":
        return _labels(texts, {word: word for word in counts})
    return _labels(texts, _merged(counts, texts, context))


def _missing_markers(counts: Mapping[str, int], texts: Texts, context: Context) -> list[str]:
    """NA may be Namibia, and None may be no garage, so the rest of the table decides."""
    is_declared = context.reading.missing_everywhere is not None or context.own_missing is not None
    missing = []
    for word in filter(is_marker, counts):
        if word.casefold() in SPREADSHEET_ERRORS or word == DATABASE_NULL:
            missing.append(word)
        elif is_declared or texts.categorical:
            continue
        elif word in context.markers:
            missing.append(word)
            context.note("missing", f"{quoted(word)} in {{}} is read as missing, as it is in the number columns.")
        elif is_null_word(word) and not _is_a_level(word, counts, context):
            missing.append(word)
            wording = f"{quoted(word)} in {{}} is read as missing. To keep it as a label, give --missing COLUMN= ."
            context.note("missing", wording, debatable=True)
        elif word != "none":  # the plain English word, unlike Python's None
            wording = f"{quoted(word)} in {{}} is read as a label; if it means missing, name it with --missing."
            context.note("missing", wording, debatable=True)
    return missing


def _is_a_level(word: str, counts: Mapping[str, int], context: Context) -> bool:
    others = [other for other in counts if not is_marker(other)]
    if all(other.casefold() in _ANSWERS for other in others):
        return False
    if word == "NA" and (PLACE_NAME.search(context.name) or all(map(_ABBREVIATION.fullmatch, others))):
        return True
    share = counts[word] / sum(counts.values())
    # Where missing numbers are blank, a word that many rows have was written on purpose.
    return share > (_DELIBERATE_SHARE if context.source.first_rows.has_blank_numbers else _MOST_STRAYS)


def merge_key(word: str) -> str:
    """Equal for spellings of one label."""
    plain = word if word.isascii() else unicodedata.normalize("NFKC", word).translate(_PUNCTUATION)
    return plain.casefold().removesuffix(".") or word


def _merged(counts: Counter[str], texts: Texts, context: Context) -> dict[str, str]:
    """Each word's level: the commonest of the spellings that differ from it in form, case or a closing period."""
    levels = {word: word for word in counts}
    keys = list(map(merge_key, counts))
    if len(set(keys)) == len(keys):
        return levels
    groups = defaultdict(list)
    for key, word in zip(keys, counts, strict=True):
        groups[key].append(word)
    merges = []
    for key, spellings in groups.items():
        level, *others = sorted(spellings, key=lambda word: (-counts[word], len(word), word))
        if others and _case_may_matter(key, spellings):
            raise context.refuse_word(
                texts,
                np.array([word == others[0] for word in texts.words.cleaned]),
                f"differs from {quoted(level)} only in case, and may be another code",
                f"Spell them alike, or keep them apart with {context.type_option('text')}",
            )
        levels.update(dict.fromkeys(others, level))
        merges += [f"{quoted(other)} as {quoted(level)}" for other in others]
    context.note("labels", f"In {{}}, spellings of one label are merged: {prose.listing(merges)}.", debatable=True)
    return levels


def _case_may_matter(key: str, spellings: list[str]) -> bool:
    """As in the genotypes AA and Aa, or in generated ids."""
    if len({spelling.removesuffix(".") for spelling in spellings}) == 1:
        return False
    irregular = [
        word for word in spellings if word not in (word.lower(), word.upper(), word.title(), word.capitalize())
    ]
    return (len(key) > 1 and len(set(key)) == 1) or len({word.removesuffix(".") for word in irregular}) > 1


def _labels(texts: Texts, spelled: Mapping[str, str]) -> Labels:
    """`spelled` gives the level of each word that is not missing."""
    levels = list(dict.fromkeys(spelled.values()))
    if not texts.ordered:
        levels.sort()
        if all(map(_PLAIN_NUMBER.fullmatch, levels)):
            levels.sort(key=Decimal)
    position = {level: code for code, level in enumerate(levels)}
    recoded = [position[spelled[word]] if word in spelled else -1 for word in texts.words.cleaned]
    return Labels(np.array([*recoded, -1], np.int32)[texts.codes], tuple(levels))
