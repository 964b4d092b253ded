"""Files whose obvious reading gives wrong numbers without a word."""

from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from audit.common.errors import AuditError

ROWS = "".join(f"r{n},{n}.5,{100 + n * n}\n" for n in range(1, 13))
X = [n + 0.5 for n in range(1, 13)]


def labelled(name, cells):
    return f"{name},y\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells))


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "cells", "missing"),
    [
        ("jail", ["yes", "no", "NA"] * 5, 5),
        ("plan", ["Basic", "Plus"] * 9 + ["NA", "null", "N/A"], 3),
        ("plan", ["Basic", "\\N", "\\N", "\\N"], 3),
        ("code", ["US", "FR", "DE"] * 9 + ["NA"], 0),
        ("region", ["Europe", "Asia"] * 9 + ["NA"], 0),
        ("alley", ["NA"] * 9 + ["Gravel", "Paved"], 0),
        ("garage", ["Brick", "Wood"] * 9 + ["None"], 0),
    ],
)
def test_a_stray_null_among_labels_is_missing_and_a_name_is_not(read, name, cells, missing):
    assert read(labelled(name, cells), name).columns[name].missing.sum() == missing


def test_a_code_is_missing_in_its_own_column_alone(read, plain):
    table = read("trust,age,g\n77,77,NA\n3,40,a\n4,41,b\n5,42,a\n6,43,b\n", missing=["Trust=77", "g="])
    assert plain(table.columns["trust"])[:2] == [None, 3]
    assert plain(table.columns["age"])[0] == 77
    assert plain(table.columns["g"])[0] == "NA"
    assert plain(read("x\n<=5\n7\n8\n", missing=["<=5"]).columns["x"]) == [None, 7, 8]
    with pytest.raises(AuditError, match="Did you mean 'trust'"):
        read("trust\n1\n", missing=["trsut=77"])


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ('id,Q1,Q2\nResponse,How happy in 2024?,Age\n"{""id"":1}","{""id"":2}","{""id"":3}"\n', "Q1"),
        ("id,Q1,Q2\nResponse,Happiness,Age\n", "Happiness"),
        ("Price,Close,Open\nTicker,AB,AB\nDate,,\n", "Close"),
        ("id,Sales,\n,2022,2023\n", "Sales 2022"),
        ("id,Sales,\n,2022,2023\n", "2022"),
        ("id,Sales,Spend\n,2022,2022\n", "Sales"),
        ("id,Sales,Sales\n,net,gross\n", "Sales_net"),
    ],
)
def test_rows_under_the_header_are_more_header(read, plain, header, name):
    (column,) = read(header + ROWS, name).columns.values()
    assert plain(column) == X


def test_names_from_two_header_rows_at_once(read):
    table = read("Price,Close,Open\nTicker,AB,AB\nDate,,\n" + ROWS, "Close", "Date")
    assert (list(table.columns), table.rows) == (["Date", "Close"], 12)
    with pytest.raises(AuditError, match="`Sales 2022` or `Sales 2023`"):
        read("id,Sales,\n,2022,2023\n" + ROWS, "Sales")


def test_a_first_row_of_years_among_years_is_data(read):
    assert read("built,sold\n1990,1995\n1991,2001\n1975,1999\n2000,2003\n").rows == 4


@pytest.mark.parametrize(
    "between",
    ["\ng,x,y\n", ",,\nAnnual,,\ng,x,y\n", "Annual,,\ng,x,y\n", "\nyear,a,b\n", "\nAnnual figures\ng,x,y\n", "\nh,z\n"],
)
@pytest.mark.parametrize("names", [("x",), ("x", "y")])
def test_a_second_table_is_refused_as_such(read, between, names):
    with pytest.raises(AuditError, match="second table"):
        read("g,x,y\n" + ROWS + between + ROWS, *names)


