"""The cases that R and audit both fit. `python -m tests.reference.cases` reruns R and rewrites expected.json.

The data are public-domain sets that statsmodels ships, which credits their sources: Grunfeld's investment panel,
US macroeconomic series, the 1996 American National Election Study, the RAND Health Insurance Experiment, Engel's
food budgets and Greene's travel mode choices.
"""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from statsmodels import datasets

HERE = Path(__file__).parent


def case(data, formula, smaller, **options):
    return {"data": data, "formula": formula, "smaller": smaller, "options": options}


CASES = {
    "panel": case("grunfeld", "invest ~ value * capital + era", "invest ~ value + capital", cluster="firm"),
    "panel-weighted": case("grunfeld", "invest ~ value + capital * era", "invest ~ value", weights="w", cluster="firm"),
    "panel-dummies": case("grunfeld", "log(invest) ~ log(value) + capital + firm", "log(invest) ~ log(value)"),
    "series": case("macrodata", "infl ~ unemp + tbilrate + factor(quarter)", "infl ~ unemp", time="t", hac_lags=6),
    "series-weighted": case(
        "macrodata", "infl ~ poly(unemp, 2) + m1", "infl ~ unemp", time="t", hac_lags=3, weights="pop"
    ),
    "survey": case(
        "anes96", "selfLR ~ factor(PID) * age + ns(income, 3) + TVnews", "selfLR ~ factor(PID) + age + income"
    ),
    "survey-offset": case("anes96", "selfLR ~ age + educ + offset(PID)", "selfLR ~ age + offset(PID)", se="HC1"),
    "budgets": case("engel", "foodexp ~ income + I(income^2)", "foodexp ~ income", weights="w", se="HC2"),
    "visits": case("randhie", "mdvis ~ lncoins * idp + disea + health", "mdvis ~ lncoins + disea", family="gaussian"),
    "logit": case("anes96", "vote ~ selfLR * age + factor(educ) + income", "vote ~ selfLR + age", family="binomial"),
    "probit": case("anes96", "vote ~ selfLR + age + income", "vote ~ selfLR", family="binomial", link="probit"),
    "logit-clustered": case(
        "modechoice",
        "choice ~ ttme + gc + factor(mode)",
        "choice ~ ttme",
        family="binomial",
        cluster="individual",
        weights="psize",
    ),
    "poisson": case(
        "randhie",
        "mdvis ~ lncoins + disea + health + offset(log(w))",
        "mdvis ~ disea + offset(log(w))",
        family="poisson",
    ),
    "poisson-series": case(
        "macrodata", "count ~ tbilrate + infl", "count ~ infl", family="poisson", time="t", hac_lags=4
    ),
    "gamma": case("grunfeld", "invest ~ log(value) + capital + era", "invest ~ capital", family="gamma", weights="w"),
}

PENALISED = {
    f"{family}-{l1_ratio}": {"data": "anes96", "formula": formula, "family": family, "l1_ratio": l1_ratio, **strength}
    for family, formula, strength in (
        ("gaussian", "selfLR ~ age + income + TVnews + factor(educ) + ClinLR + DoleLR", {"alpha": 0.05}),
        ("binomial", "vote ~ selfLR + age + income + TVnews + factor(educ) + ClinLR", {"C": 0.05}),
    )
    for l1_ratio in (0.0, 0.5, 1.0)
}


RANKINGS = {
    "tied": {"data": "anes96", "response": "vote", "scores": ["selfLR / 8", "(8 - ClinLR) / 8"]},
    "untied": {"data": "modechoice", "response": "choice", "scores": ["1 / (2 + gc / 50)", "1 / (2 + invt / 300)"]},
}


@cache
def load(name):
    frame = getattr(datasets, name).load_pandas().data.copy()
    row = np.arange(len(frame))
    frame["w"] = 1 + row % 5 / 2
    if name == "grunfeld":
        frame["era"] = np.array(["early", "middle", "late"])[((frame.year - 1935) // 7).astype(int)]
        frame.loc[row % 31 == 3, "capital"] = np.nan
    if name == "macrodata":
        frame = frame.assign(t=row, count=(3 * frame.unemp).round()).iloc[row * 37 % len(frame)]
    if name == "anes96":
        frame.loc[row % 41 == 7, "age"] = np.nan
        frame.loc[row % 53 == 9, "TVnews"] = np.nan
    if name == "randhie":
        frame["health"] = np.select(
            [frame.hlthg > 0, frame.hlthf > 0, frame.hlthp > 0], ["good", "fair", "poor"], "best"
        )
    return frame.reset_index(drop=True)


@cache
def expected():
    return json.loads((HERE / "expected.json").read_text())


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name in {entry["data"] for entry in CASES.values()}:
            load(name).to_csv(Path(folder, f"{name}.csv"), index=False)
        Path(folder, "cases.json").write_text(
            json.dumps({"plain": CASES, "penalised": PENALISED, "rankings": RANKINGS})
        )
        subprocess.run(["Rscript", HERE / "fit.R", folder, HERE / "expected.json"], check=True)


if __name__ == "__main__":
    main()
