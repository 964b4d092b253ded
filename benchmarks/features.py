"""Time every feature through the command and the API: python -m benchmarks.features [--rows N ...] [--only WORD]"""

import argparse
import cProfile
import pstats
import shutil
import tempfile
import time
from pathlib import Path

import audit
from audit.checks.battery import CHECKS
from audit.numerics import blocks
from benchmarks import book
from benchmarks.timing import AUDIT, cost_of, print_head, print_row

_SPREADSHEET_ROWS = 20_000
_MODEL = book.formula("loss", 10, "region")
_STAGES = {
    "reading": ("tables/read.py", "read_table"),
    "encoding": ("formula/encode.py", "encode"),
    "folds and compression": ("fitting/solver/solution.py", "set_up_problems"),
    "solving": ("fitting/solver/solution.py", "solve"),
    "residuals, leverage and sandwiches": ("fitting/solver/scan.py", "scan"),
    "held-out predictions": ("fitting/refitting/held_out.py", "held_out_predictor"),
    "summaries and plot data": ("summary/specification.py", "summarise"),
    "comparison": ("comparison/compare.py", "compare"),
}


def write_files(folder, rows):
    frame = book.loan_book(rows).to_pandas()
    frame = frame.assign(
        day=range(rows),
        size=1 + frame.x2.abs(),
        amount=frame.loss.abs() + 1,
        share=1 / (1 + (frame.loss / 20) ** 2),
        chance=1 / (1 + 7 * 2.0**-frame.x1),
    )
    writers = {
        "book.csv": lambda path: frame.to_csv(path, index=False),
        "european.csv": lambda path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252"),
        "book.csv.gz": lambda path: frame.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1}),
        "book.parquet": frame.to_parquet,
        "book.dta": lambda path: frame.to_stata(path, write_index=False),
        "book.xlsx": lambda path: frame[:_SPREADSHEET_ROWS].to_excel(path, index=False),
    }
    for name, write in writers.items():
        write(folder / name)
    return frame, list(writers)


