import json
import shutil
from datetime import date
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import audit
from audit.api import run_plan
from audit.fitting.solver.problem import Problem
from audit.plan.loading import make_plan
from audit.records.seal import digest_of

FORMULA = "y ~ area + rate + region"
NIST = Path(__file__).parents[3] / "shared" / "data" / "nist"


@pytest.fixture(scope="module")
def rows(draw):
    plain, random = draw(0, 300), np.random.default_rng(1)
    exposure = random.uniform(1, 3, 300)
    return plain.assign(
        w=exposure,
        firm=np.arange(300) % 30,
        t=random.permutation(300),
        month=np.arange(300) % 50,
        event=(plain.y > 10.5) * 1,
        claims=random.poisson(exposure * np.exp(0.3 * plain.rate)),
        year=2000 + np.arange(300) % 20,
        lone=(np.arange(300) == 0) * 1,
    )


@pytest.fixture(scope="module")
def honest(rows):
    return audit.run(rows, [FORMULA, "y ~ area"]).to_dict()


def verified(stored, rows, tmp_path):
    (tmp_path / "report.json").write_text(json.dumps(stored))
    return audit.verify(tmp_path / "report.json", rows)


@pytest.mark.parametrize(
    ("spec", "options", "note"),
    [
        (FORMULA, {"weights": "w", "cluster": "firm"}, "classical and cluster"),
        (FORMULA, {"time": "t"}, "classical and HAC"),
        (FORMULA, {"time": "month"}, "classical and HAC"),
        ("y ~ area + I(2 * area) + rate + offset(spare)", {"weights": "w"}, "classical and HC3"),
        ("y ~ year + I(year^2) + I(year^3) + I(year^4)", {}, "classical and HC3"),
        ("y ~ C(firm) + rate", {"cluster": "firm"}, "classical and cluster"),
        ("y ~ rate + lone", {}, "estimates and classical errors"),
        ("I(2 * area) ~ area + rate", {}, "was refitted"),
        ("event ~ area + rate", {"weights": "w", "link": "probit"}, "was refitted"),
        ("claims ~ rate + offset(log(w))", {"family": "poisson", "cluster": "firm"}, "was refitted"),
        ("y ~ log(area) + region", {"family": "gamma", "weights": "w"}, "was refitted"),
        ("event ~ rate + lone", {}, "not refitted with statsmodels: the data is separated"),
        ({"formula": FORMULA, "penalty": {"l1_ratio": 0.5, "alpha": "cv"}}, {}, "not refitted with statsmodels: it is"),
    ],
)
def test_an_honest_report_verifies(rows, spec, options, note):
    outcome = audit.verify(audit.run(rows, [spec], **options), rows)
    assert outcome.differences == []
    assert note in outcome.notes[0]


@pytest.mark.skipif(not NIST.exists(), reason="It needs NIST's data.")
def test_the_hardest_design_of_nist_verifies():
    result = audit.run(NIST / "Filip.csv", "y ~ x + " + " + ".join(f"I(x^{power})" for power in range(2, 11)))
    assert audit.verify(result, NIST / "Filip.csv").differences == []
    with pytest.warns(UserWarning, match="loses precision|rank-deficient"):
        result.to_statsmodels()


@pytest.mark.parametrize(
    ("path", "edit"),
    [
        (("verdict",), lambda _: "warn"),
        (("recommended",), lambda _: "B"),
        (("reason",), lambda text: text.replace("No", "A")),
        (("data", "rows_read"), lambda rows: rows + 1),
        (("specifications", 0, "coefficients", 1, "estimate"), lambda value: value * 1.0001),
        (("specifications", 0, "coefficients", 1, "p_value"), lambda value: value * 2),
        (("specifications", 1, "coefficients", 1, "se", "HC1"), lambda _: None),
        (("specifications", 0, "figures", 0, "panels", 0, "layers", -1, "y", 0), lambda value: value + 0.1),
        (("comparison", "candidates", 0, "cv_loss"), lambda value: value - 0.001),
        (("findings", 0, "status"), lambda _: "info"),
        (("findings", 0, "waived"), lambda _: True),
        (("findings", 0, "message"), lambda text: text + " Approved."),
        (("findings",), lambda findings: findings[:-1]),
        (("plan", "purpose"), lambda _: "inference"),
    ],
)
def test_an_edit_is_caught_and_named(honest, rows, tmp_path, path, edit):
    stored = json.loads(json.dumps(honest))
    owner = reduce(getitem, path[:-1], stored)
    owner[path[-1]] = edit(owner[path[-1]])
    assert path[0] in verified(stored, rows, tmp_path).differences[0]


