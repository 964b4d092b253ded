"""The worked examples of the manual, as they are printed there."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif(sys.platform == "win32", reason="The pages are written for a POSIX shell.")
@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("credit-score.md", ["boosted.history.sqlite", "logit.history.sqlite"]),
        ("regression.md", ["homes.json"]),
        ("pricing.md", ["reports/tariff/report.xlsx"]),
        ("panel.md", ["reports/scheme/report.pdf"]),
        ("forecast.md", ["reports/demand/report.pdf"]),
    ],
)
def test_the_page_runs_as_written(page, written, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    printed = ""
    for language, text in re.findall(
        r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            exec(text, names)
        elif language == "sh":
            done = subprocess.run(["sh", "-ec", text], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            printed = done.stdout
        elif language == "text":
            assert " ".join(text.split()) in " ".join(printed.split())
    assert [name for name in written if not (tmp_path / name).exists()] == []
