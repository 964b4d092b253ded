import json
import runpy
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import audit

NIGHTS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "nights.py"))
FORMULA = "y ~ area + rate + region"


def found(result):
    return {finding.check: finding for finding in result.findings}


def alarms(result):
    return {f.check: f.status for f in result.findings if f.status in ("warn", "fail", "error") and not f.waived}


@pytest.mark.parametrize("family", ["linear", "logistic"])
def test_each_break_fails_its_check_and_clean_nights_do_not(family):
    clean_alarms, caught = NIGHTS["simulate"](NIGHTS["WORLDS"]["plain"], family, baselines=1, nights=5)
    assert not clean_alarms
    assert caught == dict.fromkeys(NIGHTS["BREAKS"], 1)


@pytest.mark.parametrize("world", ["small nights", "rare levels", "30 clusters", "daily shocks"])
def test_awkward_clean_nights_are_quiet_and_a_change_of_units_is_not(world):
    clean_alarms, caught = NIGHTS["simulate"](NIGHTS["WORLDS"][world], "linear", baselines=1, nights=4)
    assert not clean_alarms
    assert caught["A change of units"] == 1


def test_the_frozen_error_and_the_refit_are_those_of_statsmodels(draw, signed):
    before, night = draw(0).assign(w=np.linspace(1, 3, 600)), draw(1).assign(w=np.linspace(2, 1, 600))
    report = audit.monitor(night, signed(before, weights="w")).report
    errors = night.y - smf.wls(FORMULA, before, weights=before.w).fit().predict(night)
    assert report.scores[0].loss == pytest.approx(np.sqrt(np.average(errors**2, weights=night.w)))
    refit = smf.wls(FORMULA, night, weights=night.w).fit().params
    assert {each.name: each.refit for each in report.coefficients} == pytest.approx(refit.to_dict())


def test_the_frozen_log_loss_is_that_of_statsmodels(draw, signed):
    before, night = draw(0, binary=True), draw(1, binary=True)
    chance = smf.logit(FORMULA, before).fit(disp=0).predict(night)
    expected = -np.log(np.where(night.y, chance, 1 - chance)).mean()
    assert audit.monitor(night, signed(before)).report.scores[0].loss == pytest.approx(expected)


def test_scales_and_knots_stay_as_signed(draw, signed):
    before, night = draw(0), draw(1).query("area < 130")
    formula = "y ~ scale(rate) + poly(area, 2)"
    expected = smf.ols("y ~ rate + area + I(area**2)", before).fit().predict(night).mean()
    assert audit.monitor(night, signed(before, formula)).report.scores[0].mean_prediction == pytest.approx(expected)


@pytest.mark.parametrize("column", ["area", "y"])
def test_a_change_of_units_is_named(draw, signed, column):
    rows = draw(0)
    result = audit.monitor(rows.assign(**{column: rows[column] * 0.093}), signed(rows))
    assert f"{column} is 0.093 times its baseline: a change of units?" in result.likely_cause


def test_a_change_of_units_in_a_mostly_zero_column_fails(draw, signed):
    before, night = (draw(seed, 2000).assign(fee=lambda rows: rows.area * (rows.spare > 1.4)) for seed in (0, 1))
    result = audit.monitor(night.assign(fee=night.fee * 100).drop(columns="y"), signed(before, "y ~ rate + fee"))
    assert alarms(result) == {"input-drift": "fail"}


@pytest.mark.parametrize("awaited", [lambda rows: rows.drop(columns="y"), lambda rows: rows.assign(y=None)])
@pytest.mark.parametrize("binary", [False, True])
def test_inputs_and_predictions_are_judged_before_outcomes_are_known(draw, signed, tmp_path, awaited, binary):
    before, night = draw(0, binary=binary), draw(1)
    baseline = signed(before.assign(y=before.y.map({0: "no", 1: "yes"})) if binary else before)
    awaited(night).to_csv(tmp_path / "night.csv", index=False)
    result = audit.monitor(tmp_path / "night.csv", baseline)
    assert result.verdict == "pass"
    assert found(result)["frozen-error"].status == found(result)["coefficient-drift"].status == "not_applicable"
    assert (result.report.scores[0].predicted, result.report.scores[0].loss) == (600, None)
    shifted = audit.monitor(awaited(night.assign(area=night.area + 50)), baseline)
    assert "also a shift in the predictions" in found(shifted)["input-drift"].message


