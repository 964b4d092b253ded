import pytest

from audit.records.plan import Reading
from audit.tables.read import read_table
from audit.tables.table import Wanted
from audit.tables.text import blocks


@pytest.fixture
def read(tmp_path):
    """Reads text, bytes, a path or a frame. With no names, every column is read."""

    def read(source, *names, labels=(), optional=(), lenient=False, **overrides):
        if isinstance(source, str | bytes):
            path = tmp_path / "data.csv"
            path.write_bytes(source.encode() if isinstance(source, str) else source)
            source = path
        wanted = Wanted(
            frozenset(names), frozenset(labels), frozenset(optional), everything=not (names or labels), lenient=lenient
        )
        return read_table(source, wanted, Reading(**overrides))

    return read


@pytest.fixture
def plain():
    """A column as a list: numbers, dates as text, labels, and None where missing."""

    def plain(column):
        if hasattr(column, "codes"):
            return [column.levels[code] if code >= 0 else None for code in column.codes]
        return [None if v != v else column.text(v) if column.is_date else float(v) for v in column.values]

    return plain


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small file take the path of a large one."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 512)
