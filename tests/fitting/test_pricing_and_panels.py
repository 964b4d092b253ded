"""Negative binomial, Tweedie, grouped and fractional responses, absorbed effects, and few or crossed clusters."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx

import audit
from benchmarks import sound_models
from tests.checks.tools import world
from tests.fitting.tools import audited, coefficient, errors, estimates, finding, fitted, simulated
from tests.reference.extended import CASES, expected, load


@pytest.mark.parametrize("name", CASES)
def test_agreement_with_r(name):
    case = CASES[name]
    r = expected()[name]
    result = audit.run(load(case["data"]), case["formula"], **case["options"])
    assert [each.message for each in result.findings if each.status == "error"] == []
    spec = result.report.specifications[0]
    assert spec.fit.n == r["n"]
    assert estimates(spec) == approx(np.ravel(r["estimates"]), rel=1e-6)
    for kind, theirs in r["se"].items():
        assert errors(spec, kind) == approx(np.ravel(theirs), rel=1e-6), kind
    for key in {"theta", "deviance", "log_likelihood", "within_r2"} & r.keys():
        assert getattr(spec.fit, key) == approx(r[key], rel=1e-6), key
    if "rstudent" in r:
        assert [each.residual for each in spec.influence.rows[:3]] == approx(r["rstudent"], rel=1e-6)
    assert audit.verify(result, load(case["data"])).differences == []


def test_the_jackknife_is_that_of_sandwich():
    report = audited(load("grunfeld"), "invest ~ value + capital", cluster="firm")
    assert [row[3] for row in finding(report, "cluster-influence").evidence.rows] == approx(
        expected()["two-way"]["jackknife"][1:]
    )


def test_the_wild_bootstrap_is_that_of_refitting_every_flip_of_signs():
    frame = simulated(120).assign(firm=np.arange(120) % 12, y=lambda rows: rows.y + 0.25 * rows.u)
    null = smf.ols("y ~ x", frame).fit()
    signs = np.array(list(product((-1, 1), repeat=12)))
    x = sm.add_constant(frame[["x", "u"]]).to_numpy()
    samples = (null.fittedvalues.to_numpy() + signs[:, frame.firm] * null.resid.to_numpy()).T
    pulls = np.linalg.pinv(x)
    scores = pd.DataFrame(pulls[2][:, None] * (samples - x @ pulls @ samples)).groupby(frame.firm).sum()
    t = np.abs(pulls[2] @ samples) / np.linalg.norm(scores, axis=0)
    (row,) = finding(audited(frame, "y ~ x + u", cluster="firm", focal=["u"]), "cluster-influence").evidence.rows
    assert row[5] == approx(np.mean(t >= t[-1] * (1 - 1e-9)), abs=0.012)


def test_overdispersion_is_fixed_by_a_negative_binomial_that_then_wins():
    case = sound_models.plain(world("negbin", 1500))
    fix = finding(case.audit(family="poisson"), "overdispersion").fix
    assert fix.option.endswith("--family negbin")
    report = audited(case.frame, [{"formula": fix.formula, "family": "poisson"}, fix.model_dump()])
    assert (report.comparison.loss, report.recommended, report.verdict) == ("negative log-likelihood", "B", "pass")
    assert report.specifications[1].fit.aic == approx(smf.negativebinomial(fix.formula, case.frame).fit(disp=0).aic)


def test_counts_with_no_excess_spread_keep_the_poisson():
    frame = simulated(1000).assign(
        claims=lambda rows: np.random.default_rng(0).binomial(4, 1 / (1 + np.exp(-rows.x / 3)))
    )
    report = audited(frame, [{"formula": "claims ~ x", "family": family} for family in ("negbin", "poisson")])
    assert report.recommended == "B"
    assert estimates(report.specifications[0]) == approx(estimates(report.specifications[1]), rel=1e-5)


def test_the_power_maximises_the_likelihood_of_statsmodels():
    case = sound_models.plain(world("tweedie", 3000))
    spec = case.audit().specifications[0]
    assert spec.fit.power == approx(1.5, abs=0.04)
    results = smf.glm(case.specifications, case.frame, family=sm.families.Tweedie(var_power=spec.fit.power)).fit()
    scales = results.scale * np.linspace(0.8, 1.2, 200)
    assert spec.fit.log_likelihood == approx(
        max(results.family.loglike(case.frame.y, results.mu, scale=each) for each in scales), abs=0.05
    )


def test_each_relativity_has_its_exposure_and_a_tiny_reference_is_noted():
    frame = simulated(1000).assign(g=lambda rows: rows.g.mask(rows.index < 8, "_"))
    report = audited(frame, "cost ~ g", family="tweedie", power=1.6, weights="w")
    level = coefficient(report.specifications[0], "g[T.b]")
    assert (level.exposure, level.reference_exposure) == approx((frame.w[frame.g == "b"].sum(), frame.w[:8].sum()))
    (column,) = (each for each in report.data.columns if each.name == "g")
    assert column.levels[0].mean_response == approx(np.average(frame.cost[:8], weights=frame.w[:8]))
    assert "relevel(g, " in finding(report, "data-quality", None).message


def test_shares_weighted_by_their_trials_are_grouped():
    frame = (
        load("schools").assign(n=lambda rows: rows.NABOVE + rows.NBELOW).assign(share=lambda rows: rows.NABOVE / rows.n)
    )
    report = audited(frame, "share ~ LOWINC + PERASIAN + PTRATIO", family="binomial", weights="n")
    assert errors(report.specifications[0], "classical") == approx(
        np.array(expected()["grouped"]["se"]["classical"]), rel=1e-6
    )
    assert "groups vary" in finding(report, "overdispersion").message


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("x ~ z", {"family": "tweedie"}, "not negative"),
        ("x ~ z", {"family": "negbin"}, "cannot be negative"),
        ("cost ~ z", {"family": "tweedie", "power": 2}, "between 1 and 2"),
        ("cost ~ z", {"power": 1.5}, "belongs to the Tweedie"),
        ("cbind(claims, 2 - claims) ~ z", {}, "cannot exceed trials"),
        ("cbind(cost, claims) ~ z", {}, "whole numbers"),
        ("cbind(event, claims) ~ z", {"family": "poisson"}, "is binomial"),
        ("y ~ cbind(event, claims)", {}, "the whole response"),
        ("cost ~ z", {"family": "binomial"}, "a fraction from 0 to 1"),
        ("event ~ z | firm", {}, "Only a linear model"),
        ("claims ~ z | firm", {"family": "poisson"}, "Only a linear model"),
        ("y ~ z | log(w)", {}, "cannot be absorbed"),
        ("y ~ z | firm | g", {}, "a second |"),
        ("y ~ z | t", {}, "singletons"),
        ("y ~ z", {"cluster": ["firm", "g", "t"]}, "a list of two"),
    ],
)
def test_bad_input_is_refused(formula, options, words):
    with pytest.raises(audit.AuditError, match=words):
        audit.run(simulated(), formula, **options)


def test_absorbing_equals_fitting_the_dummies():
    frame = load("grunfeld")
    swept, dummies = (
        fitted(frame, f"invest ~ value + capital {rest}", weights="w") for rest in ("| firm + year", "+ firm + C(year)")
    )
    for kind in ("classical", "HC2", "HC3"):
        assert errors(swept, kind) == approx(errors(dummies, kind)[1:3])
    for key in ("r2", "adj_r2", "aic", "df_resid"):
        assert getattr(swept.fit, key) == approx(getattr(dummies.fit, key))
    assert swept.validation.cv_rmse == approx(dummies.validation.loo_rmse)
    assert swept.influence.max_cooks_distance == approx(dummies.influence.max_cooks_distance)


def test_effects_are_tested_as_nested_terms_and_a_term_that_they_absorb_is_named():
    frame = load("grunfeld").dropna()
    report = audited(frame, ["invest ~ value", "invest ~ value | firm", "invest ~ value + era | firm + year"])
    theirs = smf.ols("invest ~ value + firm", frame).fit().compare_f_test(smf.ols("invest ~ value", frame).fit())
    assert (report.comparison.pairs[0].statistic, report.comparison.pairs[0].df) == approx((theirs[0], theirs[2]))
    assert finding(report, "rank", "C").message.startswith("era is absorbed by the effects of firm and year")


def test_singletons_are_counted_and_approximate_leverage_is_owned_up_to():
    spec = fitted(load("workers"), "wage ~ tenure | worker + firm")
    assert sum(spec.dropped.values()) == len(load("workers")) - expected()["workers-weighted"]["n"]
    assert any("singletons" in reason for reason in spec.dropped)
    assert any("leverage is approximated" in note for note in spec.notes)


def test_a_test_file_is_predicted_with_the_effects():
    frame, later = simulated(400), simulated(200, 1)
    later.loc[:4, "firm"] = 99
    test = fitted(frame, "y ~ x | firm + g", test=later).validation.test
    known = later[5:]
    assert test.unscored == 5
    assert test.rmse == approx(
        np.sqrt(np.mean((known.y - smf.ols("y ~ x + C(firm) + g", frame).fit().predict(known)) ** 2))
    )


def test_the_order_of_rows_does_not_matter_to_absorbed_effects():
    case = sound_models.absorbed_panel(world(n=600))
    first, second = (each.audit() for each in (case, replace(case, frame=case.frame.sample(frac=1, random_state=0))))
    assert [(each.status, each.consequence) for each in first.findings] == [
        (each.status, each.consequence) for each in second.findings
    ]


@pytest.mark.parametrize("family", ["negbin", "tweedie", "grouped", "fraction"])
def test_each_family_is_signed_and_monitored(family, tmp_path):
    audit.sign(
        audit.run((case := sound_models.plain(world(family, 3000))).frame, case.specifications, **case.plan),
        by="Model risk",
        out=tmp_path / "b.json",
    )
    night = sound_models.plain(world(family, 3000, seed=2)).frame
    assert audit.monitor(night, tmp_path / "b.json").report.alarms == []
    assert audit.monitor(night.assign(a=-night.a), tmp_path / "b.json").verdict == "fail"


@pytest.mark.parametrize(("firms", "first_year", "years"), [(100, 0, 6), (100, 6, 1), (100, 6, 3), (2000, 6, 3)])
def test_a_panel_is_monitored_with_stored_or_new_effects(firms, first_year, years, tmp_path):
    def panel(seed, first, count, slope=1.0):
        random = np.random.default_rng(seed)
        firm, year = np.repeat(np.arange(firms), count), np.tile(first + np.arange(count), firms)
        x = np.sin(firm) + random.normal(size=len(firm))
        return pd.DataFrame(
            {
                "firm": firm,
                "year": year,
                "x": x,
                "y": slope * x + 3 * np.sin(firm) + np.cos(year) + random.normal(size=len(firm)),
            }
        )

    result = audit.run(
        panel(0, 0, 6),
        ["y ~ x | firm + year", "y ~ x | firm"],
        cluster="firm",
        thresholds={"row-count": {"expected": 10}},
    )
    audit.sign(result, by="Model risk", out=tmp_path / "b.json")
    clean = audit.monitor(panel(1, first_year, years), tmp_path / "b.json").report
    assert clean.alarms == []
    assert clean.scores[0].ratio == approx(1, abs=0.15)
    assert audit.monitor(panel(2, first_year, years, slope=3), tmp_path / "b.json").verdict == "fail"


def test_weights_on_groups_do_not_count_as_trials():
    case = sound_models.sampling_weights(world("grouped"))
    small, large = (case.changed(size=case.frame["size"] * scale).audit() for scale in (1e-4, 1))
    assert large.verdict == "pass"
    assert [each.status for each in small.findings] == [each.status for each in large.findings]
    assert large.specifications[0].fit.events == case.frame.y.sum()


@pytest.mark.parametrize(
    ("family", "written", "stored"),
    [("fraction", "I(y / 100)", lambda y: 100 * y), ("negbin", "I(y - 1)", lambda y: y + 1)],
)
def test_a_response_computed_in_the_formula_is_scored_as_if_it_were_a_column(family, written, stored):
    case = sound_models.plain(world(family))
    computed = replace(case.changed(y=stored(case.frame.y)), specifications=f"{written} ~ a + b + c")
    plain, other = (each.audit().comparison.candidates[0].cv_loss for each in (case, computed))
    assert other == approx(plain, rel=0.02)


def test_a_curve_in_grouped_trials_matters_as_much_as_it_does_with_a_row_for_each():
    age = np.linspace(-2, 2, 25)
    groups = pd.DataFrame({"age": age, "k": np.round(400 / (1 + np.exp(-2 * age - 0.15 * age**2)))})
    rows = pd.concat([groups.assign(y=1, n=groups.k), groups.assign(y=0, n=400 - groups.k)])
    grouped = finding(audited(groups, "cbind(k, 400 - k) ~ age"), "linearity")
    assert grouped.status == "info"
    assert grouped.value == approx(finding(audited(rows, "y ~ age", frequency="n"), "linearity").value, rel=0.5)
