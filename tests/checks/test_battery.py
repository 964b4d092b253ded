"""Every check fires on its faults, stays quiet on sound models, and stands aside where it has nothing to judge."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from audit.checks.battery import CHECKS
from benchmarks import faulty_models, sound_models
from benchmarks.planted_faults import MATERIAL, TRIVIAL
from tests.checks.tools import finding, planted, world

FAULTS = [(fault, family) for fault in MATERIAL for family in fault.families[:2]]
ONLY_INFORM = {"redundant-terms", "omitted-variable", "unused-columns"}
TESTED_APART = {"convergence", "replication"}
ALWAYS_APPLY = {"missing-rows", "data-quality", "baseline-skill", "calibration"}
NAMES = {check.name for check in CHECKS}


@cache
def faulty_report(fault, family):
    return fault.build(world(family)).audit()


@cache
def sound_report(design, family):
    return design(world(family, seed=0)).audit()


def with_inner_test_rows(w):
    case = sound_models.one_predictor(w)
    return case.planned(test=case.frame[:60].assign(x=lambda rows: rows.x.clip(25, 75) + 0.01))


def with_challenger(w):
    return sound_models.one_predictor(w).planned(challenger=True)


SOUND = [
    (design, family) for family in sound_models.FAMILIES[:3] for design in sound_models.designs_for(family).values()
]
SOUND += [(with_challenger, "gaussian"), (with_inner_test_rows, "gaussian")]


@pytest.mark.parametrize(("fault", "family"), FAULTS, ids=[f"{f.check}: {f.form}, {family}" for f, family in FAULTS])
def test_a_material_fault_is_found(fault, family):
    report = faulty_report(fault, family)
    found = finding(report, fault.check)
    assert found.status in ("warn", "fail")
    assert found.action
    assert report.verdict != "pass"


def test_every_check_that_can_warn_has_a_planted_fault():
    assert {fault.check for fault in MATERIAL} == NAMES - ONLY_INFORM - TESTED_APART


@pytest.mark.parametrize(("design", "family"), SOUND, ids=[f"{design.__name__}, {f}" for design, f in SOUND])
def test_a_sound_model_passes(design, family):
    report = sound_report(design, family)
    assert report.verdict == "pass", report.reason


def test_every_check_judges_some_sound_model_and_passes_it():
    passed = {f.check for sound in SOUND for f in sound_report(*sound).findings if f.status == "pass"}
    assert passed == NAMES - {"omitted-variable", "replication"}, passed ^ NAMES


@pytest.mark.parametrize("fault", TRIVIAL, ids=[f"{fault.check}: {fault.form}" for fault in TRIVIAL])
def test_a_trivial_fault_in_a_large_file_only_informs(fault):
    report = fault.build(world(fault.families[0], 50_000)).audit()
    assert finding(report, fault.check).status in ("pass", "info")
    assert report.verdict == "pass"


def penalised(w):
    return replace(sound_models.plain(w), specifications=[{"formula": "y ~ a + b", "penalty": {"alpha": 1.0}}])


def intercept_only(w):
    return replace(sound_models.plain(w), specifications="y ~ 1")


INAPPLICABLE = {
    (sound_models.plain, "gaussian"): "convergence separation events-per-parameter overdispersion "
    "penalty-sensitivity structural-break serial-dependence unit-root cluster-dependence expected-signs "
    "holdout-error extrapolation challenger unused-columns cluster-influence excess-zeros "
    "discrimination input-drift unscored-rows grade-backtest",
    (sound_models.plain, "binomial"): "heteroscedasticity interval-coverage normality omitted-variable",
    (penalised, "gaussian"): "rank influence collinearity redundant-terms sign-reversal stability",
    (intercept_only, "gaussian"): "linearity leakage",
    (faulty_models.errors(lambda w: np.zeros(w.n)), "gaussian"): "overfit weak-segments",
}


@pytest.mark.parametrize(("model", "check"), [(m, c) for m, checks in INAPPLICABLE.items() for c in checks.split()])
def test_a_check_with_nothing_to_judge_says_so(model, check):
    found = finding(sound_report(*model), check)
    assert (found.status, found.value) == ("not_applicable", None)


def test_every_check_that_can_stand_aside_is_seen_to():
    assert set(" ".join(INAPPLICABLE.values()).split()) == NAMES - ALWAYS_APPLY - {"replication"}


@pytest.mark.parametrize(
    ("check", "form", "plan", "status"),
    [
        ("heteroscedasticity", "SD grows with a skewed x", {}, "warn"),
        ("heteroscedasticity", "SD grows with a skewed x", {"se": "HC3"}, "info"),
        ("heteroscedasticity", "SD grows with a skewed x", {"se": "classical"}, "fail"),
        ("heteroscedasticity", "SD grows both ways", {"se": "classical"}, "warn"),
        ("cluster-dependence", "shared shocks", {"se": "cluster"}, "info"),
        ("cluster-dependence", "slopes vary, with cluster dummies", {"se": "classical"}, "fail"),
        ("serial-dependence", "AR(1) errors", {"se": "HAC", "hac_lags": 40}, "info"),
        ("serial-dependence", "AR(1) errors", {"se": "HAC", "hac_lags": 1}, "warn"),
        ("serial-dependence", "AR(1) errors", {"se": "HC3"}, "warn"),
        ("sign-reversal", "a confounder", {"focal": []}, "info"),
        ("baseline-skill", "no signal", {"purpose": "inference"}, "info"),
        ("linearity", "a logarithm", {}, "fail"),
        ("influence", "one remote outlier", {}, "fail"),
        ("unit-root", "two random walks", {}, "fail"),
        ("overfit", "a level for every 3 rows", {}, "fail"),
        ("leakage", "a noisy copy", {}, "warn"),
        ("leakage", "a noisy copy", {"unavailable": ["extra"]}, "fail"),
        ("separation", "complete", {}, "fail"),
        ("expected-signs", "a wrong sign", {}, "fail"),
        ("normality", "exponential errors", {"se": "classical"}, "warn"),
    ],
)
def test_the_status_follows_the_fault_and_the_plan(check, form, plan, status):
    assert finding(planted(check, form).audit(**plan), check).status == status


@pytest.mark.parametrize("check", ["linearity", "heteroscedasticity", "normality"])
def test_finding_nothing_in_few_rows_is_inconclusive(check):
    assert finding(sound_models.plain(world(n=40)).audit(), check).status == "inconclusive"


def test_generated_text_claims_no_cause_and_holds_no_broken_number():
    reports = [*(faulty_report(*fault) for fault in FAULTS), *(sound_report(*sound) for sound in SOUND)]
    findings = [found for report in reports for found in report.findings]
    texts = {found.message for found in findings}
    texts |= {text for found in findings for figure in found.figures for text in (figure.look_for, figure.shows)}
    texts |= {text for c in CHECKS for text in (c.question, c.rule.format(**c.thresholds), c.remedy)}
    banned = re.compile(
        r"\b((?<!absorbed )effects?|impacts?|drives?|true model|nan|(?<!np\.)inf)\b|-0\.0+\b|–|  ", re.IGNORECASE
    )
    assert [text for text in texts if banned.search(text) or not text.endswith((".", "?", "'", "negbin"))] == []


def test_a_value_is_larger_where_the_check_alarms():
    quiet = [found for sound in SOUND for found in sound_report(*sound).findings if found.value is not None]
    for name in NAMES - ONLY_INFORM - TESTED_APART:
        values = [finding(faulty_report(*fault), name).value for fault in FAULTS if fault[0].check == name]
        assert np.median(values) > np.median([found.value for found in quiet if found.check == name]), name
