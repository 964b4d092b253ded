"""Measure how often the checks alarm on sound models, and how often they find planted faults.

    python -m benchmarks.false_alarms [--seed N] [--scale SHARE_OF_RUNS] [--only FAMILY ...]

Prints the tables of docs/false-alarms.md.
"""

import argparse
import math
import warnings
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

import audit
from benchmarks.planted_faults import MATERIAL, TRIVIAL
from benchmarks.sound_models import DESIGNS, FAMILIES, World, designs_for

SOUND_RUNS = {20: 40, 50: 40, 500: 60, 50_000: 3}
FAULT_RUNS = {50: 20, 500: 40}
TRIVIAL_RUNS = 4
SLOW_CHECKS = {"challenger": 0.25, "overfit": 0.5}  # the share of runs that their faults get
SMALL = 50
# On so few rows these are true, however well the model is specified: it cannot be estimated, or cannot predict.
TOO_FEW = {"events-per-parameter", "separation", "overfit", "baseline-skill", "refused"}
BUILDERS = {**DESIGNS, **{f"{fault.check}: {fault.form}": fault.build for fault in (*MATERIAL, *TRIVIAL)}}
TITLES = {"gaussian": "Linear", "binomial": "Logistic", "poisson": "Poisson", "gamma": "Gamma"}
TITLES |= {"negbin": "Negative binomial", "tweedie": "Tweedie", "grouped": "Grouped binomial", "fraction": "Fraction"}


def alarms_of(name, family, n, seed, run):
    """The checks that alarm on the proposed specification or the data."""
    warnings.simplefilter("error", RuntimeWarning)
    random = np.random.default_rng([seed, n, zlib.crc32(f"{family} {name}".encode()), run])
    try:
        with threadpool_limits(1):
            report = BUILDERS[name](World(random, n, family)).audit()
    except audit.AuditError:
        if n > SMALL:
            raise
        return {"refused"}
    if crashed := [finding for finding in report.findings if finding.status == "error"]:
        raise RuntimeError(f"{name}, {family}, n = {n}, run {run}: {crashed[0].check}: {crashed[0].message}")
    return {finding.check for finding in report.deciding if finding.is_alarm}


@dataclass(frozen=True)
class Simulation:
    pool: ProcessPoolExecutor
    seed: int
    scale: float
    families: list[str]

    def alarms(self, name, family, n, runs):
        numbers = range(math.ceil(runs * self.scale))
        return [job.result() for job in [self.pool.submit(alarms_of, name, family, n, self.seed, i) for i in numbers]]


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


def sound_table(simulation):
    rows = []
    for family in simulation.families:
        for n, runs in SOUND_RUNS.items():
            found = [each for name in designs_for(family) for each in simulation.alarms(name, family, n, runs)]
            judged = [alarms for alarms in found if n > SMALL or not alarms & TOO_FEW]
            commonest = Counter(check for alarms in judged for check in alarms).most_common(3)
            set_aside = f"{len(found) - len(judged):,}"
            causes = ", ".join(f"`{check}` {times}" for check, times in commonest)
            rows.append([TITLES[family], f"{n:,}", f"{len(found):,}", set_aside, rate(judged), causes])
    print_table("Sound models", ["Family", "Rows", "Runs", "Too few rows", "Alarms in the rest, %", "Commonest"], rows)


def material_table(simulation):
    by_check = {}
    for fault in MATERIAL:
        for family in (family for family in fault.families if family in simulation.families):
            for n in FAULT_RUNS if family == "gaussian" else [500]:
                runs = FAULT_RUNS[n] * SLOW_CHECKS.get(fault.check, 1)
                found = simulation.alarms(f"{fault.check}: {fault.form}", family, n, runs)
                hits = [alarms & {fault.check} for alarms in found]
                by_check.setdefault(fault.check, {}).setdefault(n, {})[f"{fault.form} ({TITLES[family]})"] = hits
    by_check["all"] = {n: {k: v for each in by_check.values() for k, v in each.get(n, {}).items()} for n in FAULT_RUNS}
    rows = []
    for check, by_size in by_check.items():
        pooled = [rate([hit for hits in by_size.get(n, {}).values() for hit in hits]) for n in FAULT_RUNS]
        form, hits = min(by_size[500].items(), key=lambda entry: np.mean(list(map(bool, entry[1]))))
        hardest = "" if all(hits) else f"{form}: {rate(hits)}"
        rows.append(["All" if check == "all" else f"`{check}`", str(len(by_size[500])), *pooled, hardest])
    headings = ["Check", "Faults", "50 rows, linear", "500 rows", "Hardest at 500 rows"]
    print_table("Planted faults that the named check finds, %", headings, rows)


def trivial_table(simulation):
    rows = []
    for fault in TRIVIAL:
        name = f"{fault.check}: {fault.form}"
        families = [family for family in fault.families if family in simulation.families]
        found = [each for family in families for each in simulation.alarms(name, family, 50_000, TRIVIAL_RUNS)]
        rows.append([f"`{fault.check}`", fault.form, rate(found)])
    print_table("Trivial faults in 50,000 rows", ["Check", "Fault", "Alarms"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of runs")
    parser.add_argument("--only", dest="families", nargs="+", choices=FAMILIES, default=FAMILIES)
    with ProcessPoolExecutor() as pool:
        simulation = Simulation(pool, **vars(parser.parse_args()))
        for table in (sound_table, material_table, trivial_table):
            table(simulation)


if __name__ == "__main__":
    main()
