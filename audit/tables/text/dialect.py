"""How a text file is laid out, from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from audit.common.errors import AuditError
from audit.records.plan import Reading
from audit.tables.cells.first_rows import FirstRows, sample_rows
from audit.tables.cells.spelling import clean, decimal_marks, is_marker
from audit.tables.cleaning.header import SEARCHED_ROWS, Header, extent, filled, find_header, title_note
from audit.tables.table import Inferred, Wanted
from audit.tables.text.blocks import LONGEST_RECORD

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))  # no reader has a limit of its own

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: tuple[str, ...]
    width: int  # fields in a usual row, with those that a trailing separator adds
    skip: int  # lines above the first row of data
    padded: bool  # spaces follow the separator where Arrow cannot take them
    quotes_labels: bool  # as R does, so that a bare NA differs from "NA"
    first_rows: FirstRows
    notes: list[Inferred]
    above: Sequence[Sequence[str]]


@dataclass(frozen=True)
class _Split:
    separator: str
    rows: list[list[str]]
    ends: list[int]  # the lines used up before each row, and after the last
    header: Header

    @property
    def body(self) -> list[list[str]]:
        return [cells for cells in self.rows[self.header.body :] if filled(cells)]

    @property
    def score(self) -> tuple[int, float]:
        names = self.header.names
        body = self.body
        if len(names) < 2:
            return self.header.found, 0.5
        agreement = sum(extent(names) <= len(cells) <= len(names) + 1 for cells in body) / len(body) if body else 1
        # If no row fits, the separator that at least splits the rows gives the truer message.
        agreement = agreement or 0.01 * (len(body[0]) > 1)
        return self.header.found, agreement * (0.6 if self.separator == " " else 1)


def sniff(head: str, name: str, wanted: Wanted, reading: Reading) -> Dialect:
    lines = io.StringIO(head, newline="\n").readlines()
    hint = re.fullmatch(r'(?i)"?sep=(.)"?[,;\s]*', lines[0])
    if hint:
        lines[0] = "\n"
    given = reading.separator or (hint[1] if hint else None)
    candidates = [_separator(given)] if given else [mark for mark in SEPARATORS.values() if mark in head or mark == ";"]
    splits = []
    for separator in candidates:
        rows, ends = _rows(lines, separator, SEARCHED_ROWS)
        if rows:
            splits.append(_Split(separator, rows, ends, find_header(rows, wanted, reading.names)))
    if not splits:
        raise AuditError(f"{name} does not start as a table: its first line is too long, or opens a quote for good.")
    best = max(splits, key=lambda split: split.score)
    rows, ends = _rows(lines, best.separator, best.header.body + sample_rows(len(best.header.names)))
    return _dialect(replace(best, rows=rows, ends=ends), lines, reading)


def _separator(given: str) -> str:
    separator = SEPARATORS.get(given.casefold(), "\t" if given == "\\t" else given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise AuditError(f"The separator must be one ASCII character or one of {', '.join(SEPARATORS)}, not '{given}'.")
    return separator


def _rows(lines: list[str], separator: str, most: int) -> tuple[list[list[str]], list[int]]:
    source = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines) if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    rows = []
    ends = [0]
    with suppress(csv.Error):  # reading the rows in earnest reports it, with the line
        for cells in islice(reader, most):
            rows.append(cells)
            ends.append(reader.line_num)
    return rows, ends


def _dialect(split: _Split, lines: list[str], reading: Reading) -> Dialect:
    skip = split.ends[split.header.body]
    text = "".join(lines[skip : split.ends[-1]])
    header = split.header.names[: extent(split.header.names)]
    notes = title_note(split.rows, split.header, f"line {split.ends[split.header.row] + 1}")
    if reading.names is None and _has_row_names(split, text):
        header = ("", *header)
        wording = "The header is one field short, so the first field of each row is taken as R's row name."
        notes.append(Inferred("layout", wording))
    fitting = [cells for cells in split.body if len(cells) >= len(header)]
    usual = Counter(map(len, fitting)).most_common(1)[0][0] if fitting else len(header)
    if len(split.header.names) > len(header):  # columns without a name may hold remarks
        header += ("",) * (min(usual, len(split.header.names)) - len(header))
    padding = "(?m)  |\t|^ | \r?$" if split.separator == " " else re.escape(split.separator) + ' +"'
    return Dialect(
        separator=split.separator,
        header=header,
        width=usual,
        skip=skip,
        padded=bool(re.search(padding, text)),
        quotes_labels=reading.missing_everywhere is None and _quotes_labels(text, split.separator),
        first_rows=FirstRows([(cells + [""] * len(header))[: len(header)] for cells in fitting]),
        notes=notes,
        above=split.header.above,
    )


def _has_row_names(split: _Split, text: str) -> bool:
    """As from R's write.table. It takes more than the count to tell that from a last column with no name."""
    body = split.body
    width = len(split.header.names) + 1
    if any(len(cells) != width for cells in body) or not any(cells[-1].strip() for cells in body):
        return False
    firsts = [cells[0] for cells in body]
    numbered = firsts == [str(number + 1) for number in range(len(body))]
    return len(set(firsts)) == len(firsts) and (text.startswith('"') or (numbered and split.separator in " \t"))


def _quotes_labels(text: str, separator: str) -> bool:
    """Whether there are quoted cells, and bare ones that are all numbers, dates, truth values or missing."""
    if '"' not in text:
        return False
    unquoted = re.sub(r'"[^"]*"', "", text).replace("\n", separator)
    bare = {cell for cell in map(clean, set(unquoted.split(separator))) if cell and not is_marker(cell)}
    needless = any(separator not in cell and "\n" not in cell for cell in re.findall(r'"((?:[^"]|"")+)"', text))
    return needless and bool(bare) and all(map(_needs_no_quotes, bare))


def _needs_no_quotes(cell: str) -> bool:
    return bool(re.fullmatch(r"(?i)[-+\d.:e ]+|true|false|-?inf", cell) or decimal_marks(cell))
