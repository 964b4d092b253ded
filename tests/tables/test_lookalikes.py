"""Values and rows that only look like something else."""

import numpy as np
import pandas as pd
import pytest

import audit
from tests.fitting.tools import simulated


def rows_used(source, formula="y ~ x", **options):
    return audit.run(source, formula, **options).report.data.rows_used


@pytest.mark.parametrize("ratings", [["Good", "Poor", "Average"], ["Good"] * 119 + ["All"]])
def test_a_last_row_called_average_is_no_summary_for_its_year(ratings):
    frame = simulated(120).assign(year=np.resize([2018, 2019, 2021, 2020], 120), rating=np.resize(ratings, 120))
    assert rows_used(frame[["y", "x", "year", "rating"]], "y ~ x + year") == 120


def test_a_total_loss_is_a_category_beside_an_id():
    frame = simulated(120).assign(claim=[f"P{row}" for row in range(120)], loss=np.resize(["Partial", "Total"], 120))
    assert rows_used(frame[["claim", "loss", "y", "x"]].assign(remark=["late", *[None] * 119])) == 120


def test_single_precision_compares_as_it_prints():
    frame = simulated(120).assign(dose=np.resize(np.float32([0.1, 0.2, 0.3]), 120))
    assert rows_used(frame, where="dose <= 0.2") == (frame.dose <= 0.2).sum() == 80
    assert rows_used(frame, where="cut(dose, c(0, 0.2, 1)) == '(0,0.2]'") == 80
    assert rows_used(frame.assign(dose=100_000.0), where="dose < 100000.001") == 120


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "UTC"])
def test_page_one_says_when_a_zone_may_move_dates(as_text, zone):
    days = pd.Series(pd.date_range("2024-01-01", periods=120, tz=zone))
    data = audit.run(simulated(120).assign(day=days.astype(str) if as_text else days), "y ~ month(day)").report.data
    assert any("'day' are read in UTC" in each for each in data.assumed) == (zone != "UTC")


def test_a_blank_under_a_lag_is_missing():
    frame = simulated(120).assign(x=lambda rows: rows.x.mask(rows.t % 12 == 5))
    dropped = audit.run(frame, "y ~ lag(x)", time="t").report.data.dropped
    assert dropped == {"missing x": 10, "without an earlier value for lag() or diff()": 1}
