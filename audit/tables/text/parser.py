"""One block of a text file to Arrow columns."""

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from audit.common.errors import AuditError
from audit.tables.cells.spelling import clean, is_marker
from audit.tables.text import records
from audit.tables.text.dialect import Dialect

TEXT = pa.dictionary(pa.int32(), pa.string())
BARE_MARKERS = ("NA", "NaN", "NULL", "\\N", "#N/A", ".")
_NO_DECIMALS = "\x01"
_NOT_A_NUMBER = re.compile(r"In CSV column #(\d+): .*?invalid value '(.*)'", re.DOTALL)


@dataclass(frozen=True)
class ParsedBlock:
    table: pa.Table  # its columns are named by position
    first_line: int
    records: records.Records | None  # None if every line is one row
    text: bytes
    has_bare_markers: bool


@dataclass
class Parser:
    """Shared by the threads. `numbers` shrinks and `markers` grows as the blocks show what they hold."""

    name: str
    dialect: Dialect
    positions: list[int]
    numbers: set[int]
    markers: set[str]
    decimal: str | None  # with None, whole numbers alone are converted
    bystanders: set[int]  # columns that have no say in how the others are read

    def parse(self, first_line: int, lines: int, block: bytes) -> ParsedBlock:
        block = self._unpadded(block)
        table = self._convert(block, multiline=False)
        tidied = None
        if table is None or table.num_rows != lines or not self._is_regular(block, table):
            tidied = records.tidy(block, first_line, self.dialect, self.name)
            block = tidied.text
            table = self._convert(block or b"\n", multiline=True)
            if table is None or table.num_rows != len(tidied.lines):
                raise AuditError(f"{self.name} cannot be split into rows from line {first_line} on. Check its quotes.")
        return ParsedBlock(table, first_line, tidied, block, self._has_bare_markers(block, table))

    def _unpadded(self, block: bytes) -> bytes:
        if not self.dialect.padded:
            return block
        separator = self.dialect.separator.encode()
        if separator == b" ":
            return re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", block.replace(b"\t", b" "))
        return re.sub(b'(?<=%b) +(?=")' % re.escape(separator), b"", block)

    def _convert(self, block: bytes, *, multiline: bool) -> pa.Table | None:
        """None if the rows differ in width."""
        while True:
            numbers = set(self.numbers)
            markers = set(self.markers)
            try:
                return self._read(block, numbers, markers, multiline)
            except pa.ArrowInvalid as error:
                found = _NOT_A_NUMBER.search(str(error))
            if not found or int(found[1]) not in numbers:
                return None
            marker = clean(found[2])
            is_new = is_marker(marker) and marker not in markers and not self.dialect.quotes_labels
            if is_new and int(found[1]) in set(self.dialect.first_rows.number_columns) - self.bystanders:
                self.markers.add(marker)
            else:
                self.numbers.discard(int(found[1]))

    def _read(self, block: bytes, numbers: set[int], markers: set[str], multiline: bool) -> pa.Table:
        dialect = self.dialect
        nulls = ["", *(BARE_MARKERS if dialect.quotes_labels else markers)]
        # Fields past the header are read so that a value in them is seen.
        positions = [*self.positions, *range(len(dialect.header), dialect.width)]
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(dialect.width))), use_threads=False, block_size=len(block) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=multiline),
            pyarrow.csv.ConvertOptions(
                include_columns=list(map(str, positions)),
                column_types={str(position): pa.float64() if position in numbers else TEXT for position in positions},
                null_values=nulls + [" " + null for null in nulls],
                strings_can_be_null=dialect.quotes_labels,
                quoted_strings_can_be_null=not dialect.quotes_labels,
                decimal_point=self.decimal or _NO_DECIMALS,
                check_utf8=False,
            ),
        )

    def _is_regular(self, block: bytes, table: pa.Table) -> bool:
        """No quote left open on the last line, no value past the header and no row of bare separators."""
        last_line = block[block.rfind(b"\n", 0, -1) + 1 :]
        mark = re.escape(self.dialect.separator).encode()
        if re.search(rb'(?:^|%b)"(?:[^"]|"")*+\Z' % mark, last_line):
            return False
        surplus = (chunk for column in table.columns[len(self.positions) :] for chunk in column.chunks)
        if any(word.strip() for chunk in surplus for word in chunk.dictionary.to_pylist()):
            return False
        if any(column.type != TEXT and not column.null_count for column in table.columns):
            return True
        return not re.search(rb'\n[%b \t\r"]*\n' % mark, b"\n" + block)

    def _has_bare_markers(self, block: bytes, table: pa.Table) -> bool:
        columns = (table[name] for name in table.column_names if int(name) not in self.bystanders)
        if not any(column.type == TEXT and column.null_count for column in columns):
            return False
        edge = b"[%b\r\n]" % re.escape(self.dialect.separator).encode()
        return bool(re.search(edge + b"(?:%b)" % "|".join(map(re.escape, BARE_MARKERS)).encode() + edge, b"\n" + block))
