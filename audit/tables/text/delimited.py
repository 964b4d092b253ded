"""CSV and its relatives, parsed block by block on several threads."""

import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

import pyarrow as pa

from audit.common.errors import AuditError
from audit.records.plan import Reading
from audit.tables.cells import arrow
from audit.tables.cells.first_rows import EDGE_ROWS
from audit.tables.cells.source import EMPTY, NOTE, Source
from audit.tables.cells.spelling import are_lists, is_marker, is_note
from audit.tables.cells.stored import Cells, from_dictionary
from audit.tables.packing import GrowingColumn
from audit.tables.table import Numbers, Wanted
from audit.tables.text import records
from audit.tables.text.blocks import TextFile, usual_line_ends
from audit.tables.text.dialect import sniff
from audit.tables.text.parser import TEXT, ParsedBlock, Parser

HEAD_BYTES = 1 << 18
MOST_THREADS = 8
MOST_MISFITS = 1000
_PLAIN = re.compile(r"[-+]?[0-9]*[.,]?[0-9]*([eE][-+]?[0-9]+)?")


def _line_of(row: int, starts: Sequence[int], lines: Sequence[Sequence[int]]) -> int:
    batch = bisect_right(starts, row) - 1
    return lines[batch][row - starts[batch]]


class Delimited(Source):
    has_empty_rows = False

    def __init__(self, file: TextFile, wanted: Wanted, reading: Reading) -> None:
        super().__init__(file.path.name)
        self._file = file
        self._reading = reading
        self._wanted = wanted
        head = self._head()
        self.likely_rows = int(file.path.stat().st_size * head.count("\n") / len(head))
        self._dialect = dialect = sniff(head, self.name, wanted, reading)
        self.header = dialect.header
        self.first_rows = dialect.first_rows
        self.notes = list(dialect.notes)
        self.above = dialect.above
        self.encoding_is_guessed = file.encoding == "cp1252" and not reading.encoding
        self._empty_lines: set[int] = set()
        self._markers = set() if dialect.quotes_labels else set(self.first_rows.markers)
        self._first_rows_of_batches: list[int] = []
        self._lines: list[Sequence[int]] = []  # of each batch's rows
        self._expected: set[int] = set()
        self._read_ahead: dict[int, Cells] = {}

    def _head(self) -> str:
        with closing(self._file.pieces()) as pieces:
            head = b""
            for piece in pieces:
                head += piece
                if len(head) > HEAD_BYTES:
                    break
        head = usual_line_ends(head)
        text = head[: head.find(b"\n", HEAD_BYTES) + 1 or None].decode()
        if not text.strip():
            raise AuditError(f"{self.name} is empty.")
        if "\0" in text.partition("\n")[0]:
            raise AuditError(
                f"{self.name} is not a table in a known format. If it is text, name its encoding with --encoding."
            )
        return text

    @property
    def markers(self) -> set[str]:
        return self._markers

    @property
    def may_group_with_points(self) -> bool:
        hinted = self._dialect.separator == ";" if len(self.header) > 1 else self._wanted.points_may_group
        return super().may_group_with_points or hinted

    def locator(self) -> Callable[[int], str]:
        starts = self._first_rows_of_batches
        lines = self._lines
        return lambda row: f"line {_line_of(row, starts, lines)}"

    def follows_a_skipped_line(self, row: int) -> bool:
        return _line_of(row, self._first_rows_of_batches, self._lines) - 1 in self._empty_lines

    def expect(self, positions: Collection[int]) -> None:
        self._expected = set(positions)

    def read(self, positions: Collection[int], verbatim: Collection[int] = ()) -> dict[int, Cells]:
        if ready := self._read_ahead.keys() & set(positions) - set(verbatim):
            rest = set(positions) - ready
            return {at: self._read_ahead.pop(at) for at in ready} | (self.read(rest, verbatim) if rest else {})
        ahead = self._expected - set(positions)
        self._expected = set()
        wanted = {*positions, *ahead}
        decimal = self._reading.decimal or self.decimal or (None if self.may_group_with_points else ".")
        numbers = {position for position in wanted if position not in verbatim and self._looks_plain(position)}
        parser = Parser(self.name, self._dialect, sorted(wanted), numbers, self._markers, decimal, ahead)
        cells = self._scan(parser)
        self._read_ahead |= {position: cells.pop(position) for position in ahead & cells.keys()}
        # A column that stopped being plain numbers part of the way down is read again, all as text.
        if changed := set(positions) - set(cells):
            cells |= self.read(changed, changed)
        if self._file.encoding == "cp1252" and not self._reading.encoding:
            self.note("encoding", "The text is not UTF-8 and is read as Windows-1252.")
        if decimal == "," and not self._reading.decimal:
            self.note("decimal", "The comma is read as the decimal mark.")
        return cells

    def _looks_plain(self, position: int) -> bool:
        cells = self.first_rows.columns[position] if self.first_rows.rows else set()
        if are_lists(cells):
            return False
        has_numbers = position in self.first_rows.number_columns
        return all(_PLAIN.fullmatch(cell) or (has_numbers and is_marker(cell)) for cell in cells)

    def _batches(self, parser: Parser) -> Iterator[ParsedBlock]:
        """In order, with only a few in memory."""
        threads = min(pa.cpu_count(), MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[ParsedBlock]] = deque()
            for block in self._file.blocks(self._dialect.separator, self._dialect.skip):
                pending.append(pool.submit(parser.parse, *block))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _scan(self, parser: Parser) -> dict[int, Cells]:
        floats = {position: GrowingColumn(self.likely_rows) for position in parser.numbers}
        texts: dict[int, list[pa.Array]] = {position: [] for position in parser.positions}
        passed_over = records.Records()
        last_texts = deque[bytes](maxlen=2)
        self._first_rows_of_batches = []
        self._lines = []
        for batch in self._batches(parser):
            if batch.records:
                passed_over.skipped |= batch.records.skipped
                passed_over.misfits += batch.records.misfits
                if len(passed_over.misfits) > MOST_MISFITS:
                    raise records.misfit_error(passed_over.misfits, self._dialect, self.name)
            if batch.has_bare_markers:
                self.note("missing", "Labels stand in quotes, so an NA or the like without quotes is read as missing.")
            if batch.table.num_rows:
                self._index(batch)
                last_texts.append(batch.text)
                for position, column in zip(parser.positions, batch.table.columns, strict=False):
                    for chunk in column.chunks:
                        if chunk.type == TEXT:
                            texts[position].append(chunk)
                        else:
                            floats[position].extend(arrow.floats(chunk))
        self._account_for(passed_over)
        self.tail = self._last_rows(b"".join(last_texts))
        cells: dict[int, Cells] = {}
        for position in parser.positions:
            if position in parser.numbers:
                cells[position] = Numbers(floats[position].stored, divisor=floats[position].divisor)
            elif position not in floats or not len(floats[position].stored):
                cells[position] = from_dictionary(pa.chunked_array(texts.pop(position), TEXT))
        return cells

    def _index(self, batch: ParsedBlock) -> None:
        self._first_rows_of_batches.append(self._first_rows_of_batches[-1] + len(self._lines[-1]) if self._lines else 0)
        in_step = range(batch.first_line, batch.first_line + batch.table.num_rows)
        self._lines.append(batch.records.lines if batch.records else in_step)

    def _account_for(self, passed_over: records.Records) -> None:
        """Lines that are no rows: notes may follow the table, and nothing else may differ from it in width."""
        last_line = self._lines[-1][-1] if self._lines else 0
        misfits = [found for found in passed_over.misfits if not (0 < last_line < found.line and is_note(found.cells))]
        if misfits:
            raise records.misfit_error(misfits, self._dialect, self.name)
        if not self._lines:
            raise AuditError(f"{self.name} has no rows of data.")
        self._empty_lines = {line for line, reason in passed_over.skipped.items() if reason == EMPTY}
        reasons = [reason for line, reason in passed_over.skipped.items() if line < last_line or reason != EMPTY]
        self.dropped = Counter(reasons + [NOTE] * len(passed_over.misfits))

    def _last_rows(self, text: bytes) -> list[list[str]]:
        """`text` starts with a record. Its last lines do too, unless a cell spans lines."""
        last_lines = text.rsplit(b"\n", EDGE_ROWS + 1)[-EDGE_ROWS - 1 :]
        if not any(line.count(b'"') % 2 for line in last_lines) and all(
            line.count(self._dialect.separator.encode()) >= self._dialect.width - 1 for line in last_lines[:-1]
        ):
            text = b"\n".join(last_lines)
        rows = deque(records.split(text, 1, self._dialect, self.name), maxlen=EDGE_ROWS)
        return [cells[: len(self.header)] for _, _, cells in rows]
