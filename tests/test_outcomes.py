"""Actual against expected, weights of evidence, and what a test file gets."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import signal, stats

import audit
from tests.fitting.tools import audited, finding, fitted, simulated
from tests.reference.cases import RANKINGS, expected, load


@pytest.mark.parametrize("name", RANKINGS)
def test_the_auc_its_error_and_the_paired_test_are_those_of_proc(name):
    case = RANKINGS[name]
    r = expected()["rankings"][name]
    report = audited(load(case["data"]), [f"{case['response']} ~ score({score})" for score in case["scores"]])
    outcomes = [each.outcomes.development for each in report.specifications]
    assert [each.auc for each in outcomes] == approx(r["auc"], rel=1e-10)
    assert [each.auc_se for each in outcomes] == approx(r["se"], rel=1e-10)
    assert report.comparison.pairs[0].auc_p_value == approx(r["p_value"], rel=1e-8)


def test_segments_and_grades_are_sums_over_their_rows():
    frame = simulated(900).assign(pd=lambda rows: 1 / (1 + np.exp(-rows.x)))
    outcomes = fitted(frame, "event ~ score(pd)", segment=["g", "u"], grade="firm").outcomes.development
    sums = frame.groupby("g")[["event", "pd"]].sum()
    by_level = [each for each in outcomes.segments if each.column == "g"]
    assert np.array([(each.actual, each.expected) for each in by_level]) == approx(sums.to_numpy())
    assert sum(each.n for each in outcomes.segments if each.column == "u") == 900
    for grade in outcomes.grades:
        rows = frame[frame.firm == int(grade.grade)]
        events = rows.event.sum()
        assert grade.p_value == approx(stats.beta.cdf(rows.pd.mean(), events + 0.5, len(rows) - events + 0.5))
    assert outcomes.herfindahl == approx((frame.firm.value_counts(normalize=True) ** 2).sum())


def test_a_breakdown_changes_no_other_number():
    plain, parted = (fitted(simulated(), "event ~ x", **options) for options in ({}, {"segment": "g"}))
    assert plain.validation == parted.validation


def test_grades_out_of_order_and_a_crowded_scale_warn():
    sizes = [3000, 400, 400, 400]
    frame = pd.DataFrame({"grade": np.repeat(list("ABCD"), sizes), "pd": np.repeat([0.02, 0.19, 0.2, 0.4], sizes)})
    frame["bad"] = np.concatenate(
        [np.arange(n) < n * rate for n, rate in zip(sizes, [0.02, 0.22, 0.1, 0.4], strict=True)]
    )
    found = finding(audited(frame, "bad ~ score(pd)", grade="grade"), "grade-backtest")
    assert found.status == "warn"
    assert "out of order: B" in found.message
    assert "A holds 71%" in found.message


def test_lift_is_by_equal_exposure_and_the_gini_is_that_of_the_lorenz_curve():
    frame = simulated(2000).assign(rate=lambda rows: np.exp(rows.x / 2))
    formulas = ["claims ~ score(rate) + offset(log(w))", "claims ~ z + offset(log(w))"]
    report = audited(frame, formulas, family="poisson")
    outcomes = report.specifications[0].outcomes.development
    assert [each.exposure for each in outcomes.deciles] == approx([frame.w.sum() / 10] * 10, rel=0.01)
    shares = frame.sort_values("rate", ascending=False)[["claims", "w"]].cumsum() / frame[["claims", "w"]].sum()
    assert outcomes.gini == approx(2 * np.trapezoid([0, *shares.claims], [0, *shares.w]) - 1, abs=1e-6)
    assert "double-lift" in [figure.name for figure in report.comparison.figures]


def test_prices_are_judged_in_their_own_units():
    frame, later = simulated(), simulated(seed=1)
    model = smf.ols("np.log(y) ~ x", frame).fit()
    predicted = np.exp(model.predict(later)) * np.exp(model.resid).mean()
    test = fitted(frame, "log(y) ~ x", test=later).outcomes.test
    assert (test.actual, test.expected) == approx((later.y.sum(), predicted.sum()))
    assert test.median_ratio == approx((predicted / later.y).median())
    assert test.within_10_percent == approx(((predicted / later.y - 1).abs() <= 0.1).mean())


def test_a_small_zone_at_three_times_its_claims_warns():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=40_000), "zone": random.choice(list("abcz"), 40_000, p=[0.4, 0.3, 0.29, 0.01])}
    )
    frame["claims"] = random.poisson(0.08 * np.exp(0.3 * frame.x) * np.where(frame.zone == "z", 3, 1))
    found = finding(audited(frame, "claims ~ x", family="poisson", segment="zone"), "weak-segments")
    assert (found.status, found.fix) == ("warn", None)
    assert 'zone == "z"' in found.message


def test_weights_of_evidence_are_the_log_ratios_of_class_shares():
    frame = simulated(1000)
    frame.loc[:99, "x"] = np.nan
    spec = fitted(frame, "event ~ woe(g) + woe(x, c(0))")
    assert spec.fit.n == 1000
    for table, bins in zip(spec.woe, (frame.g, np.sign(frame.x).fillna(2)), strict=True):
        shares = pd.crosstab(bins, frame.event, normalize="columns")
        values = np.log(shares[0] / shares[1])
        assert [each.woe for each in table.bins] == approx(values.tolist())
        assert table.information_value == approx(((shares[0] - shares[1]) * values).sum())
    assert fitted(frame, "event ~ woe(g)").coefficients[1].estimate == approx(-1)


def noise(n=2000):
    random = np.random.default_rng(0)
    codes = {name: np.char.add("k", random.integers(40, size=n).astype(str)) for name in "abc"}
    return pd.DataFrame({**codes, "bad": (random.random(n) < 0.3) * 1})


def test_weights_of_evidence_are_learned_within_the_folds(tmp_path):
    result = audit.run(noise(), "bad ~ woe(a) + woe(b) + woe(c)")
    assert result.report.specifications[0].validation.cv_auc == approx(0.5, abs=0.04)
    audit.sign(result, by="Model risk", out=tmp_path / "baseline.json")
    night = audit.monitor(noise(), tmp_path / "baseline.json").report
    assert night.outcomes.expected == approx(noise().bad.sum())


@pytest.mark.parametrize("encode", [lambda rate: rate, lambda rate: np.log((1 - rate) / rate).round(4)])
def test_columns_that_arrive_encoded_from_the_outcome_are_found(encode):
    frame = noise()
    frame = frame.assign(**{name: encode(frame.groupby(name).bad.transform("mean")) for name in "abc"})
    found = finding(audited(frame, "bad ~ a + b + c"), "leakage")
    assert found.status == "warn"
    assert "a, b and c were made from the outcomes" in found.message


def test_a_test_file_without_outcomes_gets_the_intervals_of_statsmodels():
    frame, scenario = simulated(), simulated(5, 1)[["x", "g"]]
    result = audit.run(frame, "y ~ x + g", se="classical", test=scenario)
    theirs = (
        smf.ols("y ~ x + g", frame)
        .fit()
        .get_prediction(scenario)
        .summary_frame()[["mean", "obs_ci_lower", "obs_ci_upper"]]
    )
    forecasts = result.report.specifications[0].validation.test.forecasts
    assert np.array([(each.predicted, each.low, each.high) for each in forecasts]) == approx(theirs.to_numpy())
    assert result.predict(scenario).to_numpy() == approx(theirs.to_numpy())
    assert finding(result.report, "holdout-error").status == "inconclusive"


def test_a_test_file_that_repeats_training_rows_is_called_out():
    frame = simulated(400)
    leaky = pd.concat([frame.sample(100, random_state=0), simulated(100, 1)])
    assert "100 of the 200 test rows" in finding(audited(frame, "y ~ x + g", test=leaky), "holdout-error").message
    assert finding(audited(frame, "event ~ g", test=simulated(200, 1)), "holdout-error").status == "pass"


def test_a_test_file_gets_drift_with_its_bins():
    later = simulated(400, 1).assign(x=lambda rows: rows.x + 1)
    report = audited(simulated(400), "y ~ x + z", test=later)
    assert finding(report, "input-drift").status == "warn"
    change = report.specifications[0].validation.test.drift[0]
    assert change.name == "x"
    assert sum(each.share for each in change.bins) == approx(1)


def series(n=160):
    random = np.random.default_rng(0)
    x = random.normal(size=n)
    return pd.DataFrame({"t": np.arange(n), "x": x, "y": signal.lfilter([1], [1, -0.6], x + random.normal(size=n))})


def test_a_test_file_takes_its_first_lags_from_training_and_runs_on_its_own_forecasts():
    frame = series()
    spec = fitted(frame[:140], "y ~ lag(y) + x", time="t", test=frame[140:].sample(frac=1, random_state=0))
    constant, carried, slope = (each.estimate for each in spec.coefficients)
    one_step = constant + carried * frame.y.shift()[140:] + slope * frame.x[140:]
    own = signal.lfilter([1], [1, -carried], constant + slope * frame.x[140:], zi=[carried * frame.y[139]])[0]
    test = spec.validation.test
    assert (test.n, test.unscored) == (20, 0)
    assert [test.rmse, test.dynamic_rmse] == approx(
        [np.sqrt(np.mean((frame.y[140:] - each) ** 2)) for each in (one_step, own)]
    )
    assert spec.outcomes.development.figures[-1].name == "over-time"


def test_a_scenario_of_a_series_runs_on_its_own_forecasts():
    frame = series()
    spec = fitted(frame[:140], "y ~ lag(y) + x", time="t", test=frame[140:].drop(columns="y"))
    constant, carried, slope = (each.estimate for each in spec.coefficients)
    own = signal.lfilter([1], [1, -carried], constant + slope * frame.x[140:], zi=[carried * frame.y[139]])[0]
    forecasts = spec.validation.test.forecasts
    assert [each.predicted for each in forecasts] == approx(own)
    first, last = (forecasts[at].high - forecasts[at].low for at in (0, -1))
    assert last / first == approx(1 / np.sqrt(1 - carried**2), rel=0.05)


def test_lags_are_not_taken_across_a_gap():
    frame = series()
    assert fitted(frame[:120], "y ~ lag(y) + x", time="t", test=frame[140:]).validation.test.n == 19
