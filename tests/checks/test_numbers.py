"""The numbers in findings, against statsmodels and plain arithmetic."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from statsmodels.stats.diagnostic import acorr_breusch_godfrey
from statsmodels.tsa.stattools import adfuller, coint

from audit.numerics.added_columns import WorkingRegression
from benchmarks import faulty_models, sound_models
from tests.checks.tools import finding, planted, world


@pytest.mark.parametrize(
    ("check", "form", "covariance"),
    [
        ("heteroscedasticity", "SD grows both ways", lambda f: ("HC3", {})),
        ("cluster-dependence", "shared shocks", lambda f: ("cluster", {"groups": f.firm})),
        ("serial-dependence", "AR(1) errors", lambda f: ("HAC", {"maxlags": 5, "use_correction": True})),
    ],
)
def test_the_ratio_of_standard_errors(check, form, covariance):
    case = planted(check, form)
    model, (kind, options) = smf.ols("y ~ x", case.frame), covariance(case.frame)
    ratio = model.fit(cov_type=kind, cov_kwds=options).bse.x / model.fit().bse.x
    found = finding(case.audit(), check)
    assert found.value == approx(ratio)
    assert f"on x is {ratio:.2f} times too narrow" in found.message


def test_breusch_godfrey_is_doubled_for_its_two_orders():
    case = faulty_models.autocorrelated(0.15)(world())
    fit = smf.ols(case.specifications, case.frame).fit()
    expected = 2 * min(acorr_breusch_godfrey(fit, order, result_object=False)[3] for order in (1, 4))
    assert expected < 1
    assert finding(case.audit(), "serial-dependence").numbers["lagged_residuals_p"] == approx(expected)


@pytest.mark.parametrize("correlation", [0.0, 0.6])
def test_unit_roots_and_cointegration_are_those_of_statsmodels(correlation):
    w = world(n=300)
    y, x = (1e6 + np.cumsum(w.persistent(correlation)) for _ in range(2))
    numbers = finding(faulty_models.over_time(w, x, y).audit(), "unit-root").numbers
    assert numbers["response_p"] == approx(adfuller(y, 8, autolag="BIC", result_object=False)[1], rel=1e-5)
    assert numbers["cointegration_p"] == approx(coint(y, x, maxlag=8, autolag="BIC")[1], rel=1e-5)


def test_added_columns_get_the_f_test_of_a_refit():
    y, *columns = world(n=80).normal(5)
    small, extra = sm.add_constant(np.transpose(columns[:2])), np.array(columns[2:])
    fit, larger = sm.OLS(y, small).fit(), sm.OLS(y, np.hstack([small, extra.T])).fit()
    working = WorkingRegression(np.linalg.qr(small).Q.T, fit.resid, np.ones(80), None, free_dispersion=True)
    addition = working.add(np.vstack([extra, 1e9 * columns[0], np.zeros(80)]))
    assert addition.df == 2
    assert addition.classical_p == approx(larger.compare_f_test(fit)[1])
    assert addition.residuals == approx(larger.resid)


@pytest.mark.parametrize("form", ["one remote outlier", "a predictor typed as 10⁹"])
def test_influence_gives_the_coefficient_with_and_without_the_row(form):
    case = planted("influence", form)
    found = finding(case.audit(), "influence")
    expected = [smf.ols(case.specifications, rows).fit().params.a for rows in (case.frame, case.frame[1:])]
    assert found.rows == ["row 1"]
    assert "row 1" in found.message
    assert "row 1" not in found.without_rows
    assert found.evidence.rows[0][:3] == ["a", *map(approx, expected)]


def test_influence_averages_a_coefficient_over_its_interaction():
    case = planted("influence", "one remote outlier")
    case = replace(case.changed(b=case.frame.b + 50), specifications="y ~ a * b + c")
    rest = case.frame[1:]
    expected = smf.ols("y ~ a * b + c", rest.assign(b=rest.b - rest.b.mean())).fit().params.a
    rows = {name: without for name, _, without, _ in finding(case.audit(), "influence").evidence.rows}
    assert rows["a (averaged over b)"] == approx(expected)
    assert "b" not in rows


def test_a_break_gives_each_periods_own_slope():
    case = planted("structural-break", "a slope reverses")
    found = finding(case.audit(), "structural-break")
    slopes = [smf.ols("y ~ x", rows).fit().params.x for rows in (case.frame[:300], case.frame[300:])]
    assert "around t = 300" in found.message
    assert found.evidence.rows[0] == ["x", *map(approx, slopes)]


def test_the_pearson_dispersion():
    case = planted("overdispersion", "negative binomial")
    fit = smf.glm("y ~ x", case.frame, family=sm.families.Poisson()).fit()
    assert finding(case.audit(), "overdispersion").value == approx(fit.pearson_chi2 / fit.df_resid)


def test_the_tails_are_those_of_the_studentised_residuals():
    case = planted("normality", "exponential errors")
    studentised = smf.ols(case.specifications, case.frame).fit().get_influence().resid_studentized_external
    numbers, t_quantile = finding(case.audit(), "normality").numbers, 1.964768  # R: qt(0.975, 495)
    assert numbers["above"] == approx(np.mean(studentised > t_quantile))
    assert numbers["below"] == approx(np.mean(studentised < -t_quantile))


def test_the_robustness_value():
    case = sound_models.plain(world())
    fit = smf.ols(case.specifications, case.frame).fit()
    f = abs(fit.tvalues.c) / np.sqrt(fit.df_resid)
    found = finding(case.audit(), "omitted-variable")
    assert found.status == "info"
    assert found.numbers["robustness_value"] == approx((np.sqrt(f**4 + 4 * f**2) - f**2) / 2)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("n", [500, 6_000])
def test_the_training_loss(family, n):
    case = sound_models.plain(world(family, n))
    fit = (smf.ols if family == "gaussian" else smf.logit)(case.specifications, case.frame).fit()
    expected = np.sqrt(fit.ssr / n) if family == "gaussian" else -fit.llf / n
    assert finding(case.audit(), "overfit").numbers["training"] == approx(expected)


def test_a_rare_level_of_a_large_file_is_covered_as_theory_says():
    """Under constant spread the classical t interval is exact, however few rows the sample holds of a level."""
    w = world(n=60_000)
    rare = (np.arange(w.n) < 150).astype(int)
    numbers = finding(w.case("rare", w.response(rare), rare=rare).audit(), "interval-coverage").numbers
    assert numbers["classical"] == approx(0.95, abs=0.025)
