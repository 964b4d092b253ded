"""New rows are read as the training rows were, whichever others come with them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import audit
from tests.fitting.tools import simulated


@pytest.mark.parametrize("term", ["area", "I(area == 'North')"])
def test_spellings_that_training_merged_stay_merged(term):
    frame = simulated(200).assign(area=np.resize(["North", "North", "north", "South"], 200))
    frame["y"] += 10 * (frame.area != "South")
    new = pd.DataFrame({"x": 0.0, "area": ["North", "north", "NORTH.", "South"]})
    *northern, southern = audit.run(frame, f"y ~ x + {term}").predict(new).predicted
    assert northern == approx([frame.y[frame.area != "South"].mean()] * 3, abs=0.3)
    assert southern == approx(northern[0] - 10, abs=0.5)


def test_a_comparison_means_the_level_that_it_meant_in_training():
    frame = simulated(200).assign(code=np.resize(["A_1", "A1", "B"], 200))
    result = audit.run(frame.assign(y=frame.y + 50 * (frame.code == "A1")), "y ~ I(code == 'A1')")
    assert result.predict(pd.DataFrame({"code": ["A_1"]})).predicted[0] == approx(frame.y[frame.code != "A1"].mean())


def test_a_lone_column_that_may_group_its_thousands_is_not_guessed(tmp_path):
    (tmp_path / "old.csv").write_text("y;x\n" + "".join(f"{row % 7},5;{row + 1}.000\n" for row in range(40)))
    (tmp_path / "new.csv").write_text("x\n5.000\n6.000\n")
    with pytest.raises(audit.AuditError, match="--decimal"):
        audit.run(tmp_path / "old.csv", "y ~ x").predict(tmp_path / "new.csv")


def test_the_order_of_dates_carries_over():
    days = pd.date_range("2024-01-01", periods=200)
    frame = simulated(200).assign(day=days.strftime("%d/%m/%Y"), y=lambda rows: days.month + 0.01 * rows.u)
    predicted = audit.run(frame, "y ~ month(day)").predict(pd.DataFrame({"day": ["01/05/2024"]})).predicted
    assert predicted[0] == approx(5, abs=0.01)


def test_a_response_that_needs_an_earlier_period_can_be_tested():
    frame = simulated(300)
    report = audit.run(frame[:200], "I(diff(y) > 0) ~ x", time="t", test=frame[210:]).report
    assert report.specifications[0].validation.test.n == 89


def test_options_for_the_training_file_alone_do_not_stop_a_prediction(tmp_path):
    frame = simulated(100)[["y", "x", "firm"]]
    frame.to_csv(tmp_path / "bare.csv", header=False, index=False)
    result = audit.run(tmp_path / "bare.csv", "y ~ x", names=list(frame), types={"firm": "text"})
    assert result.predict(pd.DataFrame({"x": [0.0]})).predicted[0] == approx(np.polyfit(frame.x, frame.y, 1)[1])


def test_an_empty_row_keeps_its_place_in_any_frame():
    result = audit.run(simulated(100), "y ~ x")
    predicted = result.predict(pl.DataFrame({"x": [0.0, None, 1.0]})).predicted
    assert list(predicted.isna()) == [False, True, False]


def test_a_prediction_needs_no_weight_or_cluster():
    frame = simulated(300)
    result = audit.run(frame, "y ~ x", weights="w", cluster="firm")
    new = pd.DataFrame({"x": [0.0, 1.0], "w": [0.0, np.nan], "firm": [3, np.nan]})
    assert result.predict(new).to_numpy() == approx(result.predict(new[["x"]]).to_numpy())
