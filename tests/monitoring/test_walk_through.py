"""The commands of docs/monitoring.md, as they are printed there."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/monitoring.md").read_text(), re.DOTALL | re.MULTILINE)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The page is written for a POSIX shell.")


def test_the_page_runs_as_written(tmp_path):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    programs = Path(sys.executable).parent

    def shell(script):
        path = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=path, capture_output=True, text=True)

    steps = []
    for language, text in BLOCKS:
        if language == "sh":
            steps.append(shell(text))
        for line in text.splitlines() if language == "text" else []:
            assert line in steps[-1].stdout
    assert [step.returncode for step in steps] == [0, 0, 1, 1]
    week = json.loads((tmp_path / "reports/night-7/report.json").read_text())["history"]
    assert [run["verdict"] for run in week] == ["pass"] * 5 + ["fail"] * 2
    assert "Drift over time" in (tmp_path / "reports/night-7/report.html").read_text()

    (tmp_path / "portfolio.toml").write_text(next(text for _, text in BLOCKS if "[[job]]" in text))
    cron = dict(BLOCKS)["cron"].split(maxsplit=5)[5].replace("/srv/models", ".").replace(".venv/bin/", "")
    assert shell(cron).stdout.startswith("WARN")  # the first night has been seen before
    assert len(list(tmp_path.glob("reports/portfolio-*/*/report.html"))) == 2

    shutil.copy(tmp_path / "sample_data/nightly/night-2.csv", tmp_path / "tonight.csv")
    shutil.copy(tmp_path / "reports/promotions.json", tmp_path / "baseline.json")
    assert shell(re.search(r"run: (audit .*)", dict(BLOCKS)["yaml"])[1]).returncode == 0
    assert (tmp_path / "history.sqlite").exists()
    assert (tmp_path / "tonight/summary.md").exists()
