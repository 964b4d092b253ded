"""Look-alikes that a check must tell apart, the remedies that it gives, and the causes that it names."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import faulty_models, sound_models
from tests.checks.tools import finding, planted, world


@pytest.mark.parametrize(
    ("form", "remedy"),
    [
        ("a square", "Adding I(a^2) cuts"),
        ("a logarithm", "Replacing x by log(x) cuts"),
        ("an interaction", "Adding a:b cuts"),
        ("a wave", "Replacing a by ns(a, "),
        ("a multiplicative response", "Modelling log(y) cuts"),
    ],
)
def test_linearity_suggests_the_form_that_was_planted(form, remedy):
    assert finding(planted("linearity", form).audit(), "linearity").action.replace("b:a", "a:b").startswith(remedy)


@pytest.mark.parametrize(
    ("root", "form", "follower"),
    [
        ("influence", "five that mask each other", "heteroscedasticity"),
        ("influence", "five that mask each other", "linearity"),
        ("influence", "a response typed 100 times too large", "normality"),
        ("linearity", "a square", "heteroscedasticity"),
        ("linearity", "a logarithm", "weak-segments"),
    ],
)
def test_a_finding_names_the_one_that_causes_it(root, form, follower):
    report = planted(root, form).audit()
    assert finding(report, follower).follows == root
    assert finding(report, root).follows is None
    assert follower not in report.reason


def test_two_separate_faults_are_not_given_one_cause():
    w = world()
    a, b = w.normal(2)
    report = w.case("a + b", a + b + a**2 + w.normal() * (0.1 + np.abs(b)), a=a, b=b).audit()
    spread = finding(report, "heteroscedasticity")
    assert (finding(report, "linearity").status, spread.status) == ("fail", "warn")
    assert spread.follows is None


def test_drift_is_not_called_overfitting():
    report = faulty_models.broken(level=4, at=0.5)(world()).audit()
    assert finding(report, "structural-break").status == "warn"
    assert finding(report, "overfit").status == "info"
    assert "later periods differ" in finding(report, "overfit").message


def test_a_model_with_no_skill_never_passes_for_prediction():
    weak = sound_models.plain(world(n=30), strength=0.2)
    assert finding(weak.audit(), "baseline-skill").status == "warn"
    assert finding(replace(weak, specifications="y ~ 1").audit(), "baseline-skill").status == "warn"


@pytest.mark.parametrize(("family", "level"), [("binomial", 0), ("binomial", -3), ("poisson", 0)])
def test_rows_that_agree_because_their_columns_are_dependent_are_no_copies(family, level):
    w = world(family, 3_000)
    price = w.random.integers(1, 900, w.n)
    case = w.case("price + tax + fee", w.response(price, level=level), price=price, tax=price**0.5, fee=np.log(price))
    assert case.frame.duplicated().mean() > 0.1
    assert finding(case.audit(), "data-quality").status == "pass"


def test_a_negative_code_is_seen_in_a_column_of_large_numbers():
    w = world()
    income = np.where(np.arange(w.n) < 10, -999, w.uniform(100, 90_000))
    found = finding(w.case("income", w.response(income), income=income).audit(), "data-quality")
    assert found.status == "warn"
    assert "income is -999 in 10 rows" in found.message


def test_a_flag_for_one_row_is_not_a_wild_value():
    case = faulty_models.with_column(lambda w, _: 1.0 * (np.arange(w.n) == 0))(world())
    assert finding(case.audit(), "influence").status == "pass"


def test_a_redundant_term_is_told_from_a_masked_one():
    noise = faulty_models.with_column(lambda w, _: w.normal())(world())
    assert "extra is redundant" in finding(noise.audit(), "redundant-terms").message
    masked = finding(planted("collinearity", "a hidden sum").audit(), "redundant-terms")
    assert masked.status == "info"
    assert "masked by collinearity" in masked.message


def test_the_default_penalty_only_informs_when_small_units_are_the_cause():
    case = sound_models.plain(world("binomial"))
    found = finding(case.changed(a=case.frame.a / 1_000).audit(), "penalty-sensitivity")
    assert found.status == "info"
    assert "unscaled" in found.message


@pytest.mark.parametrize(
    "design",
    [
        sound_models.uneven_factors,
        sound_models.panel,
        sound_models.changing_spread,
        faulty_models.overwritten(5, a=lambda a: a + 7),
    ],
)
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_findings_ignore_row_order_and_units(design, family):
    case = design(world(family))
    frame = case.frame.sample(frac=1, random_state=1)
    rescaled = frame.assign(**{name: frame[name] * 1_024 for name in ("a", "x") if name in frame})
    for first, second in zip(case.audit().findings, replace(case, frame=rescaled).audit().findings, strict=True):
        assert second.status == first.status, first.check
        assert (second.value or 0) == pytest.approx(first.value or 0, rel=1e-4), first.check


FORMULAS = ["1", "0 + x", "0 + k", "x + k", "x + I(2 * x)", "x + lone", "x * g", "stamp + tiny", "poly(x, 2) + wild"]
PLANS = [{}, {"cluster": "c", "weights": "w"}, {"time": "t"}, {"time": "c", "cluster": "g", "se": "classical"}]


@pytest.mark.parametrize("family", sound_models.FAMILIES)
@pytest.mark.parametrize(("n", "plan"), list(zip([40, 12, 25, 8], PLANS, strict=True)))
def test_degenerate_models_crash_no_check(family, n, plan):
    w, row = world(family, n), np.arange(n)
    x, z = w.normal(2)
    columns = {"x": x, "k": 3.0, "stamp": 1.7e12 + 1e3 * z, "tiny": 1e-40 * x, "wild": np.where(row, z, 1e9)}
    labels = {"lone": np.where(row, "v", "u"), "g": sound_models.labelled(row % 2), "c": row % 3, "t": row}
    y = row % 2 if family == "binomial" else w.response(x)
    frame = pd.DataFrame({"y": y, "w": np.exp(z), **columns, **labels})
    template = w.case("", y)
    if family == "grouped":
        plan = {key: value for key, value in plan.items() if key != "weights"}
    case = sound_models.Case(frame, [template.specifications + terms for terms in FORMULAS], {**template.plan, **plan})
    findings = case.audit(test=frame.assign(x=100 * x)).findings
    assert [found.message for found in findings if found.status == "error" or " nan" in found.message] == []


def test_separation_is_found_where_the_gap_is_too_narrow_for_the_fit_to_settle():
    assert finding(planted("separation", "complete", n=50_000).audit(), "separation").status == "fail"
