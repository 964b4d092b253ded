"""A coefficient's name as R, patsy, Stata or pandas spells it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from audit.formula.design import Design, Part

Key = tuple[str, ...]  # one spelling for each factor of a product, sorted

_INTERCEPTS = {"intercept", "(intercept)", "cons", "const", "constant"}
_REWRITES = (
    (r"""\bq\((["'])(.*?)\1\)""", r"\2"),
    (r"""[`"']|\bnp\.|(?<=\[)t\.""", ""),
    (r"\*\*", "^"),
    (r"\b(?:c|(?:as\.)?factor|relevel)\(([^(),]*)(?:,(?:[^()]|\([^()]*\))*)?\)", r"\1"),
    (r"\b(?:c|(?:as\.)?factor|relevel)\(([^(),]*)(?:,(?:[^()]|\([^()]*\))*)?\)", r"\1"),  # one may wrap another
    (r"^i\((.*)\)", r"\1"),
    (r"(?<=\d)\.0\]", "]"),
    (r"^c?o?\.(?=\D)|^c\.", ""),  # Stata's c.x and o.x
    (r"^(\d+)[bon]*\.(\D.*)", r"\2\1"),  # and its 2.x
    (r"[\s_.\[\]]", ""),
)


def _plain(spelling: str) -> str:
    plain = spelling.strip().casefold()
    for pattern, replacement in _REWRITES:
        plain = re.sub(pattern, replacement, plain)
    return "intercept" if plain in _INTERCEPTS else plain


def key_of(name: str) -> Key:
    parts = sorted(map(_plain, re.split(r"[:#]", name)))
    return (f"{parts[0]}^{len(parts)}",) if len(parts) > 1 and len(set(parts)) == 1 else tuple(parts)


def level_spellings(part: Part, level: str) -> list[str]:
    """With Stata's: by the code that the file stores, or as `encode` numbers text labels in their order."""
    variable = part.variable
    spellings = [f"{variable.name}[{level}]"]
    if codes := part.frame.table.stored_codes.get(variable.columns[0]):
        spellings += [f"{variable.name}[{codes[level]}]"] if level in codes else []
    elif not any(each.lstrip("-")[:1].isdigit() or each in ("True", "False") for each in variable.levels):
        spellings.append(f"{variable.name}[{sorted(variable.levels).index(level) + 1}]")
    return spellings


def _spellings(part: Part) -> list[list[str]]:
    if part.variable.kind != "factor":
        return [[name] for name in part.names]
    return [level_spellings(part, level) for level in part.variable.levels[not part.all_levels :]]


def columns_of(names: Sequence[str], design: Design) -> list[int | None]:
    """None for a name that fits no column, or several."""
    by_key: dict[Key, set[int]] = defaultdict(set)
    for piece, span in zip(design.pieces, design.spans, strict=True):
        for column, parts in enumerate(product(*map(_spellings, reversed(piece.parts))), span.start):
            for spelled in product(*parts):
                by_key[key_of(":".join(spelled) or "Intercept")].add(column)
    fitting = [{design.names.index(name)} if name in design.names else by_key[key_of(name)] for name in names]
    return [next(iter(columns)) if len(columns) == 1 else None for columns in fitting]


def omitted_level(names: Sequence[str], part: Part) -> str | None:
    """The one level of a factor that the names leave out, which is then their reference."""
    named = {word for name in names for word in key_of(name)}
    absent = [
        level
        for level in part.variable.levels
        if not any(set(key_of(spelling)) <= named for spelling in level_spellings(part, level))
    ]
    return absent[0] if len(absent) == 1 else None
