"""Telling the files that we wrote, and that nobody has changed since, from all others."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
lazy from zipfile import BadZipFile, ZipFile

from audit.records.seal import digest_of

_PLAN_DIGITS = 12
_MARK = re.compile(rb"regression-audit/(?P<kind>[a-z]+)/(?P<plan>[0-9a-f]*)/(?P<digest>[0-9a-f]{16})")
_COMMENTS = {".md": b"\n[made-by]: #%b\n", ".html": b"<!-- %b -->\n", ".xml": b"<!-- %b -->\n"}
# The first release left no mark, so its files are known by their own words.
_UNMARKED = {
    "monitor": rb'"regression-audit 0\.1\..*id="tracking"|classname="monitor\.|\A## [A-Z]{4}: .*\*Since sign-off:',
    "audit": rb'content="regression-audit 0\.1\.|classname="audit\.|\A## [A-Z]{4}: .*\*\*Up for sign-off:',
    "batch": rb'<th scope="col">Verdict</th><th scope="col">Job</th><th scope="col">Result</th>',
}


@dataclass(frozen=True)
class Origin:
    kind: str  # "audit", "monitor" or "batch"
    plan: str = ""  # the start of the plan's hash, if the file tells it

    @classmethod
    def of(cls, kind: str, plan_sha256: str) -> Origin:
        return cls(kind, plan_sha256[:_PLAN_DIGITS])

    @property
    def mark(self) -> str:
        return f"regression-audit/{self.kind}/{self.plan}/"


def marked(name: str, content: bytes, origin: Origin) -> bytes:
    """A text document ends with a comment that says who wrote it, and holds its digest."""
    if (comment := _COMMENTS.get(Path(name).suffix)) is None:
        return content
    mark = origin.mark.encode()
    blank = content + comment % mark
    return content + comment % (mark + _digest(blank))


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content.replace(b"\r", b"")).hexdigest()[:16].encode()


def origin_of(path: Path) -> Origin | None:
    """None for a file that is not ours, or no longer as we wrote it."""
    if path.is_symlink() or not path.is_file():
        return None
    content = path.read_bytes()
    if path.suffix == ".json":
        return _of_record(content)
    if path.suffix == ".pdf":
        # A signature or a comment is added after the file's end, or by a program that names itself.
        if content.count(b"%%EOF") != 1 or not any(b"WeasyPrint" in each for each in (content, *_streams(content))):
            return None
        records = (stream for stream in _streams(content) if stream.startswith(b"{"))
        return next(filter(None, map(_of_record, records)), None)
    if path.suffix == ".xlsx":
        return _of_workbook(path)
    if marks := list(_MARK.finditer(content)):
        mark = marks[-1]
        intact = mark["digest"] == _digest(content[: mark.start("digest")] + content[mark.end("digest") :])
        return Origin(mark["kind"].decode(), mark["plan"].decode()) if intact else None
    return next((Origin(kind) for kind, words in _UNMARKED.items() if re.search(words, content, re.DOTALL)), None)


@lru_cache(maxsize=2)  # a folder is looked at before a run and after it, and the PDF holds the same record
def _of_record(content: bytes) -> Origin | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        record = json.loads(content)
        if record["schema_version"] == 1 or record["seal"] == digest_of(record):
            return Origin.of(record["kind"], record["provenance"]["plan_sha256"])
    return None


def _of_workbook(path: Path) -> Origin | None:
    """A spreadsheet program that saves it again names its own user as the last to modify it."""
    with suppress(BadZipFile, KeyError), ZipFile(path) as book:
        found = re.search(r"lastModifiedBy>regression-audit/(\w+)/(\w*)/<", book.read("docProps/core.xml").decode())
        if found and all(each.date_time[0] == 1980 for each in book.infolist()):  # XlsxWriter dates no part
            return Origin(found[1], found[2])
    return None


def _streams(pdf: bytes) -> Iterator[bytes]:
    """One of ours has its report.json among these."""
    for start in re.finditer(rb"stream(?<!dstream)\r?\n", pdf):
        with suppress(zlib.error):
            yield zlib.decompressobj().decompress(memoryview(pdf)[start.end() :], 1 << 28)
