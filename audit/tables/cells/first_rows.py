"""What the first rows of a table say about all its columns, read or not."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from audit.tables.cells.spelling import clean, decimal_marks, is_marker
from audit.tables.cells.stored import spell

EDGE_ROWS = 8


def sample_rows(width: int) -> int:
    return max(20, min(1000, 5000 // max(width, 1)))


@dataclass(frozen=True, eq=False)
class FirstRows:
    rows: Sequence[list[str]]  # each as wide as the header

    @classmethod
    def of_objects(cls, rows: Iterable[Sequence[object]]) -> FirstRows:
        # A stored number says nothing of the decimal mark of those kept as text, so its fraction is left out.
        return cls([[spell(cell // 1 if isinstance(cell, float) else cell) for cell in row] for row in rows])

    @cached_property
    def columns(self) -> list[set[str]]:
        """The distinct cells of each column, without blanks."""
        return [set(map(clean, set(cells))) - {""} for cells in zip(*self.rows, strict=True)]

    @cached_property
    def _marks(self) -> dict[int, list[str]]:
        """For the columns that hold mostly numbers, the decimal marks that each cell allows."""
        allowed = ([decimal_marks(cell) for cell in cells if not is_marker(cell)] for cells in self.columns)
        return {position: marks for position, marks in enumerate(allowed) if 2 * marks.count("") < len(marks)}

    @property
    def number_columns(self) -> set[int]:
        return set(self._marks)

    @cached_property
    def decimals(self) -> Counter[str]:
        """For each decimal mark, the columns in which some number proves it."""
        return Counter(mark for marks in self._marks.values() for mark in set(marks) if len(mark) == 1)

    @cached_property
    def has_blank_numbers(self) -> bool:
        """In a row that has other numbers."""
        blanks = (sum(not cells[position].strip() for position in self._marks) for cells in self.rows)
        return any(0 < count < max(len(self._marks), 2) for count in blanks)

    @cached_property
    def markers(self) -> set[str]:
        """How the number columns spell missing."""
        return {cell for position in self._marks for cell in self.columns[position] if is_marker(cell)}
