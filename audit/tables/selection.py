"""Which columns of a source are wanted, by position."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from audit.common import limits, prose
from audit.common.errors import AuditError
from audit.records.plan import ColumnType, Reading
from audit.tables.cells.source import Source
from audit.tables.cells.spelling import decimal_marks, quoted
from audit.tables.table import Wanted, loose, matches, resolve


@dataclass(frozen=True)
class Selection:
    named: set[int]
    labels: set[int]
    others: set[int]  # wanted only because everything is
    types: dict[int, ColumnType]
    dates: set[int]  # where a period is a date
    missing: dict[int, tuple[str, ...]]  # as declared for one column

    @property
    def positions(self) -> set[int]:
        return self.named | self.labels | self.others

    @property
    def verbatim(self) -> set[int]:
        return self.labels | {position for position, kind in self.types.items() if kind == "text"}


def select(source: Source, wanted: Wanted, reading: Reading) -> Selection:
    optional = set(map(loose, wanted.optional))

    def positions(names: Iterable[str]) -> dict[str, int]:
        needed = (name for name in sorted(names) if loose(name) not in optional or matches(name, source.header))
        return {name: _position(name, source) for name in needed}

    named = set(positions(wanted.names).values())
    labels = set(positions(wanted.labels).values())
    types = {position: reading.types[name] for name, position in positions(reading.types).items()}
    others = _others(source, named, wanted) if wanted.everything else set()
    dates = set(positions(wanted.dates).values()) | (others if wanted.lenient else set())
    missing: dict[int, tuple[str, ...]] = {}
    for name, position in positions(reading.missing_by_column).items():
        missing[position] = missing.get(position, ()) + reading.missing_by_column[name]
    return Selection(named, labels, others, types, dates, missing)


def _position(name: str, source: Source) -> int:
    if len(name) > limits.LABEL_CHARACTERS:
        raise AuditError(f"The column name {quoted(name)} has over {limits.LABEL_CHARACTERS:,} characters. Shorten it.")
    try:
        return source.header.index(resolve(name, source.header, source.name))
    except AuditError as error:
        if source.encoding_is_guessed and not "".join([name, *source.header]).isascii():
            raise AuditError(
                f"{error} The file is not UTF-8. If the names look garbled, give its encoding, as in --encoding cp1251."
            ) from error
        numbers = [column for column in source.header if decimal_marks(column)]
        if matches(name, source.header) or 2 * len(numbers) < len(source.header):
            raise
        raise AuditError(f"{error} If the file has no header, name its columns with --names.") from error


def _others(source: Source, named: set[int], wanted: Wanted) -> set[int]:
    ignored = {column for name in wanted.ignored for column in matches(name, source.header)}
    others = set()
    nameless = []
    for position, name in enumerate(source.header):
        if position in named or name in ignored:
            continue
        if not name or re.fullmatch(r"Unnamed: \d+(\.\d+)?", name):
            if source.first_rows.rows and source.first_rows.columns[position]:
                nameless.append(str(position + 1))
        elif wanted.lenient and source.header.count(name) > 1:
            source.note("left out", f"'{name}' is left out, as several columns have that name.")
        else:
            others.add(_position(name, source))
    if nameless:
        source.note("left out", f"Left out for want of a name, as an index has none: column {prose.listing(nameless)}.")
    return others