def features(files):
    """By name: the file, the plan's specifications and its other keys."""

    def one(formula=_MODEL, file="book.csv", penalty=None, **keys):
        return file, [{"formula": formula, **({"penalty": penalty} if penalty else {})}], keys

    logistic = _MODEL.replace("loss", "defaulted")
    return {
        **{f"read {name}": one(file=name) for name in files},
        "family binomial": one(logistic),
        "family binomial, probit": one(logistic, link="probit"),
        "family poisson": one(_MODEL.replace("loss", "claims"), family="poisson"),
        "family gamma": one(_MODEL.replace("loss", "amount"), family="gamma"),
        "family negbin": one(_MODEL.replace("loss", "claims"), family="negbin"),
        "family tweedie, power estimated": one(_MODEL.replace("loss", "cost"), family="tweedie"),
        "family fraction": one(_MODEL.replace("loss", "share"), family="binomial"),
        "family grouped binomial": one(_MODEL.replace("loss", "cbind(claims, 3)")),
        "score column": one("defaulted ~ score(chance)", grade="grade", segment=["region"]),
        "se two-way cluster": one(cluster=["branch", "region"]),
        "shape absorbed effects": one(book.formula("loss", 10) + " | branch + region"),
        "shape weight of evidence": one("defaulted ~ woe(x1) + woe(x2) + woe(grade)"),
        **{f"se {se}": one(se=se) for se in ("classical", "HC0", "HC1", "HC2", "HC3")},
        "se cluster": one(cluster="branch"),
        "se HAC": one(time="day"),
        "weights": one(weights="size"),
        "shape splines and interactions": one("loss ~ ns(x1, 5) + poly(x2, 3) + x3 * grade"),
        "shape 300 levels": one(book.formula("loss", 5, "branch")),
        "penalty ridge, tuned": one(penalty={"alpha": "cv"}),
        "penalty lasso, tuned": one(penalty={"alpha": "cv", "l1_ratio": 1}),
        "penalty logistic ridge, tuned": one(logistic, penalty={"C": "cv"}),
        "test file": one(test="book.csv"),
        "challenger": one(challenger=True),
        **{f"format {name}": one(format=[name]) for name in ("html", "pdf", "md", "junit", "xlsx")},
    }


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return (
        f"[{', '.join(map(toml, value))}]"
        if isinstance(value, list)
        else str(value).lower()
        if value is True
        else repr(value)
    )


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def jobs(folder, frame, files):
    """By name: the command's words, and the same work in Python. Only JSON is written, except for the formats."""
    out, plan, found = folder / "out", folder / "plan.toml", {}
    for index, (name, (file, specs, keys)) in enumerate(features(files).items()):
        path = folder / f"plan-{index}.toml"
        settings = {"format": ["json"], **keys, "spec": specs}
        path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in settings.items()))
        found[name] = (
            ["run", folder / file, path, "--out", out],
            lambda f=file, p=path: audit.run(folder / f, p).write(out),
        )
    shutil.copy(folder / "plan-0.toml", plan)
    data, report, baseline = (
        folder / "book.csv",
        audit.run(folder / "book.csv", plan).write(folder / "signed")[0],
        folder / "baseline.json",
    )
    cost_of([*AUDIT, "sign", report, "--by", "Benchmark", "--out", baseline])
    portfolio = folder / "portfolio.toml"
    portfolio.write_text(
        "".join(f'[[job]]\nname = "job-{k}"\ndata = "book.csv"\nplan = "plan.toml"\n' for k in range(4))
    )
    return found | {
        "read a pandas frame": (None, lambda: audit.run(frame, plan).write(out)),
        "verify": (["verify", report, data], lambda: audit.verify(report, data)),
        "monitor": (
            ["monitor", data, baseline, "--format", "json", "--out", folder / "night"],
            lambda: audit.monitor(data, baseline),
        ),
        "batch of four": (
            ["batch", portfolio, "--out", folder / "batch"],
            lambda: audit.batch(portfolio, out=folder / "batch"),
        ),
    }


def where_the_time_goes(path):
    """On one thread, for the profiler. A check is charged for whatever it is the first to ask of the fit."""
    threshold, blocks.THREADED_FROM_ROWS = blocks.THREADED_FROM_ROWS, float("inf")
    with cProfile.Profile() as profile:
        audit.run(path, book.four("loss"), cluster="branch", time="day", test=path)
        audit.run(path, book.four("defaulted"))
    blocks.THREADED_FROM_ROWS = threshold
    spent = {(file, name): entry[3] for (file, _, name), entry in pstats.Stats(profile).stats.items()}
    parts = _STAGES | {f"check {check.name}": (check.measure.__code__.co_filename, "measure") for check in CHECKS}
    print_head("Part of a linear and a logistic audit", "s")
    totals = {
        label: sum(cost for (file, name), cost in spent.items() if file.endswith(ending) and name == function)
        for label, (ending, function) in parts.items()
    }
    for label in sorted(totals, key=totals.get, reverse=True):
        print_row(label, f"{totals[label]:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 300_000])
    parser.add_argument("--only", default="", help="Time the features whose name holds this.")
    arguments = parser.parse_args()
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            frame, files = write_files(folder, rows)
            print_head(f"{rows:,} rows", "Command, s", "Peak GB", "API, libraries loaded, s")
            for feature, (words, call) in jobs(folder, frame, files).items():
                if arguments.only in feature:
                    cost = words and cost_of([*AUDIT, *words])
                    command = (f"{cost.seconds:.2f}", f"{cost.gigabytes:.2f}") if cost else ("", "")
                    print_row(feature, *command, f"{min(seconds(call), seconds(call)):.2f}")
            where_the_time_goes(folder / "book.csv")


if __name__ == "__main__":
    main()
