"""Agreement with R's lm, glm, sandwich, car, lmtest and glmnet."""

from functools import cache

import pytest
from numpy.testing import assert_allclose

import audit
from tests.reference.cases import CASES, PENALISED, expected, load

each_case = pytest.mark.parametrize("name", CASES)


@cache
def audited(name):
    case = CASES[name]
    report = audit.run(load(case["data"]), [case["formula"], case["smaller"]], **case["options"]).report
    assert not [finding.message for finding in report.findings if finding.status == "error"]
    return report.specifications[0], report.comparison.pairs[0], expected()["plain"][name]


def agree(name, ours, theirs):
    linear = CASES[name]["options"].get("family", "gaussian") == "gaussian"
    assert_allclose(ours, theirs, rtol=1e-8 if linear else 1e-6)


def agree_in_p(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-5, atol=1e-30)


@each_case
def test_estimates_and_fit(name):
    spec, _, r = audited(name)
    assert spec.fit.n == r["n"]
    agree(name, [c.estimate for c in spec.coefficients], r["estimates"])
    for key in {"log_likelihood", "deviance", "sigma", "adj_r2"} & r.keys():
        agree(name, getattr(spec.fit, key), r[key])


@each_case
def test_every_standard_error(name):
    spec, _, r = audited(name)
    assert {se_type for se_type, se in spec.coefficients[-1].se.items() if se is not None} == r["se"].keys()
    for se_type, errors in r["se"].items():
        agree(name, [c.se[se_type] for c in spec.coefficients], errors)


@each_case
def test_intervals_and_p_values(name):
    spec, _, r = audited(name)
    assert_allclose([c.ci[0] for c in spec.coefficients], r["ci_low"], rtol=1e-5)
    agree_in_p([c.p_value for c in spec.coefficients], r["p_values"])
    agree_in_p([term.p_value for term in spec.terms], r["term_p_values"])


@each_case
def test_inflation_and_influence(name):
    spec, _, r = audited(name)
    agree(name, [term.gvif for term in spec.terms], r["gvif"])
    agree(name, spec.influence.max_leverage, r["max_leverage"])
    agree(name, spec.influence.max_cooks_distance, r["max_cooks_distance"])
    if "loo_rmse" in r:
        agree(name, spec.validation.loo_rmse, r["loo_rmse"])


@each_case
def test_nested_tests(name):
    _, pair, r = audited(name)
    assert (pair.small, pair.large, pair.nested) == ("B", "A", True)
    agree(name, pair.statistic, r["nested_statistic"])
    agree_in_p([pair.p_value, pair.robust_p_value], [r["nested_p"], r["nested_robust_p"]])


@pytest.mark.parametrize("name", [name for name, r in expected()["plain"].items() if "tests" in r])
def test_residual_tests(name):
    spec, _, r = audited(name)
    for test, statistic in r["tests"].items():
        agree(name, getattr(spec.tests, test).statistic, statistic)


@pytest.mark.parametrize("name", PENALISED)
def test_penalised_fits_equal_glmnet(name):
    case = PENALISED[name]
    penalty = {key: case[key] for key in ("l1_ratio", "alpha", "C") if key in case}
    spec = audit.run(load(case["data"]), [{"formula": case["formula"], "penalty": penalty}]).report.specifications[0]
    assert_allclose([c.estimate for c in spec.coefficients], expected()["penalised"][name], rtol=1e-6, atol=1e-9)
    assert all(c.p_value is None and c.se["classical"] is None for c in spec.coefficients)
    assert "withheld" in spec.penalty.description
