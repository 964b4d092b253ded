"""One model gets one judgement, however its formula, its rows or its weights are written."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import audit
from tests.checks.tools import finding
from tests.fitting.tools import audited, simulated


def test_an_unavailable_column_fails_when_it_is_absorbed():
    assert finding(audited(simulated(300), "y ~ x | g", unavailable=["g"]), "leakage").status == "fail"


def test_a_curve_in_a_difference_is_found_beside_its_level():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"t": range(600), "x": pd.Series(random.normal(size=600)).ewm(alpha=0.05).sum() * 0.3})
    change = frame.x.diff().fillna(0)
    frame["y"] = 3 * frame.x + change + 2 * change**2 + 0.3 * random.normal(size=600)
    found = finding(audited(frame, "y ~ x + diff(x)", time="t"), "linearity")
    assert found.status == "fail" and "a curve in diff(x)" in found.message


def test_the_fix_of_a_curve_keeps_the_lag_of_that_column():
    frame = simulated(600).assign(y=lambda rows: np.sin(2 * rows.x) + 2 * rows.x.shift().fillna(0) + 0.3 * rows.u)
    assert "lag(x)" in finding(audited(frame, "y ~ x + lag(x)", time="t"), "linearity").fix.formula


@pytest.mark.parametrize(
    ("loans", "times_predicted", "verdict"),
    [
        ([20_000, 10_000, 5_000, 5_000, 1_000, 300, 100], [2.5, 1, 1, 1, 1, 1, 1], "fail"),
        ([5_000] * 7, [0.3] * 7, "fail"),
        ([5_000] * 7, [0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.25], "warn"),
        ([5_000] * 7, [1.2, 0.9, 1.1, 0.95, 1.05, 1, 0.98], "pass"),
    ],
)
def test_a_table_of_grades_is_judged_as_its_loans_are(loans, times_predicted, verdict):
    table = pd.DataFrame({"grade": list("ABCDEFG"), "pd": [0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.15], "n": loans})
    table["k"] = (table.pd * table.n * times_predicted).round().astype(int)
    rows = table.loc[table.index.repeat(table.n)]
    rows["bad"] = (rows.groupby("grade").cumcount() < rows.k).astype(int)
    grouped = audited(table, "cbind(k, n - k) ~ score(pd)", grade="grade")
    single = audited(rows[["grade", "pd", "bad"]], "bad ~ score(pd)", grade="grade")
    assert grouped.verdict == single.verdict == verdict
    for check in ("calibration", "grade-backtest"):
        assert finding(grouped, check).status == finding(single, check).status


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x | firm"])
def test_the_scale_of_weights_changes_no_interval(formula):
    frame = simulated(300)
    small, large = (audit.run(frame.assign(w=frame.w * scale), formula, weights="w") for scale in (1, 1000))
    new = frame.head(3)
    assert large.predict(new.assign(w=new.w * 1000)).to_numpy() == approx(small.predict(new).to_numpy())
    assert large.predict(new.drop(columns="w")).to_numpy() == approx(small.predict(new.drop(columns="w")).to_numpy())


def test_a_log_is_undone_under_the_weights():
    frame = simulated(400)
    residuals = smf.wls("np.log(cost) ~ x", frame, weights=frame.w).fit().resid
    (spec,) = audited(frame, "log(cost) ~ x", weights="w").specifications
    assert spec.fit.smearing == approx(np.average(np.exp(residuals), weights=frame.w))


@pytest.mark.parametrize("n", [4_800, 5_200])
def test_an_unused_column_is_judged_within_absorbed_groups(n):
    frame = simulated(n).assign(y=lambda rows: rows.y + 2 * rows.u, hidden=lambda rows: rows.u + 5 * rows.firm)
    found = finding(audited(frame[["y", "x", "z", "g", "firm", "hidden"]], "y ~ x + z + g | firm"), "unused-columns")
    assert found.value == approx(0.8, abs=0.02)


def test_expected_signs_are_never_passed_unseen():
    frame = simulated(600).assign(flag=lambda rows: (rows.t < 30) & (rows.event == 0))
    separated = {"formula": "event ~ x + flag", "expected_signs": {"x": "+", "flag": "+"}}
    assert finding(audited(frame, [separated]), "expected-signs").status == "inconclusive"
    given = {"formula": "y ~ z", "coefficients": {"Intercept": 10, "z": -0.5}, "expected_signs": {"z": "+"}}
    assert finding(audited(frame, [given]), "expected-signs").status == "warn"


@pytest.mark.parametrize(
    ("printed", "status"),
    [
        (lambda b: round(b, 4), "pass"),
        (lambda b: float(f"{b:.3g}"), "pass"),
        (lambda b: round(b, 4 if b > 2 else 1), "fail"),
    ],
)
def test_an_inline_table_is_held_to_the_digits_of_its_column(printed, status):
    frame = simulated(200)
    claimed = {name: (printed(value), None) for name, value in smf.ols("y ~ x", frame).fit().params.items()}
    assert finding(audited(frame, [{"formula": "y ~ x", "claimed": claimed}]), "replication").status == status


def test_a_fix_is_sought_under_the_plans_threshold():
    frame = simulated(15_000).assign(y=lambda rows: rows.x + 0.035 * rows.x**2 + rows.u)
    found = finding(audited(frame, "y ~ x", thresholds={"linearity": {"warn": 0.0005}}), "linearity")
    assert found.fix.formula == "y ~ x + I(x^2)"


def test_the_lags_in_the_methods_are_those_of_a_fitted_candidate():
    given = {"formula": "y ~ x", "coefficients": {"Intercept": 10, "x": 1}}
    assert "over 4 lags" in audited(simulated(200), {"old": given, "new": "y ~ x"}, time="t").methods[0]


def test_the_r2_of_different_powers_share_no_column():
    report = audited(simulated(300), ["sqrt(cost) ~ x", "I(cost^2) ~ x"])
    assert [each.r2 for each in report.comparison.candidates] == [None, None]
