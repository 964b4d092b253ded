"""What the cells of one column become."""

import csv
import io

import numpy as np
import pytest

from audit.common.errors import AuditError
from audit.tables.read import read_table
from audit.tables.table import ColumnError, Labels, Wanted


def column(*cells):
    text = io.StringIO()
    csv.writer(text).writerows([("id", "x"), *((f"r{row}", cell) for row, cell in enumerate(cells))])
    return text.getvalue()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "2,345.5"], [1234, 2345.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["12,34,567", "5"], [1234567, 5]),
        (["12,5", "1,234"], [12.5, 1.234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1\u00a0234,5", "7"], [1234.5, 7]),
        (["1'234.5", "7"], [1234.5, 7]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["$5", "$1,200 ", "-$3", "($4)", "$(6)"], [5, 1200, -3, -4, -6]),
        (["58%", "2.5 %", "0"], [58, 2.5, 0]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["(200)", "7-", "−3", "+4", "1E3", " 5 ", "\uff11\uff12"], [-200, -7, -3, 4, 1000, 5, 12]),
        (["1", ".", "?", "#N/A", "", " ", "NA", "None", "null", "-", "#DIV/0!"], [1] + [None] * 10),
        (["TRUE", "false", "True", ""], ["True", "False", "True", None]),
        (["north ", " north", "Zu\u0308rich", "Zürich"], ["north", "north", "Zürich", "Zürich"]),
        (["north", "north", "North", "north."], ["north"] * 4),
        (["2010-11", "2011-12"], ["2010-11", "2011-12"]),
        (["1st", "2nd", "crew"], ["1st", "2nd", "crew"]),
        (["a", "b", "c", "1"], ["a", "b", "c", "1"]),
        (["31/01/2024", "01/02/2024"], ["2024-01-31", "2024-02-01"]),
        (["1/31/24", "1/2/24 3:05 PM"], ["2024-01-31", "2024-01-02 15:05:00"]),
        (["31.01.2024", "NA"], ["2024-01-31", None]),
        (["5 Mar 2021", "March 5, 2021", "05MAR2021", "2021/03/05", "5-Mar-21"], ["2021-03-05"] * 5),
        (["Q42010", "Q12011"], ["Q42010", "Q12011"]),
        (["2021-04", "2021-05"], ["2021-04", "2021-05"]),
        (["2024-01-01T05:30:00+05:30", "2024-01-01 00:00:00Z", "2023-12-31T23:00-0100"], ["2024-01-01"] * 3),
    ],
)
def test_spellings(read, plain, cells, expected):
    assert plain(read(column(*cells), "x").columns["x"]) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2021-04", "2021Q2", "Apr 2021", "Q2 2021", "2021M04", "04/2021"], ["2021-04-01"] * 6),
        (["2021-W01", "2020-W01"], ["2021-01-04", "2019-12-30"]),
    ],
)
def test_periods_are_dates_when_asked(read, plain, cells, expected):
    assert plain(read(column(*cells), "x", types={"x": "date"}).columns["x"]) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "about 3", "4"], "line 4, column 'x': 'about 3' is not a number"),
        (["about 3", "1", "2", "4"], "line 2, column 'x': 'about 3' is not a number"),
        (["absent", "1", "2", "4"], "line 2, column 'x': 'absent' is not a number"),
        (["987", "1,234"], "line 3.*'1,234'.*--decimal"),
        (["1.5", "2.5", "3,5"], "line 4.*'3,5' is not a number"),
        (["1", "inf"], "line 3.*infinite"),
        (["$1", "-Infinity"], "line 3.*infinite"),
        (["$1", "$2", "€3"], "line 4.*'€3' differs in unit"),
        (["58%", "12%", "0.3"], "line 4.*'0.3' differs in unit"),
        (["01/02/2024", "03/04/2024"], "line 2.*--date-order"),
        (["31/01/2024", "30/01/2024", "01/31/2024"], "line 4.*not a date"),
        (["2024-01-31", "2024-02-31", "2024-03-01"], "line 3.*'2024-02-31' is not a date"),
        (["AA", "Aa", "aa", "AA"], "only in case.*--types x=text"),
    ],
)
def test_refusals_name_line_value_and_column(read, cells, message):
    with pytest.raises(ColumnError, match=message) as caught:
        read(column(*cells), "x")
    assert caught.value.column == "x"


@pytest.mark.parametrize(
    ("cells", "overrides", "expected"),
    [
        (["1,234", "987"], {"decimal": ","}, [1.234, 987]),
        (["1,234", "987"], {"decimal": "."}, [1234, 987]),
        (["1.234", "987"], {"decimal": ","}, [1234, 987]),
        (["01/02/2024"], {"date_order": "mdy"}, ["2024-01-02"]),
        (["01/02/2024"], {"date_order": "dmy"}, ["2024-02-01"]),
        (["1", "-999.0", "NA"], {"missing": ["-999"]}, [1, None, None]),
        (["1", "absent", "inf"], {"missing": ["absent", "inf"]}, [1, None, None]),
        (["NA", "EU"], {"missing": ["NA"]}, [None, "EU"]),
        (["1", "2", "3+"], {"types": {"X": "text"}}, ["1", "2", "3+"]),
        (["AA", "Aa"], {"types": {"x": "text"}}, ["AA", "Aa"]),
        (["20240131", "202402"], {"types": {"x": "date"}}, ["2024-01-31", "2024-02-01"]),
    ],
)
def test_overrides(read, plain, cells, overrides, expected):
    assert plain(read(column(*cells), "x", **overrides).columns["x"]) == expected


