"""Correctly specified models on varied designs. Any warning on one of them is a false alarm."""

from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd
from scipy import signal, special, stats

import audit

FAMILIES = ("gaussian", "binomial", "poisson", "gamma", "negbin", "tweedie", "grouped", "fraction")
TRIALS = 12


@dataclass(frozen=True)
class Case:
    frame: pd.DataFrame
    specifications: object
    plan: dict = field(default_factory=dict)

    def audit(self, **plan):
        return audit.run(self.frame, self.specifications, **{**self.plan, **plan}).report

    def planned(self, **plan):
        return replace(self, plan={**self.plan, **plan})

    def changed(self, **columns):
        return replace(self, frame=self.frame.assign(**columns))


@dataclass(frozen=True)
class World:
    """Draws columns and responses of one size and family."""

    random: np.random.Generator
    n: int
    family: str = "gaussian"

    def normal(self, *shape):
        return self.random.standard_normal((*shape, self.n))

    def uniform(self, low=0.0, high=1.0):
        return self.random.uniform(low, high, self.n)

    def levels(self, *shares):
        """Each level has its exact share of the rows."""
        return self.random.permutation(np.searchsorted(np.cumsum(shares), (np.arange(self.n) + 0.5) / self.n))

    def groups(self):
        return np.arange(self.n) % int(np.clip(self.n // 10, 12, 500))

    def shared(self, groups, share):
        """Standard normal, with this correlation within groups."""
        return (
            np.sqrt(share) * self.random.normal(size=max(self.n, groups.max() + 1))[groups]
            + np.sqrt(1 - share) * self.normal()
        )

    def persistent(self, correlation):
        """A standard normal AR(1) series."""
        shocks = self.normal()
        shocks[1:] *= np.sqrt(1 - correlation**2)
        return signal.lfilter([1], [1, -correlation], shocks)

    def response(self, index, noise=None, strength=1.0, level=0.0):
        """`strength` is the signal-to-noise ratio of a linear model. Dependent noise leaves the margins right."""
        eta = strength * (index - index.mean()) / (index.std() or 1)
        noise = self.normal() if noise is None else noise
        if self.family == "gaussian":
            return 10 + eta + level + noise
        chance = special.ndtr(noise)
        if self.family == "binomial":
            return (1 - chance < special.expit(1.2 * eta - 0.6 + level)).astype(int)
        if self.family == "grouped":
            return stats.binom.ppf(chance, TRIALS, special.expit(0.6 * eta - 0.6 + level))
        if self.family == "fraction":
            mean = special.expit(0.6 * eta - 0.6 + level)
            return special.betaincinv(3 * mean, 3 * (1 - mean), chance).round(3)
        # On the log scale a long-tailed index would give absurd means, so its reach is limited.
        eta *= min(0.5, 4 / (np.abs(eta).max() or 1))
        if self.family == "poisson":
            return stats.poisson.ppf(chance, np.exp(1 + eta + level))
        if self.family == "negbin":
            return stats.nbinom.ppf(chance, 2, 2 / (2 + np.exp(1 + eta + level)))
        if self.family == "tweedie":  # of power 1.5, so claims are exponential
            root_mean = np.exp((3 + eta + level) / 2)
            return self.random.gamma(stats.poisson.ppf(chance, root_mean / 5), 5 * root_mean)
        return special.gammaincinv(4, chance) * np.exp(3 + eta + level)

    def case(self, terms, y, plan=None, **columns):
        response = f"cbind(y, {TRIALS} - y)" if self.family == "grouped" else "y"
        family = "binomial" if self.family in ("grouped", "fraction") else self.family
        return Case(pd.DataFrame({"y": y, **columns}), f"{response} ~ {terms}", {"family": family, **(plan or {})})


def labelled(codes):
    return np.char.add("g", codes.astype(str))


def numbered(matrix):
    return {f"x{index + 1}": column for index, column in enumerate(matrix)}


def plain(w, **response):
    a, b, c = w.normal(3)
    return w.case("a + b + c", w.response(a + 0.7 * b - 0.5 * c, **response), a=a, b=b, c=c)


def true_score(w):
    """The true mean, made elsewhere, with rating grades and a segment that matters to nothing."""
    x = w.normal()
    means = {"gaussian": 10 + x, "binomial": special.expit(x - 2)}
    mean = means.get(w.family, np.exp(x / 2))
    draws = {
        "gaussian": lambda: mean + w.normal(),
        "binomial": lambda: (w.uniform() < mean).astype(int),
        "poisson": lambda: w.random.poisson(mean),
        "gamma": lambda: w.random.gamma(4, mean / 4),
    }
    columns = {"made": mean, "rating": labelled(np.searchsorted([-1, 0, 1], x)), "group": labelled(w.levels(0.7, 0.3))}
    return w.case("score(made)", draws[w.family](), {"grade": "rating", "segment": "group"}, **columns)


def absorbed_panel(w, rows_each=5):
    """Unbalanced, with a predictor that goes with the effects."""
    unit = w.random.integers(max(w.n // rows_each, 4), size=w.n)
    year = w.random.integers(6, size=w.n)
    effect = w.normal()[unit]
    a, b = w.normal(2) + effect
    y = w.response(a - 0.5 * b + 2 * effect + np.sin(year))
    return w.case("a + b | unit + year", y, {"cluster": "unit"}, a=a, b=b, unit=unit, year=year)


def short_panel(w):
    return absorbed_panel(w, rows_each=2)


def unclustered_panel(w):
    case = absorbed_panel(w, rows_each=10)
    return replace(case, plan={"family": w.family})


def two_way_clusters(w):
    first, second = w.groups(), w.random.integers(25, size=w.n)
    x, noise = ((w.shared(first, 0.4) + w.shared(second, 0.4)) / np.sqrt(2) for _ in range(2))
    return w.case("x", w.response(x, noise), {"cluster": ["first", "second"]}, x=x, first=first, second=second)


def one_predictor(w):
    x = w.uniform(20, 80)
    return w.case("x", w.response(x), x=x)


def uneven_factors(w):
    g, h, x = w.levels(0.5, 0.26, 0.14, 0.06, 0.04), w.levels(0.8, 0.2), w.normal()
    y = w.response(x + np.array([0, 1, -1, 0.5, 0.5])[g] + h)
    return w.case("x + g + h", y, x=x, g=labelled(g), h=labelled(h))


def skewed_predictors(w):
    a, b, c = np.exp(w.normal()), w.random.exponential(size=w.n), w.random.standard_t(4, w.n)
    return w.case("a + b + c", w.response(0.5 * a - b + 0.5 * c), a=a, b=b, c=c)


def correlated_predictors(w):
    x = np.sqrt(0.7) * w.normal() + np.sqrt(0.3) * w.normal(4)
    return w.case(".", w.response(np.array([1, 1, -0.5, 0]) @ x), **numbered(x))


def many_predictors(w):
    x = w.normal(min(w.n // 8, 15))
    return w.case(".", w.response(x[::2].sum(axis=0), strength=1.3), **numbered(x))


def many_small_levels(w):
    x, g = w.normal(), np.arange(w.n) % min(w.n // 8, 60)
    return w.case("x + g", w.response(x + w.normal()[g], strength=1.5), x=x, g=labelled(g))


def heavy_tailed_errors(w):
    a, b, g = w.random.exponential(size=w.n), w.normal(), w.levels(0.6, 0.3, 0.1)
    y = w.response(a + b + g, w.random.standard_t(5, w.n) / 1.3)
    return w.case("a + b + g", y, a=a, b=b, g=labelled(g))


def splines(w):
    a, b = w.uniform(-2, 2), w.normal()
    return w.case("bs(a, df=5) + poly(b, 2)", w.response(a**3 - 2 * a + b + 0.4 * b**2, strength=1.3), a=a, b=b)


def interactions(w):
    a, b, g = 5 + w.normal(), w.normal(), w.levels(0.6, 0.4)
    y = w.response(a + (a - 5) * (0.8 * g + 0.5 * b) + b, strength=1.3)
    return w.case("a * g + a * b", y, a=a, b=b, g=labelled(g))


def discrete_columns(w):
    a, b, g = w.random.integers(1, 8, w.n), w.random.poisson(2, w.n), w.levels(0.5, 0.3, 0.2)
    y = w.response(a - b + g)
    return w.case("a + b + g", y.round(1), a=a, b=b, g=labelled(g))


def weights_or_exposure(w):
    (a, b), size = w.normal(2), w.uniform(0.2, 5)
    if w.family == "gaussian":
        y = w.response(a + b, w.normal() / np.sqrt(size))
        return w.case("a + b", y, {"weights": "size"}, a=a, b=b, size=size)
    if w.family == "fraction":
        return w.case("a + b", w.response(a + b), {"weights": "size"}, a=a, b=b, size=size)
    return w.case("a + b + offset(log(size))", w.response(a + b, level=np.log(size) - 1), a=a, b=b, size=size)


def weak_signal(w):
    return plain(w, strength=0.35)


def strong_signal(w):
    return plain(w, strength=5 if w.family == "gaussian" else 2.2)


def low_level(w):
    """For two-valued responses and counts: few events."""
    return plain(w, level=-1.7)


def rare_counts(w):
    """An event in one row in twenty, with exposure, as in motor insurance."""
    (a, b), exposure = w.normal(2), w.uniform(0.05, 1)
    y = w.response(a + b, strength=2, level=np.log(exposure) - 3.5)
    return w.case("a + b + offset(log(exposure))", y, a=a, b=b, exposure=exposure)


def real_predictors(name, columns, factor=None):
    """Rows of a public data set that statsmodels ships, with a simulated response."""

    def build(w):
        source = _public_data(name)
        # Drawn with replacement, rows would be copies; so a large draw takes each column from its own rows.
        rows = [w.random.choice(len(source), w.n) for _ in range(len(columns) + 1)]
        if w.n <= len(source):
            rows = [w.random.permutation(len(source))[: w.n]] * len(rows)
        x = {column: source[column].to_numpy()[own] for column, own in zip(columns, rows, strict=False)}
        index = sum((values - source[column].mean()) / source[column].std() for column, values in x.items())
        if factor and w.n >= 100:
            x[factor] = labelled(source[factor].to_numpy()[rows[-1]].astype(int))
        return w.case(" + ".join(x), w.response(index, strength=1.5), **x)

    build.__name__ = name
    return build


@cache
def _public_data(name):
    return import_module(f"statsmodels.datasets.{name}").load_pandas().data


def undeclared_id_and_date(w):
    day = np.datetime64("2020-01-01") + np.arange(w.n) * np.timedelta64(1, "h")
    return plain(w).changed(firm_id=w.random.permutation(w.groups()), date=day, other=w.normal())


def sampling_weights(w):
    return plain(w).changed(size=1_750 * np.exp(0.5 * w.normal())).planned(weights="size", se="HC3")


def declared_time(w):
    t, x = np.arange(w.n), w.persistent(0.5)
    wave = np.sin(2 * np.pi * t / 12)
    y = w.response(x + wave + 3 * t / w.n)
    return w.case("x + wave + t", y, {"time": "t"}, x=x, wave=wave, t=t)


def declared_clusters(w):
    firm = w.groups()
    a, b = w.shared(firm, 0.6), w.normal()
    return w.case("a + b", w.response(a + b), {"cluster": "firm"}, a=a, b=b, firm=firm)


def clustered_errors(w):
    firm = w.groups()
    a, b = w.shared(firm, 0.6), w.normal()
    y = w.response(a + b, w.shared(firm, 0.4))
    return w.case("a + b", y, {"cluster": "firm", "se": "cluster"}, a=a, b=b, firm=firm)


def autocorrelated_errors(w):
    a, b = w.persistent(0.6), w.normal()
    y = w.response(a + b, w.persistent(0.6), strength=1.3)
    return w.case("a + b", y, {"time": "t", "se": "HAC"}, a=a, b=b, t=np.arange(w.n))


def panel(w):
    firm = w.groups()
    a, b, year = w.shared(firm, 0.5), w.normal(), np.arange(w.n) // (firm.max() + 1)
    y = w.response(a + b, w.shared(firm, 0.3), strength=1.3)
    return w.case("a + b", y, {"cluster": "firm", "time": "year", "se": "cluster"}, a=a, b=b, firm=firm, year=year)


def changing_spread(w):
    a, b = w.normal(2)
    return w.case("a + b", w.response(a + b, w.normal() * np.exp(0.4 * a)), {"se": "HC3"}, a=a, b=b)


def with_test_file(case, rows):
    """The first rows train, and the rest are the test file."""
    return Case(case.frame[:rows], case.specifications, {**case.plan, "test": case.frame[rows:]})


def same_population_test(w):
    return with_test_file(skewed_predictors(replace(w, n=w.n * 3 // 2)), w.n)


def full_plan(w):
    case = plain(w).planned(purpose="inference", focal=["a"], proposed="full", se="classical", unavailable=[])
    specifications = [{"name": "full", "formula": case.specifications, "expected_signs": {"a": "+"}}]
    specifications.append({"name": "short", "formula": case.specifications.removesuffix(" + c")})
    return replace(case, specifications=specifications)


DESIGNS = {
    "Absorbed effects": absorbed_panel,
    "Absorbed effects, two rows each": short_panel,
    "Absorbed effects, not clustered": unclustered_panel,
    "Two-way clusters": two_way_clusters,
    "A true score, with grades and a segment": true_score,
    "Three normal predictors": plain,
    "One predictor": one_predictor,
    "Factors with uneven levels": uneven_factors,
    "Skewed predictors": skewed_predictors,
    "Correlated predictors": correlated_predictors,
    "Many predictors": many_predictors,
    "Many small levels": many_small_levels,
    "Heavy-tailed errors": heavy_tailed_errors,
    "Splines": splines,
    "Interactions": interactions,
    "Discrete columns": discrete_columns,
    "Weights or exposure": weights_or_exposure,
    "Weak signal": weak_signal,
    "Strong signal": strong_signal,
    "Few events": low_level,
    "Counts with 5% events": rare_counts,
    "Real predictors: elections": real_predictors("anes96", ["age", "income", "popul"], "PID"),
    "Real predictors: health insurance": real_predictors("randhie", ["lncoins", "disea", "lpi"], "hlthg"),
    "Real predictors: school districts": real_predictors("star98", ["LOWINC", "PERASIAN", "PERSPENK"]),
    "Real predictors: travel": real_predictors("modechoice", ["ttme", "invc", "hinc"], "mode"),
    "An id and a date, not declared": undeclared_id_and_date,
    "Sampling weights": sampling_weights,
    "Time and trend, independent errors": declared_time,
    "Clusters, independent errors": declared_clusters,
    "Clustered errors, `se` declared": clustered_errors,
    "Autocorrelated errors, `se` declared": autocorrelated_errors,
    "Panel, `se` declared": panel,
    "Changing spread, `se` declared": changing_spread,
    "Test file from the same population": same_population_test,
    "Focal term, signs, classical `se`": full_plan,
}
# With 8 rows a level, some levels have no events, which rightly warns.
_ONLY = {
    **dict.fromkeys((absorbed_panel, short_panel, unclustered_panel), ("gaussian",)),
    true_score: FAMILIES[:4],
    changing_spread: ("gaussian",),
    heavy_tailed_errors: ("gaussian",),
    rare_counts: ("poisson", "negbin"),
    low_level: ("binomial", "poisson", "negbin", "tweedie", "grouped"),
    many_small_levels: ("gaussian", "gamma"),
}


def designs_for(family):
    return {name: design for name, design in DESIGNS.items() if family in _ONLY.get(design, FAMILIES)}
