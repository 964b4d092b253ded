"""Published answers on public data that the project does not ship. Without the data these tests skip."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from tests.fitting.tools import audited, coefficient, estimates, finding, fitted

DATA = Path(__file__).parents[2] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the reference data is not beside the project")


def test_marketing():
    report = audited(DATA / "marketing.csv", ["Sales ~ C(TV) + Radio", "Sales ~ C(TV) + Radio + `Social Media`"])
    small, large = report.specifications
    assert [small.fit.adj_r2, large.fit.adj_r2] == approx([0.90350, 0.90334], abs=5e-6)
    assert report.comparison.pairs[0].p_value == approx(0.8237, abs=5e-5)
    assert [term.gvif for term in large.terms] == approx([2.8352, 3.4627, 1.6585], abs=5e-5)
    assert coefficient(small, "Radio").se["HC3"] == approx(0.191416, abs=5e-7)
    assert report.recommended == "A"
    assert "Social Media is left out because it is redundant" in report.comparison.reason


def test_california():
    formulas = ["MedHouseVal ~ AveRooms", "MedHouseVal ~ ."]
    specs = audited(DATA / "california_train.csv", formulas, test=DATA / "california_test.csv").specifications
    assert [coefficient(spec, "AveRooms").standardized for spec in specs] == approx([0.1837, -0.2702], abs=5e-5)
    score = specs[1].validation.test
    assert [score.r2, score.rmse, score.baseline_rmse] == approx([0.5926, 0.7370, 1.1547], abs=5e-5)


def test_california_with_missing_cells():
    formulas = ["median_house_value ~ median_income", "median_house_value ~ median_income + total_bedrooms"]
    report = audited(DATA / "california_raw.csv", formulas)
    assert [spec.fit.n for spec in report.specifications] == [20_640, 20_433]
    assert report.comparison.pairs[0].statistic == approx(118.151, abs=5e-4)


def test_noise_columns():
    formulas = ["y ~ " + " + ".join(f"x{j + 1}" for j in range(count)) for count in (2, 7, 22, 52, 59)]
    report = audited(DATA / "worked/noise_columns.csv", formulas)
    assert [spec.fit.r2 for spec in report.specifications] == approx([0.8239, 0.8305, 0.9033, 0.9829, 1], abs=5e-5)
    assert [spec.fit.adj_r2 for spec in report.specifications] == approx(
        [0.8177, 0.8077, 0.8457, 0.8555, None], abs=5e-5
    )
    assert report.recommended == "A"


def test_variance_inflation():
    pair, hidden = (fitted(DATA / "worked" / name, "y ~ .") for name in ("correlated_pair.csv", "hidden_sum.csv"))
    assert [c.vif for c in pair.coefficients[1:]] == approx([7.98, 8.00, 1.01], abs=5e-3)
    assert coefficient(hidden, "x5").vif == approx(39.05, abs=5e-3)


@pytest.mark.parametrize(
    "name", ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{k}" for k in range(1, 6))]
)
def test_nist_certified_values(name):
    certified = json.loads((DATA / "nist/certified.json").read_text())[name]
    spec = fitted(DATA / f"nist/{name}.csv", certified["formula"], family="gaussian")
    assert estimates(spec) == approx(np.array(certified["estimates"], dtype=float), rel=1e-7, abs=0)
    assert spec.fit.r2 == approx(float(certified["r_squared"]), rel=1e-7)
    if float(certified["residual_sd"]):
        certified_errors = np.array(certified["standard_deviations"], dtype=float)
        assert [c.se["classical"] for c in spec.coefficients] == approx(certified_errors, rel=1e-6, abs=0)


def test_telco_churn():
    spec = fitted(DATA / "telco_churn.csv", "Churn ~ tenure + MonthlyCharges + TotalCharges + Contract")
    assert spec.fit.n == 7032
    assert coefficient(spec, "tenure").estimate == approx(-0.0528885, abs=5e-8)
    assert spec.fit.log_likelihood == approx(-3066.840, abs=5e-4)


def test_german_credit():
    spec = fitted(DATA / "german_credit.csv", "default ~ months_loan_duration + amount + age + checking_balance")
    assert coefficient(spec, "months_loan_duration").estimate == approx(0.0324223, abs=5e-8)
    assert spec.fit.log_likelihood == approx(-522.788, abs=5e-4)


def test_endometrial_cancer():
    formula = "HG ~ NV + PI + EH"
    report = audited(DATA / "endometrial.csv", [formula, {"formula": formula, "penalty": {"C": 1}}])
    assert "quasi-separated by NV" in finding(report, "separation").message
    assert [c.standardized for c in report.specifications[1].coefficients[1:]] == approx(
        [1.1594, -0.2637, -1.5429], abs=1e-4
    )
    assert report.recommended == "B"
