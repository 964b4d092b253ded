"""Archives, compression and folders of parts."""

import io
from compression import bz2, gzip, lzma, zstd
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from audit.common.errors import AuditError
from audit.tables import read as reader

TEXT = b"g,x\na,1\nb,2\nc,4\n"
FRAME = pd.read_csv(io.BytesIO(TEXT))


def zipped(files):
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    "packed",
    [
        bz2.compress(TEXT, 1),
        lzma.compress(TEXT),
        b"\x50\x2a\x4d\x18\x02\0\0\0hi" + zstd.compress(TEXT),
        gzip.compress(TEXT[:9], mtime=0) + gzip.compress(TEXT[9:], mtime=0),
        gzip.compress(FRAME.to_parquet(), mtime=0),
        zipped({"data/t.csv": TEXT, "__MACOSX/data/._t.csv": b"\0", "README.txt": b"Hello"}),
        zipped({"../t.parquet": FRAME.to_parquet()}),
    ],
    ids=["bzip2", "xz", "zstd", "gzip twice", "gzip of Parquet", "zip", "zip of Parquet"],
)
def test_a_packed_table_is_the_table(read, plain, packed):
    assert plain(read(packed, "x").columns["x"]) == [1, 2, 4]


def test_an_archive_of_several_tables_lists_them(read):
    packed = zipped({"train.csv": TEXT, "test.csv": TEXT + b"d,8\n"})
    with pytest.raises(AuditError, match=r"'train\.csv' and 'test\.csv'.*--sheet"):
        read(packed, "x")
    assert read(packed, "x", sheet="test.csv").rows == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"X\n\0\0\0\x03\0\x04", mtime=0), "an R file"),
        (lzma.compress(TEXT * 99)[:-30], "cut short"),
        ("Цена,Длина\n1,2\n".encode("cp1251"), "--encoding"),
    ],
)
def test_a_refusal_names_the_cause(read, content, cause):
    with pytest.raises(AuditError, match=cause):
        read(content, "Цена")


def test_a_folder_of_parts_has_its_partition_columns(read, plain, tmp_path):
    folder = tmp_path / "loans"
    for year, values in {2023: [1, 2], 2024: [2.5]}.items():
        (folder / f"year={year}").mkdir(parents=True)
        pq.write_table(pa.table({"x": values}), folder / f"year={year}" / "part-0.parquet")
    (folder / "_SUCCESS").touch()
    table = read(folder)
    assert [plain(table.columns[name]) for name in ("x", "year")] == [[1, 2, 2.5], [2023, 2023, 2024]]
    (folder / "year=2024").rename(folder / "year=2025")
    assert read(folder).sha256 != table.sha256
    (folder / "_delta_log").mkdir()
    with pytest.raises(AuditError, match="Delta"):
        read(folder)


def test_an_unreadable_column_matters_only_when_in_use(read, tmp_path):
    zoned = pa.array([0, 1, 2], pa.timestamp("s", "No/Where"))
    table = pa.table(
        {"x": [1, None, 3], "g": list("abc"), "parts": [[1], [], [2]], "at": zoned, "bad": [7.5, 8.5, 9.5]}
    )
    pq.write_table(table.select([0, 2, 3, 4, 1]), path := tmp_path / "t")
    content = bytearray(path.read_bytes())
    start = pq.ParquetFile(path).metadata.row_group(0).column(3).dictionary_page_offset
    content[start : start + 20] = b"\xff" * 20
    path.write_bytes(content)
    assert read(path, "x").rows == 3
    with pytest.raises(AuditError, match="Column 'bad'"):
        read(path, "bad")


def test_spaces_then_a_tab_before_a_quoted_cell(read, plain):
    table = read('1.5   20\t"one two"\n2.5   30\t"three"\n', names=["x", "y", "g"])
    assert plain(table.columns["g"]) == ["one two", "three"]


@pytest.mark.parametrize("filler", range(55, 66))
def test_an_inch_mark_does_not_split_a_cell_of_several_lines(read, small_blocks, filler):
    text = 'g,x\n5" nail,1\n' + "plain,2\n" * filler + '"one\ntwo\nthree\nfour\nfive",3\n' + "plain,2\n" * 99
    assert read(text, "x").rows == filler + 101


def test_a_file_that_grows_while_it_is_read_is_refused(read, monkeypatch):
    hashed = reader.file_sha256

    def after_more_rows(path):
        with path.open("ab") as file:
            file.write(b"d,8\n")
        return hashed(path)

    monkeypatch.setattr(reader, "file_sha256", after_more_rows)
    with pytest.raises(AuditError, match="changed while it was being read"):
        read(TEXT, "x")
