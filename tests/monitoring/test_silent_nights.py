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


def with_firms(rows):
    return rows.assign(firm=np.resize([f"firm {number}" for number in range(12)], len(rows)))


def test_an_absorbed_column_is_watched_though_a_barred_candidate_used_it(draw, signed):
    rows = with_firms(draw(0)).assign(leak=lambda rows: rows.y + rows.spare)
    candidates = {"within": "y ~ area + rate + region | firm", "barred": "y ~ leak + firm"}
    baseline = signed(rows, candidates, unavailable=["leak"])
    night = with_firms(draw(1))
    assert "missingness" in alarms(audit.monitor(night.assign(firm=night.firm.mask(night.index < 240)), baseline))
    assert "schema" in alarms(audit.monitor(night.drop(columns="firm"), baseline))


def test_rows_lost_to_new_absorbed_levels_are_an_alarm(draw, signed):
    baseline = signed(with_firms(draw(0)), "y ~ area + rate + region | firm")
    night = with_firms(draw(1))
    found = alarms(audit.monitor(night.assign(firm=night.firm.mask(night.index < 240, "new")), baseline))["new-levels"]
    assert (found.status, found.value) == ("warn", 0.4)


@pytest.mark.parametrize("name", ["hours_per_week", "hours_week"])
def test_a_stuck_input_is_not_taken_for_time_by_its_name(draw, signed, name):
    hours = np.resize(np.arange(1, 100), 600)
    baseline = signed(draw(0).assign(**{name: hours}), f"y ~ area + rate + region + {name}")
    assert "input-drift" in alarms(audit.monitor(draw(1).assign(**{name: 99}).drop(columns="y"), baseline))


def test_an_amount_for_a_year_is_rounded_in_a_baseline(draw, signed):
    rows = draw(0).assign(income_per_year=lambda rows: (50_000 + 9_000 * rows.spare).round())
    baseline = signed(rows, "y ~ area + rate + region + income_per_year")
    assert f"{rows.income_per_year.max():.0f}" not in baseline.read_text()


def test_weights_that_turn_to_zero_are_an_alarm(draw, signed):
    baseline = signed(draw(0).assign(w=lambda rows: 1 + rows.spare.abs() / 10), weights="w")
    found = alarms(audit.monitor(draw(1).assign(w=np.resize([1, 0, 0, 0, 0], 600)), baseline))["missingness"]
    assert (found.status, found.value) == ("fail", 0.8)


def test_a_nights_codes_for_missing_add_to_the_signed_ones(draw, signed):
    def coded(rows):
        return rows.assign(rate=rows.rate.mask(rows.index % 40 == 0, -999))

    baseline = signed(coded(draw(0)), missing=["rate=-999"])
    assert audit.monitor(coded(draw(1)), baseline, missing=["area=-1"]).verdict == "pass"


def test_a_growing_file_that_loses_its_old_rows_fails(draw, signed):
    rows = draw(0, 3600)
    baseline = signed(rows[:600])
    for end in (1600, 2600, 3600):
        audit.monitor(rows[:end], baseline)
    assert alarms(audit.monitor(rows[-700:], baseline))["row-count"].status == "fail"


def test_the_figure_of_drift_is_of_the_column_and_rows_that_are_named(draw, signed):
    rows = draw(0, 3060)
    rows.loc[3000:, "rate"] += 8
    (figure,) = alarms(audit.monitor(rows, signed(rows[:3000])))["input-drift"].figures
    assert figure.title == "The distribution of rate" and max(figure.panels[0].layers[1].x) == 1


def test_a_private_night_quotes_no_stray_value(draw, signed):
    night = draw(1)
    night.loc[0, "area"] = 123_456.78
    report = audit.monitor(night, signed(draw(0), private=True)).report
    assert "123,456.78" not in report.model_dump_json()


def test_too_few_rows_do_not_pass_for_an_unbiased_night(draw, signed):
    report = audit.monitor(draw(1, 9, binary=True).assign(y=1), signed(draw(0, binary=True))).report
    assert next(each.status for each in report.findings if each.check == "frozen-bias") == "inconclusive"


def test_a_column_may_have_the_name_of_a_field(draw, signed):
    def renamed(rows):
        return rows.rename(columns={"area": "ci", "rate": "evidence"})

    result = audit.monitor(renamed(draw(1)), signed(renamed(draw(0)), "y ~ ci + evidence + region"))
    assert {"psi_ci", "psi_evidence", "coefficients_ci"} <= set(result.table("history"))


def test_a_busy_spell_does_not_raise_the_rows_that_are_expected(draw, signed):
    baseline = signed(draw(0, 1000))
    for seed, rows in enumerate((1100, 1300, 1400, 1000), 1):
        result = audit.monitor(draw(seed, rows), baseline)
    assert "row-count" not in alarms(result)


def test_groups_without_trials_are_no_news(draw, signed):
    def groups(seed):
        rows = draw(seed).assign(n=np.resize([0, 20, 30, 25, 20], 600))
        return rows.assign(k=np.random.default_rng(seed).binomial(rows.n, 1 / (1 + np.exp(-rows.rate))))

    assert "missingness" not in alarms(audit.monitor(groups(1), signed(groups(0), "cbind(k, n - k) ~ rate")))


@pytest.mark.parametrize("spoil", [lambda y: y * 0 - 999, lambda y: y / 10, lambda y: y + 100, lambda y: y + 0.5])
def test_effects_that_are_estimated_anew_hide_no_spoiled_outcomes(draw, signed, spoil):
    baseline = signed(with_firms(draw(0)), "y ~ area + rate + region | firm")
    night = with_firms(draw(1)).assign(firm=lambda rows: "new " + rows.firm, y=lambda rows: spoil(rows.y))
    is_slight = 0 < spoil(10) - 10 < 1
    assert ("frozen-error" in alarms(audit.monitor(night, baseline))) != is_slight
