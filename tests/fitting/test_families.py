"""Logistic, count and gamma fits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import StandardScaler

import audit
from audit.common import limits
from audit.fitting.solver import irls, solution
from tests.fitting.tools import audited, coefficient, errors, estimates, finding, fitted, simulated


@pytest.mark.parametrize("labels", [("no", "Yes"), (False, True), (1, 2), (-1, 1), ("bad", "good"), ("N", "Y")])
def test_any_two_values_are_recoded_and_the_event_is_stated(labels):
    frame = simulated()
    spec = fitted(frame.assign(event=[labels[code] for code in frame.event]), "event ~ x + z")
    assert_allclose(estimates(spec), smf.logit("event ~ x + z", frame).fit(disp=0).params)
    assert f"event = {labels[1]} (the event)" in spec.description
    assert spec.family == "binomial"


@pytest.mark.parametrize(
    ("change", "formula", "family", "words"),
    [
        ({}, "g ~ x", None, "3 classes"),
        ({}, "claims ~ x", "binomial", "classes"),
        ({"event": 1}, "event ~ x", "binomial", "one value"),
        ({"claims": lambda f: f.claims - 1}, "claims ~ x", "poisson", "negative"),
        ({}, "claims ~ x", "gamma", "above zero"),
    ],
)
def test_an_impossible_response_is_refused(change, formula, family, words):
    with pytest.raises(audit.AuditError, match=words):
        audit.run(simulated().assign(**change), formula, family=family)


@pytest.mark.parametrize(
    ("response", "model", "options"), [("event", smf.logit, {}), ("claims", smf.poisson, {"family": "poisson"})]
)
def test_ratios_and_marginal_associations(response, model, options):
    frame, formula = simulated(), f"{response} ~ g + x"
    spec, oracle = fitted(frame, formula, se="classical", **options), model(formula, frame).fit(disp=0)
    assert_allclose([c.ratio.ci for c in spec.coefficients], np.exp(oracle.conf_int()), rtol=1e-6)
    slope, margins = coefficient(spec, "x").marginal, oracle.get_margeff()
    assert_allclose([slope.estimate, *slope.ci], [margins.margeff[-1], *margins.conf_int()[-1]], rtol=1e-6)
    gap = (oracle.predict(frame.assign(g="b")) - oracle.predict(frame.assign(g="a"))).mean()
    assert_allclose(coefficient(spec, "g[T.b]").marginal.estimate, gap, rtol=1e-6)


def test_a_variable_in_several_terms_has_one_marginal_association():
    frame, formula = simulated(), "event ~ g * x + I(x**2)"
    spec, oracle = fitted(frame, formula), smf.logit(formula, frame).fit(disp=0)
    slope = (
        oracle.predict(frame.assign(x=frame.x + 1e-6)) - oracle.predict(frame.assign(x=frame.x - 1e-6))
    ).mean() / 2e-6
    gap = (oracle.predict(frame.assign(g="c")) - oracle.predict(frame.assign(g="a"))).mean()
    assert_allclose([coefficient(spec, name).marginal.estimate for name in ("x", "g[T.c]")], [slope, gap], rtol=1e-5)
    assert coefficient(spec, "I(x ** 2)").marginal is None


def test_scores_on_a_test_file():
    frame, test = simulated(), simulated(300, seed=1)
    predicted = smf.logit("event ~ g", frame).fit(disp=0).predict(test)
    score = fitted(frame, "event ~ g", test=test).validation.test
    assert_allclose(
        [score.log_loss, score.auc], [log_loss(test.event, predicted), roc_auc_score(test.event, predicted)]
    )


def test_quasi_separation_has_no_estimate_but_a_labelled_penalised_one():
    frame = simulated().assign(flag=lambda f: ((f.event == 1) & (f.u > 0.5)).astype(int))
    report = audited(frame, ["event ~ x + flag", "event ~ x"])
    spec = report.specifications[0]
    flag = coefficient(spec, "flag")
    assert {flag.estimate, flag.p_value, flag.p_classical, *flag.se.values()} == {None}
    scaler = StandardScaler().fit(frame[["x", "flag"]])
    ridge = LogisticRegression(tol=1e-12).fit(scaler.transform(frame[["x", "flag"]]), frame.event)
    assert_allclose(flag.penalised_estimate, ridge.coef_[0, 1] / scaler.scale_[1], rtol=1e-5)
    overlap = smf.logit("event ~ x", frame[frame.flag == 0]).fit(disp=0)
    assert_allclose([estimates(spec)[:2], errors(spec, "classical")[:2]], [overlap.params, overlap.bse], rtol=1e-6)
    assert finding(report, "separation").numbers["rows"] == frame.flag.sum()
    assert (report.recommended, report.comparison.candidates[0].eligible) == ("B", False)


@pytest.mark.parametrize("n", [40, 3000])
@pytest.mark.parametrize(("rule", "blamed"), [("x > 0.2", "by x:"), ("x + z > 0", "by x and z:")])
def test_complete_separation_names_its_columns(n, rule, blamed):
    report = audited(simulated(n).assign(event=lambda f: f.eval(rule).astype(int)), ["event ~ x + z + u"])
    assert finding(report, "separation").value == 1
    assert blamed in finding(report, "separation").message
    assert np.isnan(estimates(report.specifications[0])).all()


def test_one_overlapping_row_is_enough_for_a_finite_estimate():
    frame = pd.DataFrame({"x": np.linspace(-1, 1, 200)}).assign(event=lambda f: (f.x > 0).astype(int))
    frame.loc[102, "event"] = 0
    report = audited(frame, ["event ~ x"])
    assert finding(report, "separation").status == "pass"
    oracle = smf.logit("event ~ x", frame).fit(disp=0)
    assert_allclose(estimates(report.specifications[0]), oracle.params, rtol=1e-6)


def test_a_level_with_no_counts_is_separated():
    frame = simulated().assign(claims=lambda f: f.claims.where(f.g != "c", 0))
    spec = fitted(frame, "claims ~ g + x", family="poisson")
    assert coefficient(spec, "g[T.c]").estimate is None
    oracle = smf.poisson("claims ~ g + x", frame[frame.g != "c"]).fit(disp=0)
    assert_allclose(coefficient(spec, "x").estimate, oracle.params["x"], rtol=1e-6)


def test_a_fit_that_does_not_converge_shows_no_numbers(monkeypatch):
    monkeypatch.setitem(irls.descend.__kwdefaults__, "iterations", 1)
    report = audited(simulated(), ["cost ~ x + z"], family="gamma")
    spec = report.specifications[0]
    assert np.isnan(estimates(spec)).all()
    assert (spec.fit.converged, spec.fit.aic, spec.interpretations) == (False, None, [])
    assert (finding(report, "convergence").status, report.verdict) == ("fail", "fail")


@pytest.mark.parametrize(
    ("response", "family", "oracle"),
    [
        ("event", "binomial", sm.families.Binomial()),
        ("claims", "poisson", sm.families.Poisson()),
        ("cost", "gamma", sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_the_shortcuts_for_large_data_change_no_result(monkeypatch, response, family, oracle):
    frame, formula = simulated(6000), f"{response} ~ g + x + z"
    exact = fitted(frame, formula, family=family)
    monkeypatch.setattr(limits, "EXACT_REFIT_ROWS", 1000)
    monkeypatch.setattr(solution, "WARM_START_ROWS", 500)
    quick, fit = fitted(frame, formula, family=family), smf.glm(formula, frame, family=oracle).fit(tol=1e-13)
    assert_allclose([estimates(quick), errors(quick, "classical")], [fit.params, fit.bse], rtol=1e-6)
    assert_allclose(quick.validation.mean_loss, exact.validation.mean_loss, rtol=1e-4)


@pytest.mark.parametrize("scale", [1e-6, 1e9])
def test_a_log_link_converges_at_any_scale(scale):
    frame = simulated()
    plain, scaled = (fitted(frame.assign(cost=frame.cost**3 * k), "cost ~ x + z", family="gamma") for k in (1, scale))
    assert_allclose(estimates(scaled), estimates(plain) + np.array([np.log(scale), 0, 0]), rtol=1e-6)


@pytest.mark.parametrize("wild", [1500, -1500])
def test_a_gamma_fit_converges_beside_a_remote_row(wild):
    frame = simulated(5000)
    frame.loc[0, "x"] = wild
    intercept, slope = estimates(fitted(frame, "cost ~ x", family="gamma"))
    scores = frame.cost / np.exp(intercept + slope * frame.x) - 1
    assert_allclose([scores.mean(), (scores * frame.x).mean()], 0, atol=1e-8)