def test_outcomes_and_weights_that_are_blank_for_recent_rows_are_normal(draw, signed):
    night = draw(1).assign(w=1.5)
    night.loc[400:, ["y", "w"]] = np.nan
    result = audit.monitor(night, signed(draw(0).assign(w=np.linspace(1, 2, 600)), weights="w"))
    assert (result.verdict, result.report.scores[0].scored) == ("pass", 400)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda rows: rows.drop(columns="rate"), "The column rate is gone."),
        (lambda rows: rows.assign(rate=np.where(rows.rate > 0, "high", "low")), "rate now holds text"),
        (lambda rows: rows.assign(rate="2027-01-05"), "rate now holds dates"),
        (lambda rows: rows.assign(region=np.arange(600) % 3), "region now holds numbers"),
        (lambda rows: rows.assign(rate=["tbc?", *rows.rate[1:]]), "line 2, column 'rate'"),
        (lambda rows: rows.assign(y="high"), "y now holds text"),
    ],
)
def test_a_faulty_column_fails_schema_and_the_rest_are_judged(draw, signed, tmp_path, spoil, words):
    spoil(draw(1)).assign(area=lambda rows: rows.area * 10).to_csv(tmp_path / "night.csv", index=False)
    result = audit.monitor(tmp_path / "night.csv", signed(draw(0)))
    assert alarms(result) == {"schema": "fail", "input-drift": "fail"}
    assert words in result.likely_cause


def test_a_missing_column_gives_a_report_and_exit_1(draw, signed, command, tmp_path):
    baseline = signed(draw(0), fail_on="never")
    stored = baseline.read_bytes()
    draw(1)[["spare"]].to_csv(tmp_path / "night.csv", index=False)
    assert command("monitor", "night.csv", baseline, "--out", "out", "--format", "json,html,md,junit").returncode == 1
    assert json.loads((tmp_path / "out/report.json").read_text())["findings"][0]["status"] == "fail"
    assert baseline.read_bytes() == stored


def test_a_rival_may_lose_its_column_and_a_header_its_capitals(draw, signed):
    baseline = signed(draw(0), [FORMULA, f"{FORMULA} + spare"], proposed="A")
    assert audit.monitor(draw(1).drop(columns="spare").rename(columns=str.upper), baseline).verdict == "pass"


def test_a_rival_that_would_now_win_is_noted_and_fails_nothing(draw, signed):
    baseline, night = signed(draw(0), [FORMULA, f"{FORMULA} + spare"], proposed="A"), draw(1)
    result = audit.monitor(night.assign(y=night.y + 0.35 * night.spare), baseline)
    assert (result.verdict, result.report.recommended) == ("pass", "B")
    assert "B would now be recommended" in result.report.recommendation


def test_a_growing_file_does_not_dilute_a_break(draw, signed):
    days = pd.date_range("2020-01-01", periods=3080)
    rows, fresh = draw(0, 3000).assign(day=days[:3000]), draw(1, 80).assign(day=days[3000:])
    baseline = signed(rows, f"{FORMULA} + day", time="day")
    assert audit.monitor(pd.concat([rows, fresh]), baseline).verdict == "pass"
    result = audit.monitor(pd.concat([rows, fresh.assign(y=fresh.y + 2)]), baseline)
    assert result.report.scores[0].ratio < 1.10
    assert found(result)["frozen-error"].status == "fail"
    assert result.likely_cause.startswith("In the 80 rows newer than sign-off")


def test_a_file_that_has_grown_is_held_to_its_recent_size(draw, signed):
    rows = draw(0, 3000).assign(day=np.arange(3000))
    baseline = signed(rows[:600], time="day")
    assert audit.monitor(rows, baseline).verdict == "pass"
    for shorter in (1500, 1510):
        assert alarms(audit.monitor(rows[:shorter], baseline))["row-count"] == "fail"


def test_time_named_after_sign_off_counts_from_the_signing(draw, signed):
    night = draw(1).assign(Day=pd.to_datetime(np.where(np.arange(600) < 550, "2001-01-01", "2201-01-01")))
    assert [score.rows for score in audit.monitor(night, signed(draw(0)), time="day").report.scores] == [600, 50]


