"""How often monitoring alarms on clean nights, and whether it catches each planted break on its first night.

    python benchmarks/nights.py [--baselines 20] [--nights 15] [--only plain small]

Each baseline is audited and signed on simulated rows, and every night draws fresh ones. Prints Markdown tables.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

import audit

FAMILIES = {"linear": "gaussian", "logistic": "binomial", "poisson": "poisson", "gamma": "gamma"}
REGIONS = np.array(["East", "North", "South", "West"])


@dataclass(frozen=True)
class World:
    rows: int = 3000
    night_rows: int = 3000
    noise_columns: int = 0
    rare_levels: int = 0
    clusters: int = 0
    days: int = 0
    heavy_tails: bool = False
    options: dict = field(default_factory=dict)

    def draw(self, random, family, night=0, slope=1.0):
        n = self.night_rows if night else self.rows
        group, columns = np.arange(n), {}
        if self.clusters:
            group = columns["firm"] = random.integers(self.clusters, size=n)
        if self.days:
            # The audit sees every day; each night sees the next week.
            group = random.integers(7 if night else self.days, size=n)
            first = self.days + 7 * (night - 1) if night else 0
            columns["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(first + group, unit="D")

        def shared():
            return random.normal(size=group.max() + 1)[group]

        area = np.exp(4.5 + 0.3 * random.normal(size=n))
        rate = 0.8 * shared() + 0.6 * random.normal(size=n)
        region = random.choice(4, size=n, p=[0.4, 0.3, 0.2, 0.1])
        columns |= {"area": area, "rate": rate, "age": random.integers(20, 70, n), "region": REGIONS[region]}
        signal = slope * 0.03 * (area - 94) + 0.5 * rate + 0.01 * (columns["age"] - 45) + 0.3 * region
        columns |= {f"x{j}": random.normal(size=n) for j in range(self.noise_columns)}
        if self.rare_levels:
            shares = 1 / np.arange(1, self.rare_levels + 1) ** 1.5
            columns["branch"] = np.char.add(
                "b", random.choice(self.rare_levels, n, p=shares / shares.sum()).astype(str)
            )
        if self.clusters or self.days:
            signal += 0.5 * shared()
        if family == "logistic":
            y = random.random(n) < 1 / (1 + np.exp(1.5 - signal))
        elif family == "poisson":
            y = random.poisson(np.exp(np.clip(signal / 3, -3, 3)))
        elif family == "gamma":
            y = random.gamma(2, np.exp(np.clip(signal / 3, -3, 3)))
        else:
            y = signal + (random.standard_t(3, n) if self.heavy_tails else random.normal(size=n))
        return pd.DataFrame(columns | {"y": y.astype(float)})

    def sign(self, random, family, path):
        """A baseline from the first sample whose audit does not fail."""
        terms = ["area", "rate", "age", "region", *(f"x{j}" for j in range(self.noise_columns))]
        formula = "y ~ " + " + ".join(terms + ["branch"] * bool(self.rare_levels))
        expected = {"row-count": {"expected": self.night_rows}}
        for _ in range(20):
            result = audit.run(
                self.draw(random, family), formula, family=FAMILIES[family], thresholds=expected, **self.options
            )
            if result.verdict != "fail":
                return audit.sign(result, by="Model risk", out=path)
        raise SystemExit(f"No audit passes: {result.report.reason}")


WORLDS = {
    "plain": World(),
    "small": World(rows=200, night_rows=200),
    "small nights": World(night_rows=40),
    "heavy tails": World(rows=500, night_rows=500, heavy_tails=True),
    "many columns": World(rows=2000, night_rows=2000, noise_columns=40),
    "rare levels": World(rows=1500, night_rows=1500, rare_levels=60),
    "30 clusters": World(clusters=30, options={"cluster": "firm"}),
    "daily shocks": World(days=200, night_rows=500, options={"time": "day"}),
}


def in_some(random, rows, share):
    return random.permutation(len(rows)) < round(share * len(rows))


# For each break: the check that must fail, and how it spoils a night's rows.
BREAKS = {
    "A change of units": ("input-drift", lambda rows, _: rows.assign(area=rows.area * 0.0929)),
    "A new level in 8% of rows": (
        "new-levels",
        lambda rows, random: rows.assign(region=rows.region.mask(in_some(random, rows, 0.08), "Overseas")),
    ),
    "A third of a column blank": (
        "missingness",
        lambda rows, random: rows.assign(rate=rows.rate.mask(in_some(random, rows, 1 / 3))),
    ),
    "Half the rows gone": ("row-count", lambda rows, _: rows.iloc[::2]),
    "A coefficient doubled": ("coefficient-drift", lambda rows, _: rows),
    "A column missing": ("schema", lambda rows, _: rows.drop(columns="age")),
}


def broken_night(world, random, family, name):
    rows = world.draw(random, family, night=1, slope=2.0 if name == "A coefficient doubled" else 1.0)
    return BREAKS[name][1](rows, random)


def simulate(world, family, baselines, nights, seed=0):
    """The clean nights that alarm, by their checks, and how often each break fails its check."""
    random, alarms, caught = np.random.default_rng(seed), Counter(), Counter()
    for _ in range(baselines):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "baseline.json")
            world.sign(random, family, path)
            for night in range(1, nights + 1):
                result = audit.monitor(world.draw(random, family, night), path, record=False)
                if result.verdict != "pass":
                    alarms[" + ".join(f.check for f in result.findings if f.status in ("warn", "fail", "error"))] += 1
            for name, (check, _) in BREAKS.items():
                result = audit.monitor(broken_night(world, random, family, name), path, record=False)
                caught[name] += any(f.check == check and f.status == "fail" for f in result.findings)
    return alarms, caught


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--baselines", type=int, default=20)
    parser.add_argument("--nights", type=int, default=15, help="clean nights for each baseline")
    parser.add_argument("--only", nargs="+", choices=WORLDS, default=list(WORLDS))
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print(f"Alarms in {given.baselines * given.nights} clean nights; breaks that fail, of {given.baselines}.\n")
    print("| Rows | Model | Clean alarms |", " | ".join(BREAKS), "|\n" + "|---" * (len(BREAKS) + 3) + "|")
    for name in given.only:
        for family in FAMILIES:
            alarms, caught = simulate(WORLDS[name], family, given.baselines, given.nights, given.seed)
            causes = f" ({', '.join(f'{count} {checks}' for checks, count in alarms.items())})" if alarms else ""
            cells = [name, family, f"{alarms.total()}{causes}", *(str(caught[each]) for each in BREAKS)]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
