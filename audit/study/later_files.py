"""Reading a test file or a night as the training file was read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from audit.common import limits
from audit.records.plan import Reading
from audit.tables.cells.spelling import is_null_word
from audit.tables.table import Column, Labels, Table, matches
from audit.tables.typing.labels import merge_key

type Levels = Mapping[str, Sequence[str]]  # of the training file, by column


def keeping_levels[R: Reading](reading: R, levels: Levels, text: Iterable[str] = ()) -> R:
    """Where NA was a level, it stays one. `text` columns stay text, which a short file may be too short to show."""
    kept = [f"{name}=" for name, words in levels.items() if any(map(is_null_word, words))]
    missing = {"missing": (*(reading.missing or ()), *kept)} if kept else {}
    return reading.model_copy(update={"types": dict.fromkeys(text, "text") | reading.types, **missing})


def named_as(table: Table, names: list[str]) -> Table:
    """The table with its columns named as a stored encoding names them, where they differ in case or spacing."""
    renamed = {found[0]: name for name in names if len(found := matches(name, table.header)) == 1}
    return replace(
        table,
        header=tuple(renamed.get(name, name) for name in table.header),
        columns={renamed.get(name, name): column for name, column in table.columns.items()},
        labels={renamed.get(name, name): column for name, column in table.labels.items()},
    )


def labelled_as(table: Table, levels: Levels) -> Table:
    """With training's spelling of each label, and all its levels, so that a row means the same in any company."""

    def respelt[C: Column](name: str, column: C) -> C | Labels:
        known = levels.get(name, ())
        return _with_levels(column, known) if isinstance(column, Labels) and 0 < len(known) <= limits.LEVELS else column

    return replace(
        table,
        columns={name: respelt(name, column) for name, column in table.columns.items()},
        labels={name: respelt(name, column) for name, column in table.labels.items()},
    )


def _with_levels(column: Labels, known: Sequence[str]) -> Labels:
    alike = defaultdict(list)
    for level in known:
        alike[merge_key(level)].append(level)
    spelled = [same[0] if len(same := alike[merge_key(level)]) == 1 else level for level in column.levels]
    position = {level: code for code, level in enumerate(dict.fromkeys([*known, *spelled]))}
    return Labels(np.array([*map(position.get, spelled), -1], np.int32)[column.codes], tuple(position))
