"""Every format gives the same table."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from audit.common.errors import AuditError
from audit.tables.table import ColumnError

SHARED = Path(__file__).parents[3] / "shared" / "data"
EXPECTED = {
    "x": [1.5, None, -3],
    "n": [1, 2, 3],
    "g": ["b", "a", None],
    "flag": ["True", "False", "True"],
    "day": ["2024-01-31", None, "1969-12-31 12:30:00"],
}


def frame():
    days = pd.to_datetime(EXPECTED["day"], format="ISO8601")
    return pd.DataFrame(EXPECTED | {"flag": [True, False, True], "day": days})


@pytest.mark.parametrize("form", ["pandas", "objects", "nullable", "polars", "csv", "parquet", "feather", "excel"])
def test_sources_agree(read, plain, tmp_path, form):
    source = {
        "pandas": frame,
        "objects": lambda: frame().astype(object),
        "nullable": lambda: frame().convert_dtypes(),
        "polars": lambda: pl.from_pandas(frame()),
    }.get(form, lambda: tmp_path / ("t.xlsx" if form == "excel" else "t"))()
    if isinstance(source, Path):
        getattr(frame(), f"to_{form}")(source)
    table = read(source)
    assert {name: plain(column) for name, column in table.columns.items()} == EXPECTED
    assert read(source, labels=["n"]).labels["n"].levels == ("1", "2", "3")


def test_stata_labels_become_text(read, plain, tmp_path):
    data = pd.DataFrame({"origin": [0, 1, 0], "age": [30, 41, 99], "day": pd.to_datetime(["2024-01-31"] * 3)})
    labels = {"origin": {0: "home", 1: "abroad"}, "age": {99: "refused"}}
    data.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels, convert_dates={"day": "td"})
    table = read(tmp_path / "t.dta", missing=["refused"])
    assert table.columns["origin"].levels == ("home", "abroad")
    assert plain(table.columns["age"]) == [30, 41, None]
    assert plain(table.columns["day"]) == ["2024-01-31"] * 3


def test_a_frame_keeps_its_meaning_and_is_not_changed(read, plain):
    data = pd.DataFrame(
        {
            "size": pd.Categorical(["S", "L", "S"], ["S", "M", "L"], ordered=True),
            "zone": pd.Categorical([10, 2, 2], [10, 2]),
            "id": [2**60, 2**60 + 1, 5],
            "month": pd.period_range("2021-03", periods=3, freq="M"),
            "money": [Decimal("1.234"), None, Decimal(2)],
            2015: [1.0, 2.0, 3.0],
        },
        index=pd.Index([7, 8, 9], name="year"),
    )
    before = data.copy()
    table = read(data)
    assert (table.columns["size"].levels, table.columns["zone"].levels) == (("S", "L"), ("10", "2"))
    assert plain(table.columns["year"]) == [7, 8, 9]
    assert plain(table.columns["money"]) == [1.234, None, 2]
    assert plain(table.columns["month"])[0] == "2021-03-01"
    assert read(data, labels=["id"]).labels["id"].levels == ("5", str(2**60), str(2**60 + 1))
    table.columns["2015"].values[:] = 0
    pd.testing.assert_frame_equal(data, before)


def test_polars_categories(read):
    data = pl.DataFrame(
        {"a": pl.Series(["S", "L"], dtype=pl.Enum(["S", "L"])), "b": pl.Series(["S", "L"], dtype=pl.Categorical)}
    )
    assert [column.levels for column in read(data).columns.values()] == [("S", "L"), ("L", "S")]


def test_a_frames_hash_follows_its_content(read):
    assert read(frame()).sha256 == read(pl.from_pandas(frame())).sha256 != read(frame().assign(n=[1, 2, 4])).sha256


def test_frames_are_refused_with_the_row(read):
    with pytest.raises(ColumnError, match=r"row 2.*infinite"):
        read(pd.DataFrame({"x": [1, np.inf]}))
    nested = pd.DataFrame({"x": [1, 2], "parts": [[1], [2, 3]]})
    with pytest.raises(ColumnError, match="parts"):
        read(nested)
    assert list(read(nested, lenient=True).columns) == ["x"]
    with pytest.raises(AuditError, match="no rows"):
        read(frame()[:0])
    with pytest.raises(AuditError, match="not list"):
        read([1, 2])


def test_a_workbook_as_people_keep_it(read, plain, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    rows = [["Sales"], [], ["g", "x", "day"], ["a", 1.234, date(2024, 1, 31)], [], ["b", "2,5", "2024-02-01"]]
    for row in [*rows, ["c", "#DIV/0!", datetime(2024, 2, 2)], ["Total", 3.734]]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    table = read(tmp_path / "t.xlsx", "x", "day")
    assert plain(table.columns["x"]) == [1.234, 2.5, None]
    assert plain(table.columns["day"]) == ["2024-01-31", "2024-02-01", "2024-02-02"]
    assert (table.locate(1), table.dropped) == ("row 6", {"empty row": 1, "totals row": 1})
    with pytest.raises(AuditError, match="'Sheet' and 'Data'"):
        read(tmp_path / "t.xlsx", "x", sheet="Other")


needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the reference data is not here")


@needs_shared
@pytest.mark.parametrize(
    ("file", "names", "logged", "factors", "rows", "r_squared"),
    [
        ("winequality-red.csv", ["quality", "alcohol", "volatile acidity"], [], [], 1599, 0.3170),
        ("SeoulBikeData.csv", ["Rented Bike Count", "Temperature(°C)", "Hour"], [], ["Hour"], 8760, 0.5216),
        ("AmesHousing.txt", ["SalePrice", "Gr Liv Area", "Alley"], ["SalePrice"], ["Alley"], 2930, 0.5082),
        ("world_bank_gdp.csv", ["2015", "2000"], ["2015", "2000"], [], 228, 0.9745),
        ("world-data-2023.csv", ["Life expectancy", "GDP", "Unemployment rate"], ["GDP"], [], 176, 0.2702),
        ("ENB2012_data.xlsx", ["Y1", "X1", "X2", "X3", "X5", "X7"], [], [], 768, 0.9153),
        ("auto.dta", ["price", "mpg", "weight", "foreign"], [], ["foreign"], 74, 0.4996),
        ("hsb2.sas7bdat", ["write", "read", "math"], [], [], 200, 0.4441),
    ],
)
def test_files_from_the_wild(read, file, names, logged, factors, rows, r_squared):
    table = read(SHARED / "wild" / file, *names, labels=factors)
    complete = ~np.any([table.columns[name].missing for name in names], axis=0)

    def encoded(name):
        if name in factors:
            return np.eye(len(table.labels[name].levels))[table.labels[name].codes[complete], 1:]
        values = table.columns[name].values[complete]
        return np.log(values) if name in logged else values

    y, *predictors = map(encoded, names)
    x = np.column_stack([np.ones(len(y)), *predictors])
    assert len(y) == rows
    assert 1 - np.var(y - x @ np.linalg.lstsq(x, y)[0]) / np.var(y) == pytest.approx(r_squared, abs=5e-5)


@needs_shared
def test_blank_charges_and_a_second_title(read):
    assert (~read(SHARED / "telco_churn.csv", "TotalCharges").columns["TotalCharges"].missing).sum() == 7032
    with pytest.raises(AuditError, match=r"line 126.*171"):
        read(SHARED / "wild" / "Algerian_forest_fires_dataset_UPDATE.csv", "Temperature", "RH", "Ws")


def test_a_label_merged_over_rows_holds_for_each(read, plain, tmp_path):
    book = openpyxl.Workbook()
    for row in [["g", "x"], ["a", 1], [None, 2], ["b", 3], [None, 4]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    assert plain(read(tmp_path / "t.xlsx", "g").columns["g"]) == ["a", "a", "b", None]
