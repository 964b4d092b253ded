"""Write the examples of the current format version: python tests/stored/make.py

Once a version is released its folder is never written again, because later releases must open it as it is.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from audit.records.base import SCHEMA_VERSION

PLAN = """\
title = "Stored example"
owner = "Model risk"
cluster = "shop"
proposed = "lean"

[[spec]]
name = "lean"
formula = "sales ~ log(spend) + tier"
expected_signs = { spend = "+" }

[[spec]]
name = "shrunk"
formula = "sales ~ log(spend) + tier + staff"
penalty = { l1_ratio = 0.0, alpha = 1.0 }

[thresholds.row-count]
warn = 0.3

[[waiver]]
check = "new-levels"
reason = "A fourth tier is on trial."
approver = "Model risk"
expires = 2099-12-31
ceiling = 0.1
"""
COMMANDS = (
    "run signed.csv plan.toml --format json --out audit",
    "sign audit/report.json --by Validation --out baseline.json",
    "monitor night.csv baseline.json --format json --out night --fail-on never",
)


def shops(random, rows=120):
    spend, tier = random.lognormal(3, 0.5, rows).round(1), random.integers(3, size=rows)
    sales = (10 + 8 * np.log(spend) + 3 * tier + random.normal(0, 2, rows)).round(1)
    columns = {"shop": np.arange(rows) % 40, "spend": spend, "tier": np.array(["a", "b", "c"])[tier]}
    return pd.DataFrame(columns | {"staff": random.integers(2, 9, rows), "sales": sales})


def main():
    random, stored = np.random.default_rng(1), Path(__file__).with_name(f"v{SCHEMA_VERSION}")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "plan.toml").write_text(PLAN)
        shops(random).to_csv(folder / "signed.csv", index=False, lineterminator="\n")
        night = shops(random)
        night.assign(spend=night.spend * 100).round(1).to_csv(folder / "night.csv", index=False, lineterminator="\n")
        for command in COMMANDS:
            fixed = {**os.environ, "SOURCE_DATE_EPOCH": "1798761600"}
            subprocess.run([sys.executable, "-m", "audit", *command.split()], cwd=folder, env=fixed, check=True)
        stored.mkdir(exist_ok=True)
        shutil.copy(folder / "audit/report.json", stored / "report.json")
        shutil.copy(folder / "night/report.json", stored / "monitor.json")
        for name in ("plan.toml", "signed.csv", "night.csv", "baseline.json", "baseline.history.sqlite"):
            shutil.copy(folder / name, stored / name)


if __name__ == "__main__":
    main()
