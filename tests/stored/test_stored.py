"""Files that earlier releases wrote must still open, and the published schemas must be current."""

import json
import runpy
import shutil
import subprocess
import sys
import tomllib
from functools import reduce
from operator import getitem
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

import audit
from audit.records.migrations import migrated
from audit.records.plan import Plan
from audit.records.provenance import plan_sha256
from audit.records.report import Audit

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
        jsonschema.validate(migrated(json.loads((stored / file).read_text())), published(name))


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
    subprocess.run([sys.executable, "-m", "audit", "render", file, "--out=out"], cwd=stored, check=True)
    assert (stored / "out" / "report.json").read_bytes() == (stored / file).read_bytes()
    assert (stored / "out" / "report.pdf").read_bytes().startswith(b"%PDF")
    assert "Stored example" in (stored / "out" / "summary.md").read_text()


def test_the_report_can_be_signed(stored):
    assert audit.sign(stored / "report.json", by="Validation", out=stored / "new.json").model.name == "lean"


def test_the_baseline_monitors_and_its_history_goes_on(stored):
    broken = audit.monitor(pd.read_csv(stored / "night.csv"), stored / "baseline.json", record=False).report
    assert {change.check: change.state for change in broken.changes}["input-drift"] == "persisting"
    mended = audit.monitor(stored / "signed.csv", stored / "baseline.json").report
    assert [finding.check for finding in mended.alarms] == ["stale-data"]
    assert [run.data_name for run in mended.history] == ["night.csv", "signed.csv"]


def edited(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return path


def test_the_report_verifies_through_the_command(stored):
    words = [sys.executable, "-m", "audit", "verify", "report.json", "signed.csv"]
    done = subprocess.run(words, cwd=stored, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "place",
    [
        ("specifications", 0, "coefficients", 1, "estimate"),
        ("specifications", 0, "coefficients", 1, "se", "HC1"),
        ("specifications", 1, "coefficients", 1, "estimate"),
        ("specifications", 0, "fit", "r2"),
        ("specifications", 0, "validation", "cv_rmse"),
        ("comparison", "candidates", 0, "cv_loss"),
        ("data", "columns", 0, "mean"),
    ],
    ids=lambda place: ".".join(map(str, place)),
)
def test_an_edited_number_does_not_verify(stored, place):
    def change(document):
        reduce(getitem, place[:-1], document)[place[-1]] *= 1.001

    outcome = audit.verify(edited(stored / "report.json", change), stored / "signed.csv")
    assert place[-1] in outcome.differences[0]


def test_other_data_does_not_verify(stored):
    assert "SHA-256" in audit.verify(stored / "report.json", stored / "night.csv").differences[0]


@pytest.fixture
def first_release(tmp_path):
    return Path(shutil.copytree(HERE / "v1", tmp_path / "v1"))


def test_what_an_earlier_release_judged_otherwise_is_listed_apart(first_release):
    def change(document):
        document["reason"] = "Other words."
        document["findings"][0] |= {"status": "info", "message": "Other words."}

    outcome = audit.verify(edited(first_release / "report.json", change), first_release / "signed.csv")
    assert outcome.verified
    assert any(line.startswith("rank of lean: info then, pass today") for line in outcome.judged_differently)


def test_an_earlier_verdict_must_follow_from_its_own_findings(first_release):
    report = edited(first_release / "report.json", lambda document: document["findings"][0].update(status="fail"))
    assert "its own findings give 'fail'" in audit.verify(report, first_release / "signed.csv").differences[0]


def test_a_plan_keeps_its_hash_when_a_default_changes(first_release):
    class Later(Plan):
        purpose: str = "inference"

    report = json.loads((first_release / "report.json").read_text())
    assert plan_sha256(Later.model_validate(report["plan"])) == report["provenance"]["plan_sha256"]


def test_version_1_parts_with_the_facts_in_its_sentences(first_release):
    document = json.loads((first_release / "report.json").read_text())
    document["data"]["inferred"] = ["The dates in 'day' are read with the month first."]
    document["findings"][0] |= {"consequence": "Without 1 row (line 4), it moves.", "row_details": " (line 4)"}
    report = Audit.model_validate(migrated(document))
    assert report.data.date_order == "mdy"
    assert (report.findings[0].consequence, report.findings[0].row_details) == (
        "Without 1 row, it moves.",
        "See line 4.",
    )
