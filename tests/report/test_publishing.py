import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from audit import AuditError
from audit.cli import app
from audit.records.plan import Plan
from audit.report.publisher import Publisher

SAMPLES = Path(__file__).parents[2] / "sample_data"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def render(*words):
    return CliRunner().invoke(app, ["render", *map(str, words)], catch_exceptions=False)


@pytest.fixture
def earlier(homes_folder, tmp_path):
    return shutil.copytree(homes_folder, tmp_path / "earlier")


def test_an_older_runs_files_go_and_other_files_stay(homes, publish, earlier):
    (earlier / "notes.txt").write_text("mine")
    assert publish(homes, earlier, ["md"]) == [earlier / "summary.md"]
    assert set(contents(earlier)) == {"summary.md", "notes.txt"}


def test_the_default_directory_is_always_new(homes, publish, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [publish(homes, None, ["json"], name=name)[0].parent for name in (None, None, "../a b")]
    assert len(set(folders)) == 3
    assert re.fullmatch(r"reports/homes-\d{8}T\d{6}Z", folders[0].as_posix())
    assert folders[2].as_posix().startswith("reports/a-b-")


def test_bad_places_are_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "taken/report.pdf").mkdir(parents=True)
    for settings, message in (
        ({"out": str(tmp_path / "file/below")}, "Cannot write to"),
        ({"out": str(tmp_path / "taken")}, "is a directory"),
        ({"out": str(tmp_path / "new"), "templates": str(tmp_path / "gone")}, "no directory of templates"),
    ):
        with pytest.raises(AuditError, match=message):
            Publisher(Plan(**settings)).__enter__()
    assert not (tmp_path / "new").exists()


def test_a_full_disk_leaves_the_earlier_report(homes, publish, earlier, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = contents(earlier)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(AuditError, match="No space"):
        publish(homes, earlier, ["md"])
    assert contents(earlier) == before


def test_two_runs_are_never_mixed_even_for_a_moment(homes, publish, earlier, monkeypatch):
    old, moments, replace = set(contents(earlier).values()), [], os.replace

    def watched(source, target):
        moments.append({path.read_bytes() in old for path in earlier.iterdir() if path.is_file()})
        replace(source, target)

    monkeypatch.setattr(os, "replace", watched)
    publish(homes.model_copy(update={"title": "Newer"}), earlier, ["md", "json", "junit"])
    assert moments[0] == {True} and moments[-1] == {False}
    assert all(len(ages) == 1 for ages in moments)


def test_render_gives_the_same_bytes_as_the_run(homes_folder, tmp_path):
    render(homes_folder / "report.json", "--out", tmp_path, "--format", "html,pdf,json,md,junit")
    assert contents(tmp_path) == contents(homes_folder)


@pytest.mark.parametrize("formats", ["md", "md,json"])
def test_render_never_touches_what_it_reads(earlier, formats):
    source = earlier / "report.json"
    source.write_bytes(record := source.read_bytes() + b"\n")
    render(source, "--out", earlier, "--format", formats)
    assert source.read_bytes() == record
    assert set(contents(earlier)) == {"report.json", "summary.md"}


@pytest.mark.parametrize("text", ["", "[]", '{"schema_version": 1}', '{"schema_version": 1, "kind": "baseline"}'])
def test_render_refuses_what_is_no_report(tmp_path, text):
    (tmp_path / "report.json").write_text(text)
    with pytest.raises(AuditError, match="is not a report"):
        render(tmp_path / "report.json", "--out", tmp_path)


def test_source_date_epoch_fixes_every_byte(tmp_path):
    for seed in "12":
        subprocess.run(
            [
                sys.executable,
                "-m",
                "audit",
                "run",
                SAMPLES / "homes.csv",
                "-s",
                "price ~ area",
                "--out",
                tmp_path / seed,
            ],
            env={**os.environ, "SOURCE_DATE_EPOCH": "1800000000", "PYTHONHASHSEED": seed, "TZ": f"UTC+{seed}"},
            capture_output=True,
        )
    assert len(contents(tmp_path / "1")) == 4
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
