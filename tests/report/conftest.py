from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit.records.plan import Plan
from audit.report.publisher import Publisher

SAMPLES = Path(__file__).parents[2] / "sample_data"
EVERY_FORMAT = ("html", "pdf", "json", "md", "junit")


@pytest.fixture(scope="session")
def publish():
    def write(report, out, formats=EVERY_FORMAT, **settings):
        with Publisher(Plan(out=out and str(out), format=formats, **settings)) as publisher:
            return publisher.write(report)

    return write


@pytest.fixture(scope="session")
def homes():
    """A failing audit of two candidates."""
    return audit.run(SAMPLES / "homes.csv", SAMPLES / "homes.toml").report


@pytest.fixture(scope="session")
def homes_folder(homes, publish, tmp_path_factory):
    return publish(homes, tmp_path_factory.mktemp("homes"))[0].parent


@pytest.fixture(scope="session")
def awkward():
    """Twelve candidates, long labels, many waivers, and names that look like markup."""
    random = np.random.default_rng(0)
    long = "Average monthly outstanding revolving balance in the region"
    frame = pd.DataFrame({name: random.normal(size=400) for name in (long, "_cost $a$ and $b$", "x", "z")})
    levels = ["<script>alert(1)</script>", "東京", *(f"{'W' * 20}{'_office' * 5}_{k:02d}" for k in range(16))]
    frame["site"] = random.choice(levels, 400)
    frame["y"] = frame["_cost $a$ and $b$"] + frame.x**2 + 5 * (frame.site == "東京") + random.normal(size=400)
    formulas = {
        f"A candidate whose name takes up all of sixty characters, {k:02d}": (
            f"y ~ `{long}` + `_cost $a$ and $b$` + x + I(x<z) + site + I(z**{k + 1})"
        )
        for k in range(12)
    }
    waiver = {"reason": "Accepted by the committee. " * 8, "approver": "Model risk", "expires": "2999-01-01"}
    return audit.run(
        frame,
        formulas,
        title="<b>Q3</b> & @team #12 [link](http://localhost/) \x07\n/close " + "refresh " * 8,
        waiver=[{"check": check, **waiver} for check in ("linearity", "rank", "overfit", "normality", "stability")],
        thresholds={"collinearity": {"warn": 4}},
    ).report


@pytest.fixture(scope="session")
def awkward_folder(awkward, publish, tmp_path_factory):
    return publish(awkward, tmp_path_factory.mktemp("awkward"), paper="Letter")[0].parent


@pytest.fixture(scope="session")
def monitor_folder(tmp_path_factory):
    """The second of two nights, on which a column changes its units."""
    from typer.testing import CliRunner

    from audit.cli import app

    folder = tmp_path_factory.mktemp("monitor")
    baseline, kept = folder / "baseline.json", ["--history", folder / "history.db", "--out", folder, "--format"]
    for code, *words in (
        (
            0,
            "run",
            SAMPLES / "promotions.csv",
            SAMPLES / "promotions.toml",
            "--out",
            folder / "audit",
            "--format",
            "json",
        ),
        (0, "sign", folder / "audit/report.json", "--by", "Model risk", "--out", baseline),
        (0, "monitor", SAMPLES / "nightly/night-1.csv", baseline, *kept, "json"),
        (1, "monitor", SAMPLES / "nightly/night-6.csv", baseline, *kept, "json"),
        (0, "render", folder / "report.json", "--out", folder, "--format", ",".join(EVERY_FORMAT)),
    ):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.output
    return folder
