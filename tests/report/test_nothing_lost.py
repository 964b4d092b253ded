"""Only our own files of the same kind are ever replaced."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pypdf import PdfWriter
from typer.testing import CliRunner

import audit
from audit.cli import app
from audit.report.destination import Claim, replace_report
from audit.report.ownership import Origin, marked

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_data"
PLAN = 'out = "../home"\nformat = ["json", "md"]\n[[spec]]\nformula = "price ~ {}"\n'


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.mark.parametrize("name", ["report.json", "report.html", "report.pdf", "summary.md", "junit.xml"])
def test_a_users_file_of_the_same_name_is_neither_replaced_nor_removed(homes, publish, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(audit.AuditError, match="not written by audit"):
        publish(homes, tmp_path)
    assert contents(tmp_path) == {name: b"mine"}
    publish(homes, tmp_path, ["md" if name == "report.json" else "json"])
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("name", ["summary.md", "report.html", "report.pdf"])
def test_a_file_of_ours_that_was_worked_on_is_the_users(homes, homes_folder, publish, tmp_path, name):
    folder = shutil.copytree(homes_folder, tmp_path / "out")
    if name == "report.pdf":
        (annotated := PdfWriter(folder / name, incremental=True)).add_metadata({"/Subject": "Approved"})
        annotated.write(folder / name)
    else:
        (folder / name).write_bytes(b"Approved. " + (folder / name).read_bytes())
    before = contents(folder)
    with pytest.raises(audit.AuditError, match="changed since"):
        publish(homes, folder)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["report.json", "report.html", "report.pdf", "summary.md", "junit.xml"])
def test_a_night_never_replaces_an_audit(homes_folder, monitor_folder, tmp_path, name):
    shutil.copy(homes_folder / name, tmp_path)
    with pytest.raises(audit.AuditError, match="from an audit"):
        command("monitor", SAMPLES / "nightly/night-2.csv", monitor_folder / "baseline.json", "--out", tmp_path)
    assert contents(tmp_path) == {name: (homes_folder / name).read_bytes()}


def test_a_folder_of_the_first_release_is_ours(homes, publish, tmp_path):
    shutil.copy(ROOT / "tests/stored/v1/report.json", tmp_path)
    (tmp_path / "summary.md").write_text("## PASS: Sales\n\n**Verdict:** Fine.\n\n- **Up for sign-off:** A\n")
    (tmp_path / "report.html").write_text('<meta name="generator" content="regression-audit 0.1.0">')
    publish(homes, tmp_path, ["json"])
    assert set(contents(tmp_path)) == {"report.json"}


def test_a_plan_replaces_only_its_own_report(tmp_path):
    (plan := tmp_path / "ticket" / "plan.toml").parent.mkdir()
    plan.write_text(PLAN.format("area"))
    for _ in range(2):
        command("run", SAMPLES / "homes.csv", plan)
    before = contents(tmp_path / "home")
    plan.write_text(PLAN.format("rooms"))
    with pytest.raises(audit.AuditError, match="report of another plan"):
        command("run", SAMPLES / "homes.csv", plan)
    with pytest.raises(audit.AuditError, match="report of another plan"):
        audit.run(SAMPLES / "homes.csv", plan).write()
    assert contents(tmp_path / "home") == before
    command("run", SAMPLES / "homes.csv", plan, "--out", tmp_path / "home")
    assert contents(tmp_path / "home") != before


def test_force_never_replaces_the_data(tmp_path):
    data = Path(shutil.copy(SAMPLES / "promotions.csv", tmp_path))
    with pytest.raises(audit.AuditError, match="not a plan"):
        command("init", data, "--response", "Sales", "--out", data, "--force")
    with pytest.raises(audit.AuditError, match="not a baseline"):
        audit.sign(audit.run(data, "Sales ~ TV + Radio"), by="Model risk", out=data, force=True)
    assert data.read_bytes() == (SAMPLES / "promotions.csv").read_bytes()


def test_runs_at_the_same_time_leave_the_files_of_one(tmp_path):
    names = ["report.html", "summary.md", "junit.xml"]

    def write(run):
        documents = {name: marked(name, b"%d " % run, Origin("audit")) for name in names}
        replace_report(tmp_path, documents, Claim(names, "audit"))

    for _ in range(15):
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(write, range(6)))
        assert [content[:1] for content in contents(tmp_path).values()] in [[b"%d" % run] * 3 for run in range(6)]
