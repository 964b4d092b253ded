"""The shortcuts for large problems give the numbers of statsmodels, and those of the plain way."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx

import audit
from audit.common import limits
from audit.fitting.solver import compress, solution
from audit.numerics.algebra import split_directions
from audit.numerics.order_statistics import sorting_order

TERMS = "x + year + shop + kind * z"


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(5)
    n = 3_000
    shop = random.integers(120, size=n)
    frame = pd.DataFrame({"x": random.normal(size=n), "z": random.normal(size=n), "w": random.uniform(1, 3, n)})
    frame = frame.assign(year=random.integers(1990, 2025, n), shop=[f"s{code:03}" for code in shop])
    frame = frame.assign(kind=random.choice(list("abc"), n), team=random.integers(40, size=n))
    eta = 0.4 * frame.x + 0.15 * random.normal(size=120)[shop]
    return frame.assign(
        y=eta + random.normal(size=n),
        event=random.binomial(1, 1 / (1 + np.exp(-eta))),
        cost=random.gamma(3, np.exp(eta)),
        claims=random.negative_binomial(2, 2 / (2 + np.exp(1 + eta))),
    )


def as_if_large(monkeypatch):
    monkeypatch.setattr(compress, "_QUICK_QR", 0)
    monkeypatch.setattr(solution, "_PILOT_FROM_ROWS", 1_000)
    monkeypatch.setattr(solution, "WARM_START_ROWS", 2_000)


def numbers(value, path=""):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {at: x for key, each in items if key != "figures" for at, x in numbers(each, f"{path}/{key}").items()}
    return {path: value} if isinstance(value, float) else {}


@pytest.mark.parametrize("terms", [TERMS, "x + year + kind * z"])
@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("y", {}),
        ("y", {"weights": "w", "cluster": "team"}),
        ("event", {}),
        ("cost", {"family": "gamma"}),
        ("claims", {"family": "negbin"}),
        ("I(cost * event)", {"family": "tweedie"}),
    ],
)
def test_inner_products_and_sparse_rows_change_no_number(rows, monkeypatch, response, options, terms):
    def audited():
        report = audit.run(rows, [f"{response} ~ {terms}", f"{response} ~ x"], **options).report
        return numbers(report.model_dump(mode="json", include={"specifications", "comparison"})), report.verdict

    plain, verdict = audited()
    as_if_large(monkeypatch)
    assert audited() == (approx(plain, rel=2e-5, abs=1e-7), verdict)


@pytest.mark.parametrize("lone", ["a", "z"])
def test_a_wide_factor_with_a_lone_row_agrees_with_statsmodels(rows, monkeypatch, lone):
    as_if_large(monkeypatch)
    rows = rows.assign(shop=rows.shop.where(rows.index != 9, lone))
    (spec,) = audit.run(rows, f"y ~ {TERMS}", se="classical").report.specifications
    fit = smf.ols(f"y ~ {TERMS}", rows).fit()
    assert {each.name: each.estimate for each in spec.coefficients} == approx(dict(fit.params), rel=1e-6, abs=1e-8)
    assert {each.name: each.se["HC0"] for each in spec.coefficients} == approx(dict(fit.HC0_se), rel=1e-6)
    assert {each.name: each.p_value for each in spec.terms}["shop"] == approx(
        sm.stats.anova_lm(fit, typ=2).loc["shop", "PR(>F)"], rel=1e-6
    )
    assert spec.validation.rows_scored == len(rows) - 1


def test_a_level_without_events_is_separated(rows, monkeypatch):
    as_if_large(monkeypatch)
    rows = rows.assign(event=rows.event.where(rows.shop != "s007", 0))
    (spec,) = audit.run(rows, f"event ~ {TERMS}").report.specifications
    assert [each.name for each in spec.coefficients if each.estimate is None] == ["shop[T.s007]"]


def test_a_large_singular_matrix_gets_its_pseudo_inverse():
    factor = np.random.default_rng(0).normal(size=(130, 125))
    gram = factor @ factor.T
    root, null = split_directions(gram, 1e-9)
    assert root @ root.T == approx(np.linalg.pinv(gram, 1e-12, hermitian=True), abs=1e-8)
    assert null.shape == (130, 5) and gram @ null == approx(0, abs=1e-9)


def test_values_that_differ_in_their_last_bits_are_sorted():
    random = np.random.default_rng(0)
    values = random.choice([-1.0, 0.0, 1.0, 7.0], 150_000) * (1 + 1e-15 * random.integers(50, size=150_000))
    order = sorting_order(values)
    assert np.array_equal(values[order], np.sort(values)) and len(set(order)) == len(values)


@pytest.mark.parametrize(
    ("response", "options"), [("y", {"time": "year"}), ("log(cost)", {"cluster": "team"}), ("event", {"grade": "kind"})]
)
def test_saving_memory_changes_no_number(rows, monkeypatch, tmp_path, response, options):
    pd.concat([rows, rows[:300]]).round(4).to_csv(tmp_path / "rows.csv", index=False)

    def audited():
        formulas = [f"{response} ~ x + kind * z", f"{response} ~ x"]
        report = audit.run(tmp_path / "rows.csv", formulas, **options).report
        return numbers(report.model_dump(mode="json")), [each.message for each in report.findings]

    plain, messages = audited()
    monkeypatch.setattr("audit.common.limits.FRUGAL_ROWS", 0)
    assert audited() == (approx(plain), messages)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(("family", "usual", "odd"), [("negbin", 900, 2), ("gamma", 900, 2), ("binomial", 0.004, 0.7)])
def test_a_small_level_far_from_the_rest_is_reached(monkeypatch, is_large, family, usual, odd):
    """With one factor, each level's fitted mean is its observed mean."""
    if is_large:
        as_if_large(monkeypatch)
    random = np.random.default_rng(1)
    level = np.repeat(["a", "b", "c", "rare"], [3_000, 3_000, 3_000, 6])
    mean = np.repeat([usual, usual / 4, 3 * usual, odd], [3_000, 3_000, 3_000, 6])
    y = random.binomial(1, mean) if family == "binomial" else 1 + random.poisson(random.exponential(mean))
    frame = pd.DataFrame({"y": y, "level": level})
    predicted = audit.run(frame, "y ~ level", family=family).predict(frame).predicted
    assert list(predicted) == approx(list(frame.groupby("level").y.transform("mean")), rel=1e-6)


