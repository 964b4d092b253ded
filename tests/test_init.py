import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import audit
from audit.cli import app
from audit.common.errors import AuditError
from audit.plan.starter import starter_plan
from audit.records.plan import Reading

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"


@pytest.fixture
def visits():
    rng, rows = np.random.default_rng(0), 400
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["strong", "weak one", "noise", "sparse"])
    return frame.assign(
        sparse=frame["sparse"].where(rng.random(rows) < 0.3),
        copy=2 * frame.strong,
        constant=1,
        VisitID=rng.permutation(rows),
        note=[f"note {row}" for row in range(rows)],
        store_id=rng.integers(0, 40, rows),
        day=pd.date_range("2024-01-01", periods=rows),
        spend=np.exp(frame.strong + 0.4 * frame["weak one"] + 0.2 * rng.normal(size=rows)),
    )


@pytest.fixture
def plan_for(tmp_path):
    def plan_for(frame, response):
        frame.to_csv(tmp_path / "data.csv", index=False)
        return starter_plan(str(tmp_path / "data.csv"), response, Reading())

    return plan_for


def predictors(text):
    return {spec["name"]: spec["formula"].partition(" ~ ")[2].split(" + ") for spec in tomllib.loads(text)["spec"]}


def audited(data, text, folder):
    (folder / "plan.toml").write_text(text, encoding="utf-8")
    result = audit.run(data, folder / "plan.toml")
    assert [finding.message for finding in result.findings if finding.status == "error"] == []
    return result.to_dict()


def test_the_candidates_hold_what_matters_and_nothing_unfit(visits, plan_for):
    found = predictors(plan_for(visits.drop(columns="copy"), "spend"))
    assert found["single"] == ["strong"]
    assert found["lean"] == ["strong", "`weak one`"]
    assert found["full"] == found["logged"] == ["strong", "`weak one`", "noise"]


def test_of_two_columns_that_repeat_each_other_one_is_kept(visits, plan_for):
    assert len({"strong", "copy"} & set(predictors(plan_for(visits, "spend"))["full"])) == 1


def test_the_suggestions_run_when_they_are_switched_on(visits, plan_for, tmp_path):
    text = re.sub(r"(?m)^# (?=\w+ = )", "", plan_for(visits, "spend"))
    plan = audited(tmp_path / "data.csv", text, tmp_path)["plan"]
    assert (plan["id"], plan["time"], plan["cluster"]) == ("VisitID", "day", "store_id")


def test_awkward_names_stay_out_of_the_plans_syntax(visits, plan_for, tmp_path):
    names = {"strong": 'a "b" `c` \\', "weak one": "2015", "constant": "x\n[[spec]]", "spend": "TRUE"}
    text = plan_for(visits.drop(columns="copy").rename(columns=names), "TRUE")
    assert audited(tmp_path / "data.csv", text, tmp_path)["specifications"][1]["fit"]["rank"] == 3


def test_a_lone_counting_column_is_a_predictor(plan_for):
    assert predictors(plan_for(pd.DataFrame({"dose": range(20), "y": np.sqrt(range(20))}), "y")) == {"full": ["dose"]}


def test_a_file_with_no_predictor_says_why(visits, plan_for):
    with pytest.raises(AuditError, match="Left out as an id: note"):
        plan_for(visits[["note", "spend"]], "spend")


def test_the_command_keeps_its_reading_options_and_an_existing_plan(visits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    visits[["spend", "strong"]].to_csv("data.csv", index=False, header=False)
    words = ["init", "data.csv", "--response", "y", "--names", "y,x", "--types", "x=number"]
    assert "audit run data.csv plan.toml" in CliRunner().invoke(app, words).output
    assert audit.run("data.csv", "plan.toml").to_dict()["data"]["rows_read"] == 400
    assert "--force" in str(CliRunner().invoke(app, words).exception)
    assert CliRunner().invoke(app, [*words, "--force"]).exit_code == 0


@pytest.mark.parametrize(
    ("data", "response"),
    [
        (ROOT / "sample_data" / "homes.csv", "price"),
        (ROOT / "sample_data" / "promotions.csv", "Sales"),
        (SHARED / "telco_churn.csv", "Churn"),
        (SHARED / "worked" / "noise_columns.csv", "y"),
        (SHARED / "wild" / "world-data-2023.csv", "Life expectancy"),
        (SHARED / "wild" / "ENB2012_data.xlsx", "Y1"),
        (SHARED / "wild" / "auto.dta", "foreign"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_plan_runs_as_it_is_and_nothing_is_aliased(data, response, tmp_path):
    if not data.exists():
        pytest.skip("The reference data is absent.")
    report = audited(data, starter_plan(str(data), response, Reading()), tmp_path)
    assert all(spec["fit"]["rank"] == len(spec["coefficients"]) for spec in report["specifications"])
