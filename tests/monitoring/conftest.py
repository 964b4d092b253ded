import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import audit

FORMULA = "y ~ area + rate + region"


@pytest.fixture(scope="session")
def draw():
    def rows(seed, n=600, *, binary=False, slope=1.0):
        random = np.random.default_rng(seed)
        area, rate, region = random.lognormal(4.5, 0.3, n).round(1), random.normal(size=n), random.integers(3, size=n)
        signal = slope * 0.03 * (area - 94) + 0.5 * rate + 0.4 * region
        y = (random.random(n) < 1 / (1 + np.exp(1 - signal))) * 1 if binary else 10 + signal + random.normal(size=n)
        labels = np.array(["East", "North", "West"])[region]
        return pd.DataFrame({"area": area, "rate": rate, "region": labels, "spare": random.normal(size=n), "y": y})

    return rows


@pytest.fixture
def signed(tmp_path):
    def baseline(rows, specifications=FORMULA, **options):
        path = tmp_path / "baseline.json"
        audit.sign(audit.run(rows, specifications, **options), by="Model risk", out=path, force=True)
        return path

    return baseline


@pytest.fixture
def command(tmp_path):
    def run(*words, cwd=tmp_path):
        return subprocess.run(
            [sys.executable, "-m", "audit", *map(str, words)], cwd=cwd, capture_output=True, text=True
        )

    return run