def test_a_fit_that_is_stuck_where_the_likelihood_is_flat_has_not_converged(monkeypatch):
    monkeypatch.setattr(solution, "_start", lambda *_: np.array([0.0, 200.0]))
    frame = pd.DataFrame({"y": np.tile([0, 1, 3, 2], 50), "rare": np.arange(200) < 8})
    (spec,) = audit.run(frame, "y ~ rare", family="negbin").report.specifications
    assert not spec.fit.converged


@pytest.mark.parametrize(("response", "family"), [("cost", "gamma"), ("claims + 1", "poisson"), ("y", "gaussian")])
def test_a_reference_level_of_one_row_has_leverage_one(rows, monkeypatch, response, family):
    as_if_large(monkeypatch)
    rows = rows.assign(shop=rows.shop.where(rows.index != 9, "a"))
    (spec,) = audit.run(rows, f"I({response}) ~ x + shop", family=family).report.specifications
    assert spec.influence.max_leverage == 1
    assert [each.name for each in spec.coefficients if each.se["HC3"] is not None] == ["x"]


@pytest.mark.parametrize("family", ["gamma", "binomial"])
def test_a_column_that_few_rows_have_is_exact_in_a_large_fit(family):
    """It hardly counts in the typical change of the linear predictor, and the pilot fits barely see it."""
    random = np.random.default_rng(2)
    n = 200_000
    frame = pd.DataFrame({"x": random.normal(size=n), "rare": np.where(np.arange(n) < 8, random.uniform(1, 3, n), 0)})
    mean = np.exp(0.3 * frame.x + frame.rare * (family == "gamma"))
    frame["y"] = random.gamma(2, mean) if family == "gamma" else random.binomial(1, mean / (1 + mean))
    link = sm.families.Gamma(sm.families.links.Log()) if family == "gamma" else sm.families.Binomial()
    fit = smf.glm("y ~ x + rare", frame, family=link).fit(tol=1e-13, tol_criterion="params")
    (spec,) = audit.run(frame, "y ~ x + rare", family=family).report.specifications
    assert [each.estimate for each in spec.coefficients] == approx(list(fit.params), rel=1e-6)
    assert [each.se["classical"] for each in spec.coefficients] == approx(list(fit.bse), rel=1e-5)


@pytest.mark.parametrize("family", ["gamma", "negbin", "tweedie", "binomial"])
def test_rare_levels_are_held_out_as_by_exact_refits(monkeypatch, family):
    random = np.random.default_rng(2)
    n = 12_000
    level = np.concatenate([np.repeat(list("uvwxyz"), 2 if family == "gamma" else 12), random.choice(list("abc"), n)])[
        :n
    ]
    frame = pd.DataFrame({"x": random.normal(size=n), "level": level})
    amount = random.exponential(np.exp(0.3 * frame.x))
    outcomes = {"gamma": amount, "negbin": random.poisson(5 * amount), "binomial": (amount > 0.7) * 1}
    frame["y"] = outcomes.get(family, amount * random.binomial(1, 0.8, n))

    def held_out_loss():
        return audit.run(frame, "y ~ x + level", family=family).report.comparison.candidates[0].cv_loss

    quick = held_out_loss()
    monkeypatch.setattr(limits, "EXACT_REFIT_ROWS", n)
    assert quick == approx(held_out_loss(), rel=2e-4)


@pytest.mark.parametrize("penalty", [{"alpha": 30.0}, {"C": 0.05}])
def test_a_ridge_along_the_columns_is_the_same_ridge(rows, monkeypatch, penalty):
    def audited():
        formula = f"{'event' if 'C' in penalty else 'y'} ~ {TERMS}"
        (spec,) = audit.run(rows, [{"formula": formula, "penalty": {"l1_ratio": 0, **penalty}}]).report.specifications
        return [spec.validation.mean_loss, *(each.estimate for each in spec.coefficients)]

    plain = audited()
    as_if_large(monkeypatch)
    assert audited() == approx(plain, rel=1e-6, abs=1e-9)
