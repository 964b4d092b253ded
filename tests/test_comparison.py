"""Candidates side by side."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import audit
from audit.fitting.solver.solution import set_up_problems
from tests.fitting.tools import audited, simulated


def test_candidates_are_compared_on_common_rows_and_fitted_on_their_own():
    frame = simulated()
    frame.loc[:59, "z"] = np.nan
    report = audited(frame, ["y ~ x", "y ~ x + z"])
    small, large = (smf.ols(formula, frame.dropna()).fit() for formula in ("y ~ x", "y ~ x + z"))
    assert [spec.fit.n for spec in report.specifications] == [200, 140]
    assert report.comparison.rows == 140
    assert_allclose([c.aic for c in report.comparison.candidates], [small.aic, large.aic])
    assert_allclose([c.estimate for c in report.comparison.candidates[0].coefficients], small.params)
    assert_allclose(report.comparison.pairs[0].statistic, large.compare_f_test(small)[0])


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ("x", "poly(x, 2)", 1),
        ("firm", "C(firm)", 18),
        ("I(x + z)", "x + z", 1),
        ("g", "0 + g", 0),
        ("scale(x)", "x", 0),
    ],
)
def test_nesting_is_found_by_span(small, large, df):
    pair = audited(simulated(), [f"y ~ {small}", f"y ~ {large}"]).comparison.pairs[0]
    assert (pair.small, pair.nested, pair.df) == ("A", True, df)


@pytest.mark.parametrize(
    "formulas", [["y ~ z", "y ~ x + u"], ["y ~ x", "log(y) ~ x + z"], ["y ~ x", "y ~ x + offset(z)"]]
)
def test_other_pairs_get_no_f_test(formulas):
    pair = audited(simulated(), formulas).comparison.pairs[0]
    assert (pair.nested, pair.statistic, pair.p_value, pair.robust_p_value) == (False, None, None, None)


def test_a_non_nested_pair_gets_encompassing_tests():
    frame = simulated()
    pair = audited(frame, ["y ~ u", "y ~ x + z"]).comparison.pairs[0]
    both = smf.ols("y ~ u + x + z", frame).fit()
    for test, formula in ((pair.small_encompasses, "y ~ u"), (pair.large_encompasses, "y ~ x + z")):
        assert_allclose([test.statistic, test.p_value], both.compare_f_test(smf.ols(formula, frame).fit())[:2])
    assert "B encompasses A" in pair.message


@pytest.mark.parametrize(
    ("ours", "transform", "slope"),
    [
        ("log(cost)", np.log, lambda y: 1 / y),
        ("log10(cost + 2)", lambda y: np.log10(y + 2), lambda y: 1 / ((y + 2) * np.log(10))),
        ("sqrt(cost)", np.sqrt, lambda y: 0.5 / np.sqrt(y)),
        ("I(cost / 1000)", lambda y: y / 1000, lambda y: 0 * y + 0.001),
        ("I(1 / cost)", lambda y: 1 / y, lambda y: 1 / y**2),
    ],
)
def test_a_transformed_response_carries_its_jacobian(ours, transform, slope):
    frame = simulated()
    candidate = audited(frame, ["cost ~ x", f"{ours} ~ x"]).comparison.candidates[1]
    oracle = smf.ols("v ~ x", frame.assign(v=transform(frame.cost))).fit()
    assert_allclose(candidate.aic, oracle.aic - 2 * np.log(slope(frame.cost)).sum())


def test_a_log_response_is_scored_in_original_units_with_smearing():
    frame = simulated()
    result = audit.run(frame, ["log(cost) ~ x", "cost ~ x"])
    model = result.study.models[0]
    folds = set_up_problems([model], result.study.data.sample(model.usable.mask))[0][0].folds.of_row
    smearing, misses = np.exp(smf.ols("np.log(cost) ~ x", frame).fit().resid).mean(), []
    for fold in range(10):
        fit, rows = smf.ols("np.log(cost) ~ x", frame[folds != fold]).fit(), frame[folds == fold]
        misses += list(rows.cost - smearing * np.exp(fit.predict(rows)))
    assert_allclose(result.report.comparison.candidates[0].cv_loss, np.sqrt(np.mean(np.square(misses))))


def test_levels_and_differences_are_ranked_in_the_same_units():
    frame = simulated().assign(y=lambda f: f.y.cumsum())
    levels, changes = audited(frame, ["y ~ x + offset(lag(y))", "diff(y) ~ x"], time="t").comparison.candidates
    assert_allclose([changes.cv_loss, changes.aic], [levels.cv_loss, levels.aic])


def test_unrelated_responses_are_never_ranked():
    with pytest.raises(audit.AuditError, match="different things"):
        audit.run(simulated(), ["y ~ x", "cost ~ x"])


def test_a_tie_goes_to_the_smaller_and_the_reason_tells_redundant_from_collinear():
    frame = simulated(1000).assign(twin=lambda f: f.x + 0.05 * f.u)
    redundant, collinear = (audited(frame, [f"y ~ x + z + g + {extra}", "y ~ x + z + g"]) for extra in ("w", "twin"))
    assert redundant.recommended == collinear.recommended == "B"
    assert "w is left out because it is redundant" in redundant.comparison.reason
    assert "nearly the same information" in collinear.comparison.reason


def test_a_useful_term_is_kept_and_a_weak_challenger_does_not_fail_the_audit():
    report = audited(simulated(1000), ["y ~ x", "y ~ x + z + g", "y ~ x + I(2 * x)"])
    assert (report.recommended, report.comparison.runner_up, report.verdict) == ("B", "A", "pass")


def test_a_leak_is_not_recommended_however_well_it_predicts():
    frame = simulated().assign(later=lambda f: f.y + 0.3 * f.u)
    report = audited(frame, ["y ~ x + later", "y ~ x"], unavailable=["later"])
    leaky, honest = report.comparison.candidates
    assert leaky.cv_loss < honest.cv_loss
    assert (leaky.eligible, report.recommended) == (False, "B")
    assert audited(frame, ["y ~ x + later"], unavailable=["later"]).verdict == "fail"


def test_inference_leads_with_the_focal_coefficient():
    frame = simulated()
    reason = audited(frame, ["y ~ x", "y ~ x + z"], purpose="inference", focal=["x"]).comparison.reason
    assert reason.startswith(f"The coefficient of x is {smf.ols('y ~ x + z', frame).fit().params['x']:.3f} in B")


def test_a_two_valued_response_is_not_ranked_against_its_own_raw_codes():
    specifications = [{"formula": "event ~ x", "family": family} for family in ("binomial", "gaussian")]
    assert audited(simulated(), specifications).comparison.loss == "log loss"
    with pytest.raises(audit.AuditError, match="different things"):
        audit.run(simulated().assign(event=lambda f: f.event + 1), specifications)


def test_a_noise_factor_of_many_small_levels_is_not_called_significant():
    frame = simulated(500).assign(lot=np.arange(500) % 100)
    report = audited(frame, ["y ~ x + z + g", "y ~ x + z + g + C(lot)"])
    pair = report.comparison.pairs[0]
    assert pair.robust_p_value < 0.05 < pair.p_value
    assert "not significant" in pair.message
    assert "redundant" in report.comparison.reason


def test_encompassing_allows_for_clusters():
    claims = 0
    for seed in range(8):
        frame, shocks = simulated(1000, seed), np.random.default_rng(seed + 100).normal(size=(3, 20))
        frame = frame.assign(y=frame.y + shocks[0][frame.firm], a=shocks[1][frame.firm], b=shocks[2][frame.firm])
        claims += (
            "neither" not in audited(frame, ["y ~ x + a", "y ~ x + b"], cluster="firm").comparison.pairs[0].message
        )
    assert claims <= 2
