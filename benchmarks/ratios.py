"""The default audit beside other programs, and beside itself: python -m benchmarks.ratios [ROW ...]"""

import argparse
import compileall
import sys
import tempfile
from functools import cache
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

import audit
from benchmarks import book
from benchmarks.timing import AUDIT, cost_of, print_head, print_row, spec_options, taking_turns

BASELINES = Path(__file__).parent / "baselines"
MILLION = 1_000_000
ROWS = ("small", "linear", "logistic", "tweedie", "negbin", "panel", "huge", "monitor")
ROWS += ("levels", "logistic_levels", "lasso", "challenger")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"Of {', '.join(ROWS)}. Default: all.")
    parser.add_argument("--peers", default=sys.executable, help="A Python that has glum and pyfixest.")
    arguments = parser.parse_args()
    compileall.compile_dir(Path(audit.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(Path(folder), arguments.peers)
        print_head("Work", "s", "Peak GB", "Against", "Its s", "Our time over its")
        for row in arguments.rows or ROWS:
            work, command, against, other, runs = getattr(contest, row)()
            ours, theirs = taking_turns([command, other], runs)
            ratio = ours.seconds / theirs.seconds
            print_row(
                work, f"{ours.seconds:.1f}", f"{ours.gigabytes:.2f}", against, f"{theirs.seconds:.1f}", f"{ratio:.2f}"
            )


class Contest:
    """Each row gives the work, its command, what it is set against, that command, and the number of runs."""

    def __init__(self, folder, peers):
        self.folder = folder
        self.peers = peers
        self.book = cache(lambda rows: book.write_book(folder / f"book-{rows}.csv", rows))

    def saved(self, name, table):
        pyarrow.csv.write_csv(table, self.folder / name)
        return self.folder / name

    def audit(self, data, formulas, *options):
        return [*AUDIT, "run", data, *options, *spec_options(formulas), "--out", self.folder / "audit"]

    def small(self):
        formulas = [book.formula("loss", count, "grade") for count in (1, 2, 3)]
        script = [sys.executable, BASELINES / "by_hand.py", self.book(500), self.folder / "script", *formulas]
        return "500 rows", self.audit(self.book(500), formulas), "a statsmodels script", script, 5

    def against_glum(self, title, response, family, *options):
        data = self.book(MILLION)
        script = [self.peers, BASELINES / "with_glum.py", data, family, *book.four(response)]
        return f"1,000,000 rows, {title}", self.audit(data, book.four(response), *options), "glum", script, 3

    def linear(self):
        return self.against_glum("linear", "loss", "gaussian")

    def logistic(self):
        return self.against_glum("logistic", "defaulted", "binomial")

    def tweedie(self):
        return self.against_glum("Tweedie", "cost", "tweedie", "--family", "tweedie", "--power", "1.5")

    def negbin(self):
        return self.against_glum("negative binomial", "claims", "negative.binomial", "--family", "negbin")

    def panel(self):
        data = self.saved("panel.csv", book.panel(MILLION))
        ours = self.audit(data, book.with_effects(), "--cluster", "worker")
        script = [self.peers, BASELINES / "with_pyfixest.py", data, *book.with_effects()]
        return "1,000,000 rows, a panel", ours, "pyfixest", script, 3

    def huge(self):
        ours, usual = (self.audit(self.book(rows), book.four("loss")) for rows in (10 * MILLION, MILLION))
        return "10,000,000 rows, linear", ours, "1,000,000 rows", usual, 1

    def monitor(self):
        baseline = self.folder / "baseline.json"
        cost_of(self.audit(self.saved("scores.csv", book.scores(200_000, 0)), ["defaulted ~ score(pd)"]))
        cost_of([*AUDIT, "sign", self.folder / "audit/report.json", "--by", "Benchmark", "--out", baseline])
        commands = []
        for parts in (50, 5):
            folder = self.folder / f"{parts}-parts"
            folder.mkdir()
            for part in range(parts):
                pyarrow.parquet.write_table(book.scores(MILLION, 1 + part), folder / f"{part}.parquet")
            commands.append([*AUDIT, "monitor", folder, baseline, "--no-record", "--out", self.folder / "night"])
        return "`monitor`, a score on 50,000,000 rows", commands[0], "5,000,000 rows", commands[1], 1

    def levels(self, title="linear", response="loss"):
        many, few = (
            self.audit(self.saved(f"{count}.csv", book.with_levels(20_000, count)), [book.formula(response, 5, "shop")])
            for count in (1_500, 150)
        )
        return f"20,000 rows, {title}, 1,500 levels", many, "150 levels", few, 1

    def logistic_levels(self):
        return self.levels("logistic", "defaulted")

    def lasso(self):
        data = self.saved("wide.csv", book.loan_book(5_000, numeric=500))
        commands = []
        for count in (500, 50):
            plan = self.folder / f"lasso-{count}.toml"
            penalty = '{ C = "cv", l1_ratio = 1 }'
            plan.write_text(f'[[spec]]\nformula = "{book.formula("defaulted", count)}"\npenalty = {penalty}\n')
            commands.append(self.audit(data, [], plan))
        return "5,000 rows, tuned logistic lasso, 500 columns", commands[0], "50 columns", commands[1], 1

    def challenger(self):
        plain = self.audit(self.saved("fifty.csv", book.loan_book(5_000, numeric=50)), [book.formula("defaulted", 50)])
        return "5,000 rows, 50 columns, `--challenger`", [*plain, "--challenger"], "without", plain, 1


if __name__ == "__main__":
    main()
