"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from audit.common import limits, prose
from audit.common.errors import AuditError
from audit.records.plan import Reading
from audit.tables.cells.first_rows import EDGE_ROWS, FirstRows, sample_rows
from audit.tables.cells.source import Source
from audit.tables.cells.stored import Cells, from_objects, spell
from audit.tables.cleaning.header import SEARCHED_ROWS, find_header, title_note
from audit.tables.formats.sprawl import sprawling_sheets
from audit.tables.table import Wanted, matches

Grid = Sequence[Sequence[object]]


class Sheet(Source):
    def __init__(self, name: str, title: str, grid: Grid, wanted: Wanted, reading: Reading) -> None:
        super().__init__(name)
        top = [[_name(cell) for cell in row] for row in grid[:SEARCHED_ROWS]]
        header = find_header(top, wanted, reading.names)
        self.title = title
        self.found = header.found
        self.header = header.names
        self.above = header.above
        self.first_row = header.body + 1
        self.notes = title_note(top, header, f"row {header.row + 1}")
        self._rows = grid[header.body :]
        self.first_rows = FirstRows.of_objects(self._rows[: sample_rows(len(self.header))])
        self.tail = [list(map(spell, row)) for row in self._rows[-EDGE_ROWS:]]
        self.width = len(grid[0])

    def read(self, positions: Collection[int], verbatim: Collection[int] = ()) -> dict[int, Cells]:
        if len(self.header) != self.width:
            raise AuditError(f"{self.name} has {self.width} columns, but --names gives {len(self.header)}.")
        for position in positions:
            self.note_durations((row[position] for row in self._rows[:1000]), position)
        return {position: from_objects(row[position] for row in self._rows) for position in positions}


def _name(cell: object) -> str:
    return spell(cell).removesuffix("T00:00:00")


def open_sheet(path: Path, wanted: Wanted, reading: Reading) -> Sheet:
    """The sheet that is named, else the first one that holds most of the wanted columns."""
    sprawling = sprawling_sheets(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = []
            titles = _candidates(book, path.name, reading.sheet)
            for title in titles:
                if title not in sprawling and (grid := _grid(book, title)):
                    sheets.append(Sheet(path.name, title, grid, wanted, reading))
    except CalamineError as error:
        raise AuditError(
            f"Cannot read {path.name} as a workbook: {error}. If it has a password, save it without one."
        ) from error
    for title in sprawling.keys() & titles:
        # A later sheet is passed over only where an earlier one has every column.
        earlier = titles[: titles.index(title)]
        if not any(sheet.title in earlier and sheet.found >= len(wanted.names | wanted.labels) for sheet in sheets):
            raise AuditError(
                f"Sheet '{title}' of {path.name} reaches to cell {sprawling[title]}, across more than "
                f"{limits.EMPTY_SHEET_CELLS:,} empty cells. Delete the stray cells, or name another sheet with --sheet."
            )
    if not sheets:
        raise AuditError(f"{path.name} is empty." if reading.sheet is None else f"Sheet '{reading.sheet}' is empty.")
    best = max(sheets, key=lambda sheet: (sheet.found, bool(sheet.first_rows.number_columns)))
    if rivals := [f"'{sheet.title}'" for sheet in sheets if sheet is not best and sheet.found == best.found > 0]:
        best.note(
            "layout",
            f"Sheet '{best.title}' is read, and not {prose.listing(rivals, word='or')} with the same columns; "
            "--sheet chooses.",
            debatable=True,
        )
    elif best is not sheets[0]:
        best.note("layout", f"Sheet '{best.title}' is read.")
    return best


def _grid(book: CalamineWorkbook, title: str) -> Grid:
    """The rows keep their numbers; the empty columns on the left go."""
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        merges = []
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in merges:
        # A cell merged downwards holds for each of its rows, though only the first stores it.
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    margin = sheet.start[1] if sheet.start else 0
    return [row[margin:] for row in rows] if margin else rows


def _candidates(book: CalamineWorkbook, name: str, chosen: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if chosen is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    titles = [sheet.name for sheet in sheets]
    if found := matches(chosen, titles):
        return found
    if chosen.isdecimal() and 1 <= int(chosen) <= len(titles):
        return [titles[int(chosen) - 1]]
    known = prose.listing((f"'{title}'" for title in titles), 12)
    raise AuditError(f"{name} has no sheet '{chosen}'. Its sheets are {known}.")
