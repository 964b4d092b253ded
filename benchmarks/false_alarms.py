"""Measure how often the checks alarm on sound models, and how often they find planted faults.

    python -m benchmarks.false_alarms [--seed N] [--scale SHARE_OF_RUNS]

Prints the tables of docs/false-alarms.md.
"""

import argparse
import math
import sys
import warnings
import zlib
from dataclasses import dataclass

import numpy as np

from benchmarks.planted_faults import MATERIAL, TRIVIAL
from benchmarks.sound_models import DESIGNS, FAMILIES, World, designs_for

SIZES = (50, 500, 50_000)
LINEAR_RUNS = {50: 150, 500: 150, 50_000: 8}
OTHER_RUNS = {50: 20, 500: 80, 50_000: 4}
FAULT_RUNS = {50: 20, 500: 40, 50_000: 2}
TRIVIAL_RUNS = 4
SLOW_CHECKS = {"challenger": 0.25, "overfit": 0.5}  # the share of runs that their faults get
TITLES = {"gaussian": "Linear", "binomial": "Logistic", "poisson": "Poisson", "gamma": "Gamma"}


@dataclass(frozen=True)
class Simulation:
    seed: int
    scale: float

    def alarms(self, name, build, family, n, runs):
        """For each run, the checks that set the verdict."""
        print(f"{family}, n = {n}: {name}", file=sys.stderr)
        key = [self.seed, n, zlib.crc32(f"{family} {name}".encode())]
        worlds = (World(np.random.default_rng([*key, run]), n, family) for run in range(math.ceil(runs * self.scale)))
        return [_alarms(build(world).audit()) for world in worlds]


def _alarms(report):
    if crashed := [finding for finding in report.findings if finding.status == "error"]:
        raise RuntimeError(f"{crashed[0].check}: {crashed[0].message}")
    own = [finding for finding in report.findings if finding.spec in (None, report.proposed)]
    return {finding.check for finding in own if finding.status in ("warn", "fail")}


def rate(runs, check=None):
    """A percentage, or a plain count where the runs are too few for one."""
    if not runs:
        return "–"
    hits = sum(check in alarms if check else bool(alarms) for alarms in runs)
    if len(runs) < 20:
        return f"{hits} of {len(runs)}"
    return f"{100 * hits / len(runs):.{int(len(runs) > 100)}f}"


def print_table(title, headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    print(f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n", flush=True)


def sound_tables(simulation):
    cells = [(family, n) for family in FAMILIES for n in SIZES]
    found = {
        (family, n): {
            name: simulation.alarms(name, design, family, n, (LINEAR_RUNS if family == "gaussian" else OTHER_RUNS)[n])
            for name, design in designs_for(family).items()
        }
        for family, n in cells
    }
    pooled = {cell: [alarms for runs in by_design.values() for alarms in runs] for cell, by_design in found.items()}
    print_table(
        "Sound models with a verdict other than pass, %",
        ["Family", *(f"n = {n:,}" for n in SIZES)],
        [[TITLES[f], *(f"{rate(pooled[f, n])} ({len(pooled[f, n]):,} runs)" for n in SIZES)] for f in FAMILIES],
    )
    shown = [("gaussian", 50), *((family, 500) for family in FAMILIES)]
    large = {name: [a for f in FAMILIES for a in found[f, SIZES[-1]].get(name, [])] for name in DESIGNS}
    print_table(
        "By design, %",
        ["Design", *(f"{TITLES[family]}, {n}" for family, n in shown), f"All, {SIZES[-1]:,}"],
        [[name, *(rate(found[cell].get(name)) for cell in shown), rate(large[name])] for name in DESIGNS],
    )
    checks = sorted({check for runs in pooled.values() for alarms in runs for check in alarms})
    print_table(
        f"By check, % at n = {' / '.join(f'{n:,}' for n in SIZES)} (the others never alarmed)",
        ["Check", *(TITLES[family] for family in FAMILIES)],
        [[f"`{c}`", *(" / ".join(rate(pooled[f, n], c) for n in SIZES) for f in FAMILIES)] for c in checks],
    )


def _detection(simulation, fault, family, n):
    if n > fault.largest or (n == SIZES[0] and family != "gaussian"):
        return "–"
    runs = FAULT_RUNS[n] * SLOW_CHECKS.get(fault.check, 1)
    return rate(simulation.alarms(f"{fault.check}: {fault.form}", fault.build, family, n, runs), fault.check)


def material_table(simulation):
    print_table(
        "Material faults that the named check finds, %",
        ["Check", "Fault", "Family", *(f"n = {n:,}" for n in SIZES)],
        [
            [f"`{fault.check}`", fault.form, TITLES[family], *(_detection(simulation, fault, family, n) for n in SIZES)]
            for fault in MATERIAL
            for family in fault.families
        ],
    )


def trivial_table(simulation):
    rows = []
    for fault in TRIVIAL:
        draws = (simulation.alarms(fault.form, fault.build, f, SIZES[-1], TRIVIAL_RUNS) for f in fault.families)
        rows.append([f"`{fault.check}`", fault.form, rate([alarms for runs in draws for alarms in runs])])
    print_table(f"Trivial faults at n = {SIZES[-1]:,}", ["Check", "Fault", "Verdicts other than pass"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of runs")
    simulation = Simulation(**vars(parser.parse_args()))
    warnings.simplefilter("error", RuntimeWarning)
    for tables in (sound_tables, material_table, trivial_table):
        tables(simulation)


if __name__ == "__main__":
    main()
