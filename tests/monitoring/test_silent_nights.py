"""Nights that look quiet, and are not."""

import numpy as np
import pandas as pd
import pytest

import audit


def alarms(result):
    return {finding.check: finding for finding in result.report.alarms}


@pytest.mark.parametrize("timed", [True, False])
def test_the_last_night_of_a_growing_file_is_judged_alone(draw, signed, timed):
    rows = draw(0, 4600).assign(day=np.arange(4600) // 20)
    baseline = signed(rows[:600], **({"time": "day"} if timed else {}))
    assert audit.monitor(rows[:4500], baseline).verdict == "pass"
    rows.loc[4500:, "rate"] = np.nan
    assert alarms(audit.monitor(rows, baseline))["missingness"].message.startswith(
        "In the 100 rows since the previous run"
    )


@pytest.mark.parametrize(
    "stop", [lambda rows: rows.rename(columns={"y": "outcome"}), lambda rows: rows.assign(y=np.nan)]
)
def test_outcomes_that_stop_arriving_alarm_until_they_return(draw, signed, stop):
    baseline = signed(draw(0))
    audit.monitor(draw(1), baseline)
    assert [audit.monitor(stop(draw(night)), baseline).verdict != "pass" for night in (2, 3, 4)] == [True] * 3
    assert audit.monitor(draw(5), baseline).verdict == "pass"


def test_a_pass_without_outcomes_says_so_first(draw, signed):
    baseline = signed(draw(0))
    for night in (1, 2):
        report = audit.monitor(draw(night).drop(columns="y"), baseline).report
        assert report.verdict == "pass"
        assert report.reason.startswith("No outcomes were judged")


def test_the_same_rows_are_stale_in_any_order_or_format(draw, signed, tmp_path):
    baseline = signed(draw(0))
    draw(0).sample(frac=1, random_state=0).to_csv(tmp_path / "signed.csv.gz", index=False)
    assert "as at sign-off" in alarms(audit.monitor(tmp_path / "signed.csv.gz", baseline))["stale-data"].message
    for night in (1, 2):
        assert audit.monitor(draw(night), baseline).verdict == "pass"
    draw(1)[::-1].to_parquet(tmp_path / "again.parquet")
    assert "an earlier run" in alarms(audit.monitor(tmp_path / "again.parquet", baseline))["stale-data"].message


def test_outcomes_that_arrive_late_are_news(draw, signed):
    baseline = signed(draw(0))
    audit.monitor(draw(1).assign(y=np.nan), baseline)
    assert audit.monitor(draw(1), baseline).verdict == "pass"


def test_a_file_with_no_new_rows_is_stale_though_a_cell_was_corrected(draw, signed):
    rows = draw(0, 900).assign(day=np.arange(900))
    baseline = signed(rows[:600], time="day")
    audit.monitor(rows, baseline)
    rows.loc[3, "rate"] += 0.1
    assert list(alarms(audit.monitor(rows, baseline))) == ["stale-data"]


@pytest.mark.parametrize("share", [0.09, 0.02])
@pytest.mark.parametrize("factor", [0.01, 1, 100])
def test_an_amount_that_is_mostly_zero_is_judged_by_its_size(draw, signed, share, factor):
    def rows(seed):
        random = np.random.default_rng(seed + 50)
        return draw(seed, 3000).assign(arrears=random.lognormal(5, 1, 3000) * (random.random(3000) < share))

    night = rows(1).assign(arrears=lambda each: each.arrears * factor)
    assert ("input-drift" in alarms(audit.monitor(night, signed(rows(0), "y ~ area + rate + region + arrears")))) == (
        factor != 1
    )


@pytest.mark.parametrize("shift", [-1e-3, 1e-3])
def test_a_trifling_shift_of_a_few_values_is_no_drift(draw, signed, shift):
    def rows(seed):
        return draw(seed, 3000).assign(tier=lambda each: pd.qcut(each.rate, 4, labels=False) * 1.0)

    assert (
        audit.monitor(rows(1).assign(tier=lambda each: each.tier + shift), signed(rows(0), "y ~ tier")).verdict
        == "pass"
    )


def test_an_alarm_stands_through_a_night_that_cannot_see_its_column(draw, signed):
    baseline = signed(draw(0))
    first = audit.monitor(draw(1).assign(rate=lambda rows: rows.rate + 2), baseline).report
    for night, state in (
        (draw(2).drop(columns="rate"), "unjudged"),
        (draw(3).assign(rate=5.0), "persisting"),
        (draw(4), "resolved"),
    ):
        change = next(each for each in audit.monitor(night, baseline).report.changes if each.check == "input-drift")
        assert (change.state, change.since) == (state, first.provenance.created)


def test_a_preference_that_was_known_at_sign_off_is_no_news(draw, signed):
    baseline = signed(draw(0), ["y ~ area + region", "y ~ area + rate + region"], proposed="A")
    report = audit.monitor(draw(1), baseline).report
    assert (report.recommended, report.recommendation) == ("B", None)
