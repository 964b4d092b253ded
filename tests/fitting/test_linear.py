"""Inputs on which the obvious least-squares call is silently wrong."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.diagnostic import het_breuschpagan

import audit
from tests.fitting.tools import audited, coefficient, errors, estimates, finding, fitted, simulated


def test_a_dummy_that_repeats_a_level_is_aliased_and_named():
    frame = simulated(5000).assign(is_b=lambda f: (f.g == "b").astype(int))
    report = audited(frame, ["y ~ g + is_b + x", "y ~ g + x"])
    aliased, plain = report.specifications
    assert coefficient(aliased, "is_b").estimate is None
    assert_allclose(coefficient(aliased, "x").se["HC3"], smf.ols("y ~ g + x", frame).fit().HC3_se["x"])
    assert aliased.fit.rank == plain.fit.rank
    assert "is_b = g[T.b]" in finding(report, "rank").message
    assert report.recommended == "B"


def test_a_difference_of_timestamps_is_aliased_despite_rounding():
    frame = simulated().assign(start=lambda f: 1.7e9 + 1e5 * f.x, wait=lambda f: (10 * f.w).round(3))
    assert (
        coefficient(fitted(frame.assign(end=frame.start + frame.wait), "y ~ start + end + wait"), "wait").estimate
        is None
    )


def test_unix_timestamps_fit_as_well_as_centred_ones():
    frame = simulated().assign(stamp=lambda f: 1.7e9 + 1000 * f.x)
    spec, oracle = fitted(frame, "y ~ stamp + z"), smf.ols("y ~ x + z", frame).fit()
    assert_allclose(spec.fit.r2, oracle.rsquared, rtol=1e-8)
    assert_allclose(coefficient(spec, "stamp").se["HC3"] * 1000, oracle.HC3_se["x"], rtol=1e-7)


def test_r2_is_uncentred_only_through_the_origin_and_always_compared_centred():
    frame = simulated()
    report = audited(frame, ["y ~ 0 + x", "y ~ 0 + g + x", "y ~ g + x"])
    origin, implicit, explicit = report.specifications
    oracle = smf.ols("y ~ 0 + x", frame).fit()
    assert not origin.fit.r2_centred
    assert_allclose(origin.fit.r2, oracle.rsquared)
    assert_allclose(report.comparison.candidates[0].r2, 1 - oracle.ssr / oracle.centered_tss)
    assert implicit.fit.r2_centred
    assert_allclose([implicit.fit.r2, explicit.fit.r2], smf.ols("y ~ g + x", frame).fit().rsquared)


def test_an_exact_fit_keeps_its_estimates_and_nothing_that_is_noise():
    report = audited(simulated().assign(y=lambda f: 1 + 2 * f.x - 0.1 * f.z), ["y ~ x + z", "y ~ x"])
    exact = report.specifications[0]
    assert_allclose(estimates(exact), [1, 2, -0.1])
    assert {exact.fit.aic, exact.fit.sigma, exact.tests.reset.p_value, *(c.p_value for c in exact.coefficients)} == {
        None
    }
    assert finding(report, "rank").status == "fail"
    assert report.specifications[1].fit.aic is not None


def test_a_saturated_fit_is_reported_and_does_not_stop_the_others():
    report = audited(simulated(4), ["y ~ x + z + u", "y ~ x"])
    saturated = report.specifications[0]
    assert (saturated.fit.df_resid, saturated.fit.adj_r2, saturated.fit.aic) == (0, None, None)
    assert "saturated" in finding(report, "rank").message
    assert report.recommended == "B"


def test_too_few_rows_for_every_candidate_is_an_error():
    with pytest.raises(audit.AuditError, match="Too few rows"):
        audit.run(simulated(3), "y ~ x + z + u + w")


def test_a_one_row_level_loses_its_own_robust_error_and_no_other():
    frame = simulated()
    frame.loc[5, "g"] = "rare"
    spec, oracle = fitted(frame, "y ~ g + x"), smf.ols("y ~ g + x", frame.drop(5)).fit()
    rare = coefficient(spec, "g[T.rare]")
    assert (rare.se["HC3"], rare.p_value) == (None, None)
    assert_allclose([c.se["HC3"] for c in spec.coefficients if c is not rare], oracle.HC3_se)
    assert_allclose(spec.terms[0].p_value, oracle.get_robustcov_results("HC3").f_test(np.eye(4)[1:3]).pvalue)
    assert spec.validation.rows_scored == 199


def test_few_clusters_use_t_and_a_wald_test():
    frame = simulated().assign(firm=lambda f: f.firm % 5)
    report = audited(frame, ["y ~ x + z", "y ~ x"], cluster="firm")
    oracle = smf.ols("y ~ x + z", frame).fit(cov_type="cluster", cov_kwds={"groups": frame.firm})
    p_value = 2 * stats.t.sf(abs(oracle.tvalues["z"]), 4)
    assert_allclose(
        [coefficient(report.specifications[0], "z").p_value, report.comparison.pairs[0].robust_p_value], p_value
    )


def test_rows_without_a_cluster_are_dropped_and_counted():
    frame = simulated().astype({"firm": float})
    frame.loc[:9, "firm"] = np.nan
    spec, kept = fitted(frame, "y ~ x", cluster="firm"), frame.dropna()
    assert (spec.fit.n, spec.fit.clusters, spec.dropped) == (190, 20, {"missing firm": 10})
    oracle = smf.ols("y ~ x", kept).fit(cov_type="cluster", cov_kwds={"groups": kept.firm.astype(int)})
    assert_allclose(errors(spec, "cluster"), oracle.bse)


@pytest.mark.parametrize("clusters", [1, 2])
def test_one_or_two_clusters_give_no_cluster_errors(clusters):
    spec = fitted(simulated().assign(firm=lambda f: f.firm % clusters), "y ~ x", cluster="firm")
    assert {c.se["cluster"] for c in spec.coefficients} | {c.p_value for c in spec.coefficients} == {None}


def test_dummies_for_the_clusters_have_no_cluster_errors_but_slopes_do():
    frame = simulated()
    spec = fitted(frame, "y ~ C(firm) + x", cluster="firm")
    oracle = smf.ols("y ~ C(firm) + x", frame).fit(cov_type="cluster", cov_kwds={"groups": frame.firm})
    assert np.isnan(errors(spec, "cluster")[:-1]).all()
    assert_allclose(errors(spec, "cluster")[-1], oracle.bse["x"])
    assert spec.validation.cv_rmse is not None


def test_hac_and_durbin_watson_follow_the_declared_time():
    frame = simulated().assign(y=lambda f: f.y + 2 * np.sin(f.t / 9))
    spec = fitted(frame.sample(frac=1, random_state=1), "y ~ x", time="t", hac_lags=5)
    oracle = smf.ols("y ~ x", frame).fit(cov_type="HAC", cov_kwds={"maxlags": 5, "use_correction": True})
    assert_allclose(errors(spec, "HAC"), oracle.bse)
    assert_allclose(spec.tests.durbin_watson.statistic, np.sum(np.diff(oracle.resid) ** 2) / oracle.ssr)
    assert spec.tests.durbin_watson.p_value < 0.001
    assert fitted(frame, "y ~ x").tests.durbin_watson.p_value is None


def test_rows_that_share_a_time_get_driscoll_kraay_errors():
    frame = simulated().assign(t=lambda f: f.t // 4)
    settings = {"time": frame.t.to_numpy(), "maxlags": 3, "use_correction": "hac"}
    oracle = smf.ols("y ~ x", frame).fit(cov_type="hac-groupsum", cov_kwds=settings)
    assert_allclose(
        errors(fitted(frame.sample(frac=1, random_state=1), "y ~ x", time="t", hac_lags=3), "HAC"), oracle.bse
    )


def test_reset_does_not_depend_on_the_level_of_the_response():
    frame = simulated()
    fit = smf.ols("y ~ x + z", frame).fit()
    wider = smf.ols("y ~ x + z + I(f**2) + I(f**3)", frame.assign(f=stats.zscore(fit.fittedvalues))).fit()
    reset = fitted(frame.assign(y=frame.y + 150_000), "y ~ x + z").tests.reset
    assert_allclose([reset.statistic, reset.p_value], wider.compare_f_test(fit)[:2], rtol=1e-7)


def test_weighted_diagnostics_use_whitened_residuals():
    frame = simulated()
    spec, oracle = fitted(frame, "y ~ x + z", weights="w"), smf.wls("y ~ x + z", frame, weights=frame.w).fit()
    assert_allclose(spec.tests.jarque_bera.statistic, stats.jarque_bera(oracle.wresid).statistic)
    assert_allclose(spec.tests.breusch_pagan.p_value, het_breuschpagan(oracle.wresid, oracle.model.exog)[1])
    assert_allclose([spec.fit.aic, spec.fit.bic, spec.fit.r2], [oracle.aic, oracle.bic, oracle.rsquared])
    assert_allclose(coefficient(spec, "x").standardized, oracle.params["x"] * frame.x.std(ddof=0))


def test_zero_weights_are_dropped_and_negative_ones_refused():
    frame = simulated()
    frame.loc[:19, "w"] = 0
    spec = fitted(frame, "y ~ x", weights="w")
    assert spec.fit.df_resid == 178
    assert_allclose(errors(spec, "classical"), smf.wls("y ~ x", frame[20:], weights=frame.w[20:]).fit().bse)
    frame.loc[30, "w"] = -1
    with pytest.raises(audit.AuditError, match="negative"):
        audit.run(frame, "y ~ x", weights="w")


def test_gvif_ignores_the_reference_level_and_vif_keeps_the_intercept():
    frame = simulated().assign(x=lambda f: f.x + 50 + 2 * (f.g == "c"))
    first, other = audited(frame, ["y ~ g + x + z", "y ~ relevel(g, 'c') + x + z"]).specifications
    assert_allclose([term.gvif for term in first.terms], [term.gvif for term in other.terms])
    assert_allclose(coefficient(first, "x").vif, 1 / (1 - smf.ols("x ~ g + z", frame).fit().rsquared))


def test_leave_one_out_equals_refitting_without_each_row():
    frame = simulated(30)
    misses = [
        frame.y[i] - smf.ols("y ~ x + z", frame.drop(i)).fit().predict(frame.loc[[i]]).item() for i in frame.index
    ]
    assert_allclose(fitted(frame, "y ~ x + z").validation.loo_rmse, np.sqrt(np.mean(np.square(misses))))


def test_a_test_file_is_scored_without_its_new_levels():
    frame, test = simulated(), simulated(100, seed=1)
    test.loc[:4, "g"] = "new"
    score = fitted(frame, "y ~ x + g", test=test).validation.test
    known = test[5:]
    misses = known.y - smf.ols("y ~ x + g", frame).fit().predict(known)
    assert (score.n, score.unscored) == (95, 5)
    assert_allclose([score.rmse, score.mae], [np.sqrt(np.mean(misses**2)), misses.abs().mean()])
    assert_allclose(score.baseline_rmse, np.sqrt(np.mean((known.y - frame.y.mean()) ** 2)))


def test_a_spline_is_extended_and_its_knots_are_stated():
    report = audited(simulated(), ["y ~ bs(x, 5)"], test=pd.DataFrame({"x": [-9.0, 0, 9], "y": [1.0, 10, 20]}))
    assert report.specifications[0].validation.test.n == 3
    assert any("knots" in sentence for sentence in report.methods)


def test_a_test_file_may_spell_a_level_in_another_case():
    frame, test = simulated(), simulated(100, seed=1)
    scores = [
        fitted(frame, "y ~ x + g", test=rows).validation.test for rows in (test, test.assign(g=test.g.str.upper()))
    ]
    assert scores[0] == scores[1]
