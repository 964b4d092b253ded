"""A text file as blocks of whole records in UTF-8, so that it is never in memory at once."""

import codecs
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
lazy from charset_normalizer import from_bytes

from audit.common.errors import AuditError
from audit.tables.text.unpacking import open_unpacked

BLOCK_BYTES = 1 << 21
LONGEST_RECORD = 1 << 26
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LONE_RETURN = re.compile(rb"\r(?!\n)")


def count(block: bytes, letter: str) -> int:
    """Several times faster than bytes.count, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(letter)))


def _ends_outside_quotes(text: bytes, separator: str) -> bool:
    """True only if that is sure: the quotes pair up, and each pair opens a cell. The inch mark in 5" opens none."""
    if b'"' not in text:
        return True
    letters = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(letters == ord('"'))
    before_opening = letters[quotes[::2] - 1]  # before the first letter, this is the line end that closes the text
    return not len(quotes) % 2 and bool(np.isin(before_opening, list(f'{separator}\r\n"'.encode())).all())


def usual_line_ends(block: bytes) -> bytes:
    if b"\r" in block and _LONE_RETURN.search(block):
        return block.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block


@dataclass
class TextFile:
    path: Path
    encoding: str | None  # unknown for as long as all is ASCII

    def pieces(self) -> Generator[bytes]:
        decoder = None
        try:
            " ".encode(self.encoding or "ascii")  # unlike an incremental decoder, this refuses codecs such as hex
            for piece in self._stored_pieces():
                if not self.encoding and not piece.isascii():
                    self.encoding = self._detect(piece)
                if self.encoding:
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    piece = decoder.decode(piece, final=not piece).removeprefix("\ufeff").encode()
                yield piece
        except (UnicodeError, LookupError) as error:
            raise self._not_text(f" in the encoding {self.encoding}") from error

    def _stored_pieces(self) -> Iterator[bytes]:
        """The last one is empty."""
        with open_unpacked(self.path) as stream:
            while piece := stream.read(BLOCK_BYTES):
                parts = [piece]
                while not self.encoding and parts[-1][-1] > 127 and (more := stream.read(64)):
                    parts.append(more)  # the encoding is told from a piece that ends between two characters
                yield b"".join(parts)
        yield b""

    def _detect(self, piece: bytes) -> str:

        # By our order and not by its score, which can prefer Windows-1252 for a few signs in valid UTF-8.
        fitting = from_bytes(piece, cp_isolation=ENCODINGS, threshold=100.0, preemptive_behaviour=False)
        if not fitting:
            raise self._not_text(" in UTF-8, UTF-16 or Windows-1252")
        return min((match.encoding for match in fitting), key=ENCODINGS.index)

    def _not_text(self, how: str) -> AuditError:
        return AuditError(f"{self.path.name} is not text{how}. Name its encoding with --encoding, or save it as UTF-8.")

    def blocks(self, separator: str, skip: int) -> Iterator[tuple[int, int, bytes]]:
        """After `skip` lines: each block's first line number, its number of lines and its text."""
        line = 1
        for block in map(usual_line_ends, self._whole_records(separator)):
            if line <= skip:
                *skipped, block = block.split(b"\n", skip + 1 - line)
                line += len(skipped)
            if block:
                yield line, (lines := count(block, "\n")), block
                line += lines

    def _whole_records(self, separator: str) -> Iterator[bytes]:
        mark = re.escape(separator).encode()
        field = rb'(?: *"(?:[^"]++|"")*+"|(?! *"))[^%b\r\n]*+' % mark
        records = re.compile(rb"(?:%b(?:%b%b)*+(?:\r*\n|\r(?=[^\r])))*+" % (field, mark, field))
        rest = b""
        for piece in self.pieces():
            end = piece.rfind(b"\n") + 1
            text = b"".join((rest, memoryview(piece)[:end]))
            rest = piece[end:]
            if not end or not _ends_outside_quotes(text, separator):
                text += rest
                end = found.end() if (found := records.match(text)) else 0
                text, rest = text[:end], text[end:]
            yield text
            if len(rest) > LONGEST_RECORD:
                break  # a quote is never closed, which the parser will locate
        if rest:
            yield rest.rstrip(b"\r\x1a") + b"\n"
