"""The default audit against hand-written scripts, side by side: python -m benchmarks.ratios [ROW ...]"""

import argparse
import sys
import tempfile
from functools import cache
from pathlib import Path

from benchmarks import book
from benchmarks.timing import AUDIT, cost_of, print_head, print_row, spec_options

BASELINES = Path(__file__).parent / "baselines"
ROWS = ("small", "medium", "linear", "logistic", "huge", "wide", "thirty", "monitor")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"Of {', '.join(ROWS)}. Default: all.")
    parser.add_argument("--r-script", default=BASELINES / "by_hand.R", help="Takes DATA OUT_DIR FORMULA...")
    parser.add_argument("--python-script", default=BASELINES / "by_hand.py", help="Takes the same.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(Path(folder), ["Rscript", arguments.r_script], [sys.executable, arguments.python_script])
        print_head("Work", "audit, s", "Peak GB", "Against", "Its s", "Ratio")
        for row in arguments.rows or ROWS:
            work, ours, against, theirs = getattr(contest, row)()
            faster = against.endswith("script")
            ratio = theirs.seconds / ours.seconds if faster else ours.seconds / theirs.seconds
            words = f"{ratio:.1f}× as fast" if faster else f"{ratio:.2f}× the time"
            print_row(work, f"{ours.seconds:.1f}", f"{ours.gigabytes:.2f}", against, f"{theirs.seconds:.1f}", words)


class Contest:
    def __init__(self, folder, r_script, python_script):
        self.folder, self.scripts = folder, {"the R script": r_script, "the statsmodels script": python_script}
        self.data = cache(lambda rows, seed=0: book.write_book(folder / f"book-{rows}-{seed}.csv", rows, seed))
        self.million = cache(lambda: self.audit(1_000_000, book.four("loss"), out="million"))

    def audit(self, rows, formulas, *options, out="audit"):
        command = [*AUDIT, "run", self.data(rows), *spec_options(formulas), *options, "--out", self.folder / out]
        return cost_of(command, runs=1 if rows > 1_000_000 else 5 if rows < 10_000 else 3)

    def script(self, name, rows, formulas):
        command = [*self.scripts[name], self.data(rows), self.folder / "script", *formulas]
        return name, cost_of(command, runs=5 if rows < 10_000 else 1)

    def small(self):
        formulas = [
            book.formula("loss", 1, "grade"),
            book.formula("loss", 2, "grade"),
            book.formula("loss", 3, "grade"),
        ]
        return (
            "500 rows, 3 specifications",
            self.audit(500, formulas),
            *self.script("the statsmodels script", 500, formulas),
        )

    def medium(self):
        ours, theirs = (
            self.audit(100_000, book.four("loss")),
            self.script("the statsmodels script", 100_000, book.four("loss")),
        )
        return "100,000 rows, 4 specifications", ours, *theirs

    def linear(self):
        return "1,000,000 rows, linear", self.million(), *self.script("the R script", 1_000_000, book.four("loss"))

    def logistic(self):
        formulas = book.four("defaulted")
        return (
            "1,000,000 rows, logistic",
            self.audit(1_000_000, formulas),
            *self.script("the R script", 1_000_000, formulas),
        )

    def huge(self):
        return "10,000,000 rows, linear", self.audit(10_000_000, book.four("loss")), "1,000,000 rows", self.million()

    def wide(self):
        formulas = [book.formula("loss", 20), book.formula("loss", 20, "branch")]
        ours = self.audit(200_000, formulas, "--cluster", "branch")
        return "200,000 rows, a 300-level factor, clustered", ours, *self.script("the R script", 200_000, formulas)

    def thirty(self):
        return (
            "30 specifications, 1,000,000 rows",
            self.audit(1_000_000, book.thirty("loss")),
            "4 of them",
            self.million(),
        )

    def monitor(self):
        run, baseline = self.million(), self.folder / "baseline.json"
        cost_of([*AUDIT, "sign", self.folder / "million/report.json", "--by", "Benchmark", "--out", baseline])
        command = [*AUDIT, "monitor", self.data(1_000_000, 1), baseline, "--out", self.folder / "night"]
        return "`monitor`, 1,000,000 rows", cost_of(command, runs=3), "`run`", run


if __name__ == "__main__":
    main()
