"""Negative binomial, Tweedie, grouped and absorbed models. `python -m tests.reference.extended [RSCRIPT]` reruns R.

The data are those of cases.py, with Fair's affairs and the California STAR results, as statsmodels ships them.
"""

import json
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from tests.reference import cases

HERE = Path(__file__).parent


def case(data, formula, **options):
    return {"data": data, "formula": formula, "options": options}


CASES = {
    "negbin": case("visits", "mdvis ~ lncoins + disea + health", family="negbin"),
    "negbin-weighted": case(
        "visits", "mdvis ~ lncoins + health + offset(log(lpi + 1))", family="negbin", weights="w", cluster="clinic"
    ),
    "tweedie": case("affairs", "affairs ~ rate_marriage + age + factor(religious)", family="tweedie", power=1.5),
    "tweedie-weighted": case(
        "affairs", "affairs ~ rate_marriage + age + offset(log(educ))", family="tweedie", power=1.8, weights="w"
    ),
    "grouped": case("schools", "cbind(NABOVE, NBELOW) ~ LOWINC + PERASIAN + PTRATIO"),
    "grouped-probit": case(
        "schools", "cbind(NABOVE, NBELOW) ~ LOWINC + offset(PERBLACK / 100)", link="probit", weights="w"
    ),
    "fraction": case("schools", "I(PERHISP / 100) ~ LOWINC + PTRATIO", family="binomial", weights="w"),
    "two-way": case("grunfeld", "invest ~ value + capital", cluster=["firm", "year"]),
    "two-way-poisson": case("visits", "mdvis ~ lncoins + disea", family="poisson", cluster=["clinic", "week"]),
    "one-factor": case("grunfeld", "invest ~ value + capital | firm", cluster="firm"),
    "two-factors": case(
        "grunfeld", "log(invest) ~ value + capital + offset(log(value)) | firm + year", weights="w", cluster="firm"
    ),
    "crossed-clusters": case("grunfeld", "invest ~ value * capital | firm^era", cluster="year"),
    "two-way-absorbed": case("grunfeld", "invest ~ value + capital | firm + year", cluster=["firm", "year"]),
    "workers": case("workers", "wage ~ tenure + kind | worker + firm + year", cluster="worker"),
    "workers-weighted": case("workers", "wage ~ tenure | worker + firm", weights="w", cluster="firm"),
}


def workers():
    """Unbalanced, with singletons, few movers, and too many levels to solve for directly."""
    random = np.random.default_rng(0)
    worker = np.repeat(np.arange(4000), random.integers(1, 8, 4000))
    n = len(worker)
    firm = np.where(random.random(n) < 0.25, random.integers(1300, size=n), worker % 1300)
    frame = pd.DataFrame(
        {"worker": worker, "firm": firm, "year": random.integers(8, size=n), "w": 1 + np.arange(n) % 5 / 2}
    )
    frame["tenure"] = (random.normal(size=4000)[worker] + random.normal(size=n)).round(3)
    frame["kind"] = random.choice(list("abc"), n)
    frame["wage"] = (0.5 * frame.tenure + np.sin(worker) + np.cos(firm) + random.normal(size=n)).round(3)
    frame.loc[::97, "tenure"] = np.nan
    return frame


@cache
def load(name):
    if name == "workers":
        return workers()
    frame = cases.load({"visits": "randhie", "affairs": "fair", "schools": "star98"}.get(name, name)).copy()
    row = np.arange(len(frame))
    if name in ("visits", "affairs", "schools"):
        frame.loc[row % 43 == 5, {"visits": "lncoins", "affairs": "age", "schools": "LOWINC"}[name]] = np.nan
    return frame.assign(clinic=row // 100, week=row % 52)[::4] if name == "visits" else frame


@cache
def expected():
    return json.loads((HERE / "extended.json").read_text())


def main(rscript="Rscript"):
    with tempfile.TemporaryDirectory() as folder:
        for name in {entry["data"] for entry in CASES.values()}:
            load(name).to_csv(Path(folder, f"{name}.csv"), index=False)
        Path(folder, "cases.json").write_text(json.dumps(CASES))
        subprocess.run([rscript, HERE / "extended.R", folder, HERE / "extended.json"], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