def test_rounding_between_machines_is_no_difference(honest, rows, tmp_path):
    stored = json.loads(json.dumps(honest), parse_float=lambda text: float(text) * (1 + 1e-10))
    assert verified(stored | {"seal": digest_of(stored)}, rows, tmp_path).verified


def test_a_fault_in_our_solver_would_be_caught_by_statsmodels(rows, monkeypatch):
    monkeypatch.setattr(Problem, "y", property(lambda problem: problem.sample.take(problem.model.y) * 1.001))
    differences = audit.verify(audit.run(rows, FORMULA), rows).differences
    assert differences
    assert all("statsmodels" in difference for difference in differences)


def test_other_data_exits_with_1_and_no_data_with_2(rows, command, tmp_path):
    for name, frame in {"data": rows, "edited": rows.iloc[1:], "unrelated": rows[["spare"]]}.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    (report,) = audit.run(tmp_path / "data.csv", FORMULA).write(tmp_path, ["json"])
    edited = command("verify", report, "edited.csv")
    assert (edited.returncode, "not what was audited" in edited.stdout) == (1, True)
    assert "not what was audited" in audit.verify(report, tmp_path / "unrelated.csv").differences[0]
    with pytest.raises(audit.AuditError, match="Cannot read"):
        audit.verify(report, tmp_path / "absent.csv")


def test_a_moved_project_verifies_from_elsewhere_unless_an_input_changed(rows, draw, tmp_path, monkeypatch):
    (home := tmp_path / "project" / "inputs").mkdir(parents=True)
    rows.to_csv(home / "data.csv", index=False)
    draw(5).to_csv(home / "test.csv", index=False)
    (home / "table.csv").write_text("term,estimate\narea,0.03\n")
    monkeypatch.chdir(home.parent)
    spec = {"formula": FORMULA, "claimed": str(home / "table.csv")}
    audit.run("inputs/data.csv", [spec], test="inputs/test.csv").write("out", ["json"])
    monkeypatch.chdir(tmp_path)
    shutil.move("project", "moved")
    shutil.copy("moved/inputs/data.csv", "renamed.csv")
    assert audit.verify("moved/out/report.json", "renamed.csv").differences == []
    draw(6).to_csv("moved/inputs/test.csv", index=False)
    assert "test.csv is not what was audited" in audit.verify("moved/out/report.json", "renamed.csv").differences[0]


def test_a_report_verifies_after_its_waiver_has_expired(rows, monkeypatch):
    waiver = {"check": "expected-signs", "reason": "Known.", "approver": "Model risk", "expires": date(2020, 6, 1)}
    plan = make_plan(None, [{"formula": FORMULA, "expected_signs": {"area": "-"}}], {"waiver": [waiver]})
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1577836800")  # 2020-01-01
    then, now = run_plan(rows, plan, command="", today=date(2020, 1, 1)), run_plan(rows, plan, command="")
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    assert [result.report.waivers[0].state for result in (then, now)] == ["applied", "expired"]
    assert audit.verify(now, rows).verified
    outcome = audit.verify(then, rows)
    assert outcome.verified
    assert "expired on 2020-06-01" in outcome.notes[-1]


def test_to_statsmodels_gives_the_fit_that_its_formula_interface_gives(rows):
    result = audit.run(rows, {"full": FORMULA, "short": "y ~ area"}, cluster="firm")
    ours, theirs = (
        result.to_statsmodels("full"),
        smf.ols(FORMULA, rows).fit(cov_type="cluster", cov_kwds={"groups": rows.firm}),
    )
    assert ours.params.to_dict() == pytest.approx(theirs.params.to_dict())
    assert ours.bse.to_dict() == pytest.approx(theirs.bse.to_dict())
    logistic = audit.run(rows, "event ~ area", se="classical").to_statsmodels()
    assert logistic.llf == pytest.approx(smf.glm("event ~ area", rows, family=sm.families.Binomial()).fit().llf)
    with pytest.raises(audit.AuditError, match="Did you mean 'full'"):
        result.to_statsmodels("ful")