@pytest.mark.parametrize("total", [",84,1850", ",84,1850,Grand total", "Total,70,1500"])
def test_a_total_above_the_rows(read, plain, total):
    table = read(f"g,x,y\n{total}\n{ROWS}", "x", "y")
    assert (plain(table.columns["x"]), table.dropped) == (X, {"totals row": 1})


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_coded_labels_keep_their_order_and_their_codes(read, plain, tmp_path, write):
    frame = pd.DataFrame({"job": [1, 0, 1, 0], "mood": [0, 4, 10, 5], "why": [1, 2, 9, 9]})
    labels = {"job": {0: "Unemployed", 1: "Employed"}, "mood": {0: "Low", 10: "High"}, "why": {1: "A", 2: "A", 9: "No"}}
    write(frame, path := tmp_path / "t", variable_value_labels=labels)
    assert read(path, "job").columns["job"].levels == ("Unemployed", "Employed")
    assert read(path, "job", types={"job": "text"}).columns["job"].levels == ("Employed", "Unemployed")
    assert plain(read(path, "mood", types={"mood": "number"}).columns["mood"]) == [0, 4, 10, 5]
    assert read(path, labels=["mood"]).labels["mood"].levels == ("Low", "4", "5", "High")
    assert plain(read(path, "why", missing=["why=9"]).columns["why"]) == ["A (1)", "A (2)", None, None]
    with pytest.raises(AuditError, match="--types mood=number"):
        read(path, "mood")


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_has_its_last_row_and_its_dates(read, plain, tmp_path, version):
    frame = pd.DataFrame({"x": X, "day": [date(2024, 1, 31)] * 12})
    pyreadstat.write_xport(frame, tmp_path / "t.xpt", file_format_version=version)
    table = read(tmp_path / "t.xpt", "x", "day")
    assert [plain(column) for column in table.columns.values()] == [X, ["2024-01-31"] * 12]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('y,x\n1.5,"1,2"\n2.5,3\n', "other numbers of the file have decimal points"),
        ('y,x\n1,"1,2"\n2,"2,3"\n3,1\n4,2\n5,3\n', "list of answers"),
        (labelled("x", [f"{n}0K" for n in range(30)] + ["1.2M"]), "'00K' looks like a number"),
    ],
)
def test_what_only_looks_like_a_number_is_refused(read, text, cause):
    with pytest.raises(AuditError, match=f"{cause}.*--types x=text"):
        read(text, "x")
    assert read(text, labels=["x"]).labels["x"].levels


@pytest.mark.parametrize(
    ("name", "years", "expected"),
    [
        ("dob", ["55", "60"], ["1955", "1960"]),
        ("joined", ["55", "70", "85", "99", "03"], ["1955", "1970", "1985", "1999", "2003"]),
        ("matures", ["98", "15", "30", "55"], ["1998", "2015", "2030", "2055"]),
    ],
)
def test_two_digit_years_lie_together(read, plain, name, years, expected):
    table = read(labelled(name, [f"1/31/{year}" for year in years]), name)
    assert plain(table.columns[name]) == [f"{year}-01-31" for year in expected]


def test_a_far_date_from_spark_does_not_wrap_around(read, plain, tmp_path):
    days = pa.table({"end": pa.array([datetime(9999, 12, 31), datetime(2024, 1, 31)], pa.timestamp("ms"))})
    pq.write_table(days, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    assert plain(read(tmp_path / "t").columns["end"]) == ["9999-12-31", "2024-01-31"]
    assert plain(read(tmp_path / "t", missing=["end=9999-12-31"]).columns["end"]) == [None, "2024-01-31"]


def test_a_spreadsheets_durations_are_days(read, plain, tmp_path):
    table = read(workbook(tmp_path / "t.xlsx", [["wait"], [timedelta(hours=36)], [time(6)], [timedelta(hours=3)]]))
    assert plain(table.columns["wait"]) == [1.5, 0.25, 0.125]
    assert "read as days" in str(table.inferred[0])


def test_a_stray_cell_far_away_is_refused_before_it_fills_the_memory(read, tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "t.xlsx", [["x"], [1], [2]]))
    book.active["XFD1048576"].number_format = "0.0"
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx", "x").rows == 2
    book.active["AZ1048576"] = "oops"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(AuditError, match="AZ1048576"):
        read(tmp_path / "t.xlsx", "x")
