"""What every format offers to the one path that cleans rows and types columns."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import time, timedelta

from audit.tables.cells.first_rows import FirstRows
from audit.tables.cells.stored import Cells
from audit.tables.table import Inferred, Topic

EMPTY = "empty row"
NOTE = "note or comment"
TOTALS = "totals row"
IN_UTC = "The times in {} are read in UTC, which may change their dates. Remove the zone to keep the local ones."


class Source(ABC):
    """A header and the rows below it. Columns are known by position, as names may repeat."""

    header: tuple[str, ...]
    first_rows: FirstRows
    tail: list[list[str]]  # the last rows, each as wide as the header; known after the first `read`
    first_row = 1
    likely_rows = 0  # a guess before reading, where that helps
    has_empty_rows = True
    encoding_is_guessed = False
    above: Sequence[Sequence[str]] = ()  # the rows that stand directly on the header

    def __init__(self, name: str) -> None:
        self.name = name
        self.notes: list[Inferred] = []
        self.dropped: Counter[str] = Counter()
        self.stored_codes: dict[str, dict[str, str]] = {}  # for each coded column that is read: the code of each label

    def note(self, topic: Topic, wording: str, value: str = "", *, debatable: bool = False) -> None:
        self.notes.append(Inferred(topic, wording, value, debatable=debatable))

    def note_durations(self, cells: Iterable[object], position: int) -> None:
        if any(isinstance(cell, time | timedelta) for cell in cells):
            self.note("unit", f"The durations in '{self.header[position]}' are read as days.", debatable=True)

    @abstractmethod
    def read(self, positions: Collection[int], verbatim: Collection[int] = ()) -> dict[int, Cells]:
        """The cells of those columns. The `verbatim` ones keep digits that a float would lose."""

    def expect(self, positions: Collection[int]) -> None:  # noqa: B027
        """These columns will be asked for later. A source that must parse whole rows can read them on its way."""

    def locator(self) -> Callable[[int], str]:
        """From a row to its place in the source. It outlives the source, so it must not hold on to it."""
        first = self.first_row
        return lambda row: f"row {first + row}"

    def follows_a_skipped_line(self, row: int) -> bool:
        """Whether an empty line stands above it, which `read` gives no row for."""
        return False

    @property
    def markers(self) -> set[str]:
        """The spellings of missing that `read` leaves in text, though they stand in number columns too."""
        return self.first_rows.markers

    @property
    def decimal(self) -> str | None:
        """The decimal mark that the table as a whole proves."""
        return next(iter(self.first_rows.decimals)) if len(self.first_rows.decimals) == 1 else None

    @property
    def may_group_with_points(self) -> bool:
        """Whether 1.234 could be over a thousand."""
        return "," in self.first_rows.decimals
