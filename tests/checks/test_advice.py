"""Advice does what it says when it is followed, and what the plan leaves out is looked at."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import audit
from tests.checks.tools import finding, planted, world
from tests.fitting.tools import audited, simulated


@pytest.mark.parametrize(
    ("form", "family"),
    [("a square", "gaussian"), ("a square", "binomial"), ("a logarithm", "poisson"), ("an interaction", "gaussian")],
)
def test_a_pasted_fix_has_the_gain_that_was_quoted(form, family):
    case = planted("linearity", form, family, n=2000)
    found = finding(case.audit(), "linearity")
    option, formula = shlex.split(found.message.partition("Try: ")[2])
    assert (option, formula) == ("-s", found.fix.formula)
    report = replace(case, specifications=[case.specifications, formula]).audit()
    quoted = re.search(r"from ([\d.]+) to ([\d.]+),", found.action).groups()
    assert list(map(float, quoted)) == approx([each.cv_loss for each in report.comparison.candidates], rel=1e-3)
    assert report.recommended == "B"
    assert finding(report, "linearity", "B").status == "pass"


def test_the_lags_that_are_advised_clear_the_finding():
    case = planted("serial-dependence", "AR(1) errors")
    lags = re.search(r"--hac-lags (\d+)", finding(case.audit(se="HAC", hac_lags=1), "serial-dependence").action)
    assert finding(case.audit(se="HAC", hac_lags=int(lags[1])), "serial-dependence").status == "info"


def test_a_segment_is_given_by_bounds_that_select_it():
    w = world(n=3000)
    a, b = w.normal(2)
    case = w.case("a + b", a + b + 2 * ((a > 0.5) & (b < -0.3)) + w.normal(), a=a, b=b)
    found = finding(case.audit(), "weak-segments")
    condition = found.evidence.rows[0][0]
    assert case.audit(where=condition).specifications[0].fit.n == round(found.numbers["share"] * w.n)


def test_an_undeclared_id_is_named_and_its_values_are_not():
    frame = simulated(600).assign(store_id=lambda f: [f"secret{firm}" for firm in f.firm])
    shocks = np.random.default_rng(1).normal(size=(2, 20))
    frame["x"] += 2 * shocks[0, frame.firm]
    frame["y"] += 2 * shocks[1, frame.firm]
    report = audited(frame[["y", "x", "store_id"]], "y ~ x")
    assert finding(report, "cluster-dependence").action == "Declare it with --cluster store_id."
    assert "secret" not in report.model_dump_json()
    declared = audited(frame[["y", "x", "store_id"]], "y ~ x", cluster="store_id")
    assert finding(declared, "cluster-dependence").status == "info"


def test_an_unused_column_that_explains_much_is_a_note():
    frame = simulated(500).assign(y=lambda f: f.y + 3 * f.u)
    report = audited(frame[["y", "x", "u", "w"]], "y ~ x")
    assert finding(report, "unused-columns").status == "info"
    assert re.search(r"\bu\b", finding(report, "unused-columns").message)
    assert report.verdict == "pass"


def test_a_candidate_without_the_focal_term_is_not_recommended():
    report = audited(simulated(), ["y ~ x + z", "y ~ x + z + u"], purpose="inference", focal=["u"])
    assert report.recommended == "B"


def test_a_control_stays_if_it_moves_the_focal_coefficient():
    w = world(n=60, seed=2)
    treatment, noise = w.normal(2)
    control = treatment + 0.2 * noise
    frame = w.case("treatment", treatment + control + w.normal(), treatment=treatment, control=control).frame
    assert smf.ols("y ~ treatment + control", frame).fit(cov_type="HC3").pvalues["control"] > 0.05
    formulas = ["y ~ treatment", "y ~ treatment + control"]
    assert audited(frame, formulas, purpose="inference", focal=["treatment"]).recommended == "B"


def test_a_small_clear_gain_in_a_noisy_rate_is_no_tie():
    w = world("poisson", 60_000)
    risk = w.normal()
    frame = w.case("risk", w.random.poisson(0.05 * np.exp(0.2 * risk)), risk=risk).frame
    report = audited(frame, ["y ~ 1", "y ~ risk"], family="poisson")
    assert (report.comparison.loss, report.recommended) == ("Poisson deviance", "B")


@pytest.mark.parametrize("form", ["five that mask each other", "a tenth of the rows, in one remote group"])
def test_findings_do_not_follow_the_order_of_rows(form):
    case = planted("influence", form)
    reports = [each.audit() for each in (case, replace(case, frame=case.frame.sample(frac=1, random_state=0)))]
    first, second = ([(f.check, f.status, f.follows, f.consequence) for f in each.findings] for each in reports)
    assert first == second


@pytest.mark.parametrize(
    ("name", "levels", "is_group"), [("school", 18, False), ("school", 18, True), ("s", 200, False), ("s", 200, True)]
)
def test_a_number_names_groups_only_if_its_effect_is_no_trend(name, levels, is_group):
    """`school` may be years of schooling, and `s` may number students."""
    random = np.random.default_rng(3)
    number = random.integers(1, levels + 1, 4_000)
    trend = np.linspace(-1.5, 1.5, levels + 1) if name == "school" else 2 * np.log(np.arange(levels + 1).clip(1))
    effects = random.normal(size=levels + 1) if is_group else trend
    x = random.normal(size=4_000) + random.normal(size=levels + 1)[number] * is_group
    frame = pd.DataFrame({name: number, "x": x, "y": x + effects[number] + random.normal(size=4_000)})
    found = finding(audit.run(frame, "y ~ x").report, "cluster-dependence")
    assert (found.status, found.action) == (
        ("warn", f"Declare it with --cluster {name}.") if is_group else ("pass", "")
    )
