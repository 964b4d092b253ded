"""The findings that the background articles draw, and real files that once misled a check."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import audit
from audit.fitting.fit import fit_together
from audit.plan.loading import make_plan
from audit.study.models import prepare
from tests.checks.tools import SHARED, finding, needs_shared

# The published shares of 4,000 intervals, at n = 100 with x uniform on 1..5 and SD 0.3 x³.
PUBLISHED_COVERAGE = {"classical": 0.855, "HC0": 0.929, "HC3": 0.937}


def audited(name, formulas, **plan):
    return audit.run(SHARED / name, formulas, **plan).report


def fanned(random):
    x = random.uniform(1, 5, 100)
    return pd.DataFrame({"x": x, "y": random.normal(2 * x, 0.3 * x**3)})


def test_our_standard_errors_reproduce_the_coverage_experiment():
    random, plan, runs = np.random.default_rng(0), make_plan(None, ["y ~ x"], {}), 1_500
    hits = dict.fromkeys(PUBLISHED_COVERAGE, 0)
    for _ in range(runs):
        study = prepare(fanned(random), plan)
        (fit,) = fit_together(study.models, study.data.sample(study.data.in_scope), "HC3", None)
        for se_type in hits:
            hits[se_type] += abs(fit.beta[1] - 2) <= 1.96 * fit.inference.se[se_type][1]
    assert {se_type: count / runs for se_type, count in hits.items()} == approx(PUBLISHED_COVERAGE, abs=0.02)


def test_interval_coverage_agrees_with_the_experiment():
    random = np.random.default_rng(0)
    reports = (audit.run(fanned(random), "y ~ x", se="classical", seed=seed).report for seed in range(40))
    found = [finding(report, "interval-coverage") for report in reports]
    means = {se_type: np.mean([each.numbers[se_type] for each in found]) for se_type in PUBLISHED_COVERAGE}
    # A pattern of spread learned from 100 rows is flatter than the real one, and our cutoff is t, not 1.96.
    assert means == approx(PUBLISHED_COVERAGE, abs=0.035)
    assert means["classical"] < 0.90 < means["HC0"] < means["HC3"]
    assert sum(each.status == "warn" for each in found) > len(found) / 2


@needs_shared
def test_skill_accounts_for_the_reversal_of_practice():
    report = audited("worked/practice_skill.csv", ["score ~ practice", "score ~ practice + skill"])
    message = finding(report, "sign-reversal", "B").message
    assert all(words in message for words in ("+0.9015", "-0.4873", "skill accounts for the reversal"))


@needs_shared
def test_a_hidden_sum_is_named_though_no_pair_correlates():
    found = finding(audited("worked/hidden_sum.csv", "y ~ ."), "collinearity")
    assert (found.status, found.value) == ("warn", approx(39.05, abs=0.005))
    assert all(words in found.message for words in ("x5 is nearly", "x1", "x2", "x3", "x4", "above 0.50"))


@needs_shared
def test_a_line_through_a_log_curve_goes_astray_outside_its_range():
    report = audited("worked/log_curve.csv", "y ~ x", test=str(SHARED / "worked/log_curve_test.csv"))
    assert finding(report, "linearity").status == "fail"
    assert "log1p(x)" in finding(report, "linearity").action
    assert finding(report, "extrapolation").status == "warn"
    assert "predicts 32.059 for an actual 11.795" in finding(report, "extrapolation").message


@needs_shared
def test_rooms_change_sign_in_california():
    report = audited("california_train.csv", ["MedHouseVal ~ AveRooms", "MedHouseVal ~ ."])
    message = finding(report, "sign-reversal", "B").message
    assert all(words in message for words in ("AveRooms", "+0.1837 per SD", "-0.2702 per SD"))
    assert "capped" in finding(report, "data-quality").message


@needs_shared
def test_social_media_is_redundant_and_not_collinear():
    report = audited("marketing.csv", "Sales ~ C(TV) + Radio + `Social Media`")
    assert "Social Media is redundant" in finding(report, "redundant-terms").message
    assert finding(report, "collinearity").status == "pass"


@needs_shared
@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("telco_churn.csv", "Churn ~ tenure + MonthlyCharges + TotalCharges + Contract"),
        ("wild/ENB2012_data.xlsx", "Y1 ~ X1 + X2 + X3 + X5 + X7"),
    ],
)
def test_discrete_columns_are_not_taken_for_copied_rows(name, formula):
    assert finding(audited(name, formula), "data-quality").status == "pass"
