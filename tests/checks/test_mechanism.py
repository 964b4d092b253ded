import json
import sys

import pytest

from audit import AuditError
from audit.checks.battery import CHECKS
from audit.checks.specification import linearity
from audit.cli import main
from audit.fitting.solver import irls
from benchmarks import sound_models
from tests.checks.tools import finding, planted, world


@pytest.mark.parametrize(
    ("check", "form", "thresholds", "status"),
    [
        ("linearity", "a square", {"fail": 0.9}, "warn"),
        ("linearity", "a square", {"warn": 0.8, "fail": 0.9}, "info"),
        ("heteroscedasticity", "SD grows both ways", {"warn": 5}, "info"),
        ("heteroscedasticity", "SD grows both ways", {"p": 0}, "pass"),
        ("influence", "one remote outlier", {"errors": 100}, "info"),
        ("collinearity", "a hidden sum", {"warn": 1_000}, "info"),
        ("missing-rows", "15% at random", {"warn": 0.5}, "info"),
        ("events-per-parameter", "many columns", {"warn": 2}, "pass"),
        ("leakage", "a noisy copy", {"r2": 0.9999}, "pass"),
    ],
)
def test_a_threshold_can_be_overridden(check, form, thresholds, status):
    report = planted(check, form).audit(thresholds={check: thresholds})
    assert finding(report, check).status == status
    assert {(o.check, o.threshold): o.value for o in report.overrides} == {(check, k): v for k, v in thresholds.items()}


@pytest.mark.parametrize(
    ("thresholds", "words"), [({"linarity": {"p": 1}}, "linearity"), ({"linearity": {"wran": 1}}, "no threshold")]
)
def test_an_unknown_threshold_is_refused(thresholds, words):
    with pytest.raises(AuditError, match=words):
        sound_models.plain(world(n=50)).audit(thresholds=thresholds)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
def test_a_rule_states_each_of_its_thresholds(check):
    unstated = {name for name in check.thresholds if "{" + name not in check.rule}
    assert unstated == ({"warn"} if check.name == "separation" else set())
    assert set(check.may_follow) <= {other.name for other in CHECKS}


def test_a_crashed_check_is_an_error_and_the_rest_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(linearity, "_figures", lambda *_: 1 / 0)
    sound_models.plain(world()).frame.to_csv(tmp_path / "data.csv", index=False)
    options = ["-s", "y ~ a + b + c", "--out", str(tmp_path / "out"), "--format", "json,md", "--fail-on", "never"]
    monkeypatch.setattr(sys, "argv", ["audit", "run", str(tmp_path / "data.csv"), *options])
    with pytest.raises(SystemExit) as stop:
        main()
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    statuses = {found["check"]: found["status"] for found in report["findings"]}
    assert (stop.value.code, report["verdict"]) == (3, "fail")
    assert (statuses["linearity"], statuses["normality"]) == ("error", "pass")
    assert len(report["specifications"][0]["coefficients"]) == 4
    assert "ZeroDivisionError" in (tmp_path / "out" / "summary.md").read_text()


def test_a_fit_that_does_not_converge_is_a_finding(monkeypatch):
    monkeypatch.setitem(irls.descend.__kwdefaults__, "iterations", 1)
    report = sound_models.plain(world("poisson")).audit()
    assert finding(report, "convergence").status == "fail"
    assert report.recommended is None
    assert {coefficient.estimate for coefficient in report.specifications[0].coefficients} == {None}
