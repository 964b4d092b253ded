"""What typing a column needs besides its cells, and where it leaves its remarks."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from audit.common import prose
from audit.common.arrays import Mask
from audit.records.plan import ColumnType, Reading
from audit.tables.cells.source import Source
from audit.tables.cells.spelling import quoted
from audit.tables.cells.stored import Texts
from audit.tables.table import ColumnError, Inferred, Topic


@dataclass(frozen=True)
class Context:
    name: str
    declared: ColumnType | None
    source: Source
    reading: Reading
    locate: Callable[[int], str]
    markers: set[str]  # how the table's number columns spell missing; shared by all columns
    wants_dates: bool = False  # a period such as 2010Q4 is then a date, and otherwise a label
    own_missing: tuple[str, ...] | None = None  # declared for this column alone
    notes: list[Inferred] = field(default_factory=list)  # without the column, so that several can share one

    def note(self, topic: Topic, wording: str, value: str = "", *, debatable: bool = False) -> None:
        self.notes.append(Inferred(topic, wording, value, debatable=debatable))

    @property
    def missing(self) -> tuple[str, ...]:
        """Every spelling of missing that is declared."""
        return (*(self.reading.missing_everywhere or ()), *(self.own_missing or ()))

    @property
    def missing_numbers(self) -> list[float]:
        numbers = []
        for marker in self.missing:
            with suppress(ValueError):
                numbers.append(float(marker))
        return numbers

    def type_option(self, kind: ColumnType) -> str:
        return f"--types {shlex.quote(f'{self.name}={kind}')}"

    @property
    def as_text(self) -> str:
        return f"read the column as labels with {self.type_option('text')}"

    def refuse(self, faulty: Mask, fault: str, fix: str) -> ColumnError:
        """Names the first faulty row."""
        count = int(faulty.sum()) - 1
        more = f" ({prose.count(count, 'more cell')} likewise)" if count else ""
        place = f"{self.source.name}, {self.locate(int(faulty.argmax()))}, column '{self.name}'"
        return ColumnError(f"{place}: {fault}{more}. {fix}.", self.name)

    def refuse_word(self, texts: Texts, faulty: Mask, fault: str, fix: str) -> ColumnError:
        rows = texts.rows_with(faulty)
        return self.refuse(rows, f"{quoted(texts.words[texts.codes[rows.argmax()]])} {fault}", fix)