def test_a_declared_type_is_enforced_and_its_column_must_exist(read):
    with pytest.raises(ColumnError, match="'a' is not a number"):
        read(column("a", "b"), "x", types={"x": "number"})
    with pytest.raises(AuditError, match="no column 'z'"):
        read(column("a"), "x", types={"z": "text"})


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["10", "1", "1.0", "2", "NA"], ("1", "2", "10")),
        (["1234", "01234"], ("01234", "1234")),
        (["12345678901234567891", "12345678901234567890"], ("12345678901234567890", "12345678901234567891")),
        (["1.50", "1.5", "0.25"], ("0.25", "1.5")),
        (["31/01/2024", "01/02/2023"], ("2023-02-01", "2024-01-31")),
        (["1", "2", "B7"], ("1", "2", "B7")),
        (["10 mg", "20 mg"], ("10 mg", "20 mg")),
    ],
)
def test_wanted_as_labels(read, cells, levels):
    assert read(column(*cells), labels=["x"]).labels["x"].levels == levels


@pytest.mark.parametrize(
    ("text", "expected", "note"),
    [
        ("g,y\nNA,1\nEU,\n", ["NA", "EU"], "read as a label"),
        ("g,y\nNA,1\nEU,NA\n", [None, "EU"], "read as missing"),
        ('"g","y"\nNA,1\n"NA",NA\n"EU",3\n', [None, "NA", "EU"], "without quotes is read as missing"),
        ('"g","y"\n"NA","1"\n"EU","NA"\n', [None, "EU"], "read as missing"),
        ("g,y\nNone,1\nBrick,NA\n", ["None", "Brick"], "read as a label"),
    ],
)
def test_na_among_labels_follows_the_file(read, plain, text, expected, note):
    table = read(text, "g")
    assert plain(table.columns["g"]) == expected
    assert any(note in str(each) for each in table.inferred)


def test_a_label_column_that_opens_with_na_does_not_show_how_missing_is_spelled(read):
    table = read("pool,alley,y\n" + "NA,NA,1\nNA,paved,2\n" * 2000 + "good,paved,3\n")
    assert table.columns["pool"].levels == ("NA", "good")
    assert table.columns["alley"].levels == ("NA", "paved")


def test_other_columns_settle_the_decimal_mark(read, plain):
    assert plain(read("a;b\n1.234;2,5\n987;3\n", "a").columns["a"]) == [1234, 987]
    assert plain(read("a;b\n1.234;2.5\n987;3\n", "a").columns["a"]) == [1.234, 987]
    with pytest.raises(ColumnError, match="--decimal"):
        read("a;b\n1.234;2\n987;3\n", "a")


def test_what_comes_late_in_a_large_file_is_seen(read, plain, small_blocks):
    start = "x,y\n" + "1,2\n" * 3000
    assert plain(read(start + "2.6,1\n?,1\n", "x").columns["x"])[-3:] == [1, 2.6, None]
    assert plain(read(start + "$3,1\n", "x").columns["x"])[-2:] == [1, 3]
    with pytest.raises(ColumnError, match=r"line 3002.*'oops'"):
        read(start + "oops,1\n", "x")


def test_a_column_that_is_plainly_text_is_labels(read):
    assert isinstance(read(column("low", "high", "low"), "x").columns["x"], Labels)


def test_everything_refuses_what_lenient_leaves_out(read):
    text = "y,x,z,z\n1,1,1,1\n2,2,2,2\n3,oops,3,3\n"
    with pytest.raises(AuditError, match="matches 2 columns"):
        read(text)
    with pytest.raises(ColumnError, match="oops"):
        read(text.replace("z,z", "z,w"))
    table = read(text, lenient=True)
    assert list(table.columns) == ["y"]
    assert "'oops'" in " ".join(map(str, table.inferred))


def test_spreadsheet_day_numbers_are_pointed_out_and_can_be_declared(read, plain):
    text = "date,x\n45292,1\n45322,2\n"
    assert "spreadsheet's dates" in str(read(text, "date").inferred[0])
    assert plain(read(text, "date", types={"date": "date"}).columns["date"]) == ["2024-01-01", "2024-01-31"]


@pytest.mark.parametrize("last", ["0.5", "0.123456", "123456.78901", "1e-20", "-21474836.48", ""])
def test_packed_numbers_come_back_to_the_last_bit(tmp_path, monkeypatch, last):
    monkeypatch.setattr("audit.common.limits.FRUGAL_ROWS", 0)
    monkeypatch.setattr("audit.tables.text.blocks.BLOCK_BYTES", 256)
    cells = [*map(str, range(200)), "", *(f"{k / 7:.2f}" for k in range(-300, 300)), last]
    path = tmp_path / "packed.csv"
    path.write_text("x,y\n" + "".join(f"{cell},1\n" for cell in cells))
    column = read_table(path, Wanted(frozenset("xy"))).columns["x"]
    assert np.array_equal(column.values, [float(cell or "nan") for cell in cells], equal_nan=True)
    assert column.stored.itemsize == (4 if last in ("0.5", "0.123456", "") else 8)
