"""Files that earlier releases wrote must still open, and the published schemas must be current."""

import json
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

import audit

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SCHEMAS = ROOT / "docs" / "schemas"
WRITER = runpy.run_path(str(SCHEMAS / "write.py"))


@pytest.fixture(params=sorted(HERE.glob("v*")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return Path(shutil.copytree(request.param, tmp_path / "stored"))


def published(name):
    return json.loads((SCHEMAS / f"{name}.schema.json").read_text())


def as_json(plan):
    return json.loads(json.dumps(tomllib.loads(plan.read_text()), default=str))


@pytest.mark.parametrize("name", WRITER["RECORDS"])
def test_the_published_schema_is_current(name):
    assert published(name) == WRITER["schema_of"](name), "Run: python docs/schemas/write.py"


def test_the_examples_follow_the_schemas(stored):
    jsonschema.validate(as_json(stored / "plan.toml"), published("plan"))
    for file, name in (("report.json", "report"), ("monitor.json", "report"), ("baseline.json", "baseline")):
        jsonschema.validate(json.loads((stored / file).read_text()), published(name))


def test_the_plan_schema_takes_an_unnamed_specification_and_refuses_a_misspelt_key():
    jsonschema.validate({"spec": [{"formula": "y ~ x"}]}, published("plan"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"spec": [{"formula": "y ~ x"}], "clustre": "firm"}, published("plan"))


def test_the_plan_runs_and_gives_the_stored_coefficients(stored):
    then = json.loads((stored / "report.json").read_text())["specifications"][0]["coefficients"]
    now = audit.run(stored / "signed.csv", stored / "plan.toml").report.specifications[0].coefficients
    assert {each.name: each.estimate for each in now} == pytest.approx({c["name"]: c["estimate"] for c in then})


@pytest.mark.parametrize("file", ["report.json", "monitor.json"])
def test_the_report_renders(stored, file):
    subprocess.run([sys.executable, "-m", "audit", "render", file, "--format=md", "--out=out"], cwd=stored, check=True)
    assert "Stored example" in (stored / "out" / "summary.md").read_text()


def test_the_report_can_be_signed(stored):
    assert audit.sign(stored / "report.json", by="Validation", out=stored / "new.json").model.name == "lean"


def test_the_baseline_monitors_and_its_history_goes_on(stored):
    broken = audit.monitor(pd.read_csv(stored / "night.csv"), stored / "baseline.json", record=False).report
    assert {change.check: change.state for change in broken.changes}["input-drift"] == "persisting"
    mended = audit.monitor(stored / "signed.csv", stored / "baseline.json").report
    assert mended.verdict == "pass"
    assert [run.data_name for run in mended.history] == ["night.csv", "signed.csv"]