def test_the_order_of_day_and_month_is_kept_from_the_audit(draw, signed, tmp_path):
    days = pd.date_range("2024-01-01", periods=600).strftime("%d/%m/%Y")
    draw(0).assign(day=days).to_csv(tmp_path / "signed.csv", index=False)
    draw(1).assign(day="02/10/2025").to_csv(tmp_path / "night.csv", index=False)
    result = audit.monitor(tmp_path / "night.csv", signed(tmp_path / "signed.csv", time="day"))
    assert result.verdict == "pass"
    assert "600 rows are newer than sign-off." in result.report.since_sign_off


def test_an_absent_reference_level_is_not_read_as_moved_coefficients(draw, signed):
    result = audit.monitor(draw(1, 900).query("region != 'East'"), signed(draw(0)))
    refits = {each.name: each.refit for each in result.report.coefficients}
    assert [name for name, refit in refits.items() if refit is not None] == ["area", "rate"]
    assert alarms(result) == {"input-drift": "fail"}


def test_rows_that_a_transformation_cannot_take_are_counted(draw, signed):
    night = draw(1)
    night.loc[:149, "area"] = 0
    result = audit.monitor(night, signed(draw(0), "y ~ log(area) + rate + region"))
    assert "log(area) is undefined in 25% of rows" in found(result)["missingness"].message


def test_outcomes_that_the_model_cannot_take_are_not_mistaken_for_awaited_ones(draw, signed):
    result = audit.monitor(draw(1).assign(y=-1), signed(draw(0), "log(y) ~ area + rate + region"))
    assert "log(y) is undefined in 100% of rows" in result.likely_cause


def test_too_few_rows_to_see_a_doubling_is_no_pass(draw, signed):
    result = audit.monitor(draw(1, 40, binary=True), signed(draw(0, binary=True)))
    assert found(result)["coefficient-drift"].status == "inconclusive"


def test_a_recoded_outcome_is_a_new_level(draw, signed):
    before, night = draw(0, binary=True), draw(1, binary=True)
    baseline = signed(before.assign(y=before.y.map({0: "no", 1: "yes"})))
    result = audit.monitor(night.assign(y=night.y.map({0: "no", 1: "defaulted"})), baseline)
    assert "'defaulted' of y" in result.likely_cause


def test_no_row_in_scope_fails_the_row_count(draw, signed):
    result = audit.monitor(draw(1).assign(spare=9), signed(draw(0), where="spare < 2"))
    assert alarms(result) == {"row-count": "fail"}


@pytest.mark.parametrize(("rows", "status"), [(480, "pass"), (479, "warn"), (361, "warn"), (360, "fail")])
def test_the_bounds_of_the_row_count(draw, signed, rows, status):
    assert found(audit.monitor(draw(1, rows), signed(draw(0))))["row-count"].status == status


@pytest.mark.parametrize(("binary", "penalty"), [(False, {"alpha": 300.0}), (True, {"C": 0.02})])
def test_a_penalised_model_is_quiet_on_a_smaller_night_and_fails_on_a_doubled_slope(draw, signed, binary, penalty):
    specs, small = [{"formula": FORMULA, "penalty": penalty}], {"row-count": {"expected": 300}}
    baseline = signed(draw(0, 4000, binary=binary), specs, thresholds=small)
    assert audit.monitor(draw(1, 300, binary=binary), baseline).verdict == "pass"
    assert alarms(audit.monitor(draw(2, 4000, binary=binary, slope=2), baseline))["coefficient-drift"] == "fail"


def test_waivers_of_the_plan_are_judged_on_the_real_day(draw, signed, monkeypatch):
    def night_under(expires):
        waiver = {"check": "row-count", "reason": "Half the shops.", "approver": "Model risk", "expires": expires}
        return audit.monitor(draw(1, 300), signed(draw(0), waiver=[waiver]))

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    held, lapsed = night_under(date(2999, 1, 1)), night_under(date(2001, 1, 1))
    assert (held.verdict, found(held)["row-count"].waived, held.likely_cause) == ("pass", True, None)
    assert (lapsed.verdict, lapsed.report.waivers[0].state) == ("fail", "expired")


def test_what_was_signed_cannot_be_set_anew(draw, signed):
    with pytest.raises(audit.AuditError, match="no option 'thresholds'"):
        audit.monitor(draw(1), signed(draw(0)), thresholds={"row-count": {"fail": 1}})


def test_a_large_night_is_refitted_on_a_stated_sample(draw, signed):
    report = audit.monitor(draw(1, 50_500), signed(draw(0))).report
    assert (report.verdict, report.scores[0].scored) == ("pass", 50_500)
    assert any("seeded sample of 50,000 rows" in sentence for sentence in report.methods)
