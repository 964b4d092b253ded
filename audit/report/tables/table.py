"""A table as every format receives it: values as they are, with how each column should be shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from audit.common import prose
from audit.records.findings import Evidence
from audit.records.report import Compared

Cell = str | float | Compared | None
Kind = Literal["text", "formula", "number", "count", "percent", "change", "p", "fixed", "plain", "stated", "estimate"]


@dataclass(frozen=True)
class ReportColumn:
    heading: str
    values: Sequence[Cell]
    kind: Kind
    digits: int = 4
    most: int | None = None  # characters, past which a page cuts a text short

    @property
    def is_empty(self) -> bool:
        return all(value is None or value == "" for value in self.values)


@dataclass(frozen=True)
class ReportTable:
    title: str
    columns: Sequence[ReportColumn]
    note: str = ""
    marked: Sequence[bool] = ()  # the rows that stand out

    @property
    def shown(self) -> list[ReportColumn]:
        """A column with no value is left out, so that a table shows only what applies."""
        return [column for column in self.columns if not column.is_empty]

    def __bool__(self) -> bool:
        return bool(self.shown)


def words(heading: str, values: Iterable[str | None], most: int | None = None, kind: Kind = "text") -> ReportColumn:
    return ReportColumn(heading, list(values), kind, most=most)


def numbers(heading: str, values: Iterable[float | None], kind: Kind = "number", digits: int = 4) -> ReportColumn:
    return ReportColumn(heading, list(values), kind, digits)


def rest(shown: int, total: int, noun: str) -> str:
    """The note under a table that is cut short."""
    return f"{shown} of {prose.count(total, noun)}; `--detail full` shows them all." if shown < total else ""


def note(*sentences: object) -> str:
    return " ".join(str(sentence) for sentence in sentences if sentence)


def of_evidence(evidence: Evidence) -> ReportTable:
    columns = []
    for heading, cells in zip(evidence.headings, zip(*evidence.rows, strict=False), strict=False):
        is_text = any(isinstance(cell, str) for cell in cells)
        columns.append(ReportColumn(heading.label, cells, "text" if is_text else heading.kind, 3))
    adjusted = any(heading.label == "Adjusted p" for heading in evidence.headings)
    return ReportTable(evidence.title, columns, note(adjusted and "Adjusted p is multiplied by the number of tests."))
