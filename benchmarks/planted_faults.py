"""Models with one planted fault: material ones that a check must find, and trivial ones that must raise no alarm."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from benchmarks.faulty_models import (
    autocorrelated,
    broken,
    capped,
    challenged,
    chances,
    clustered,
    confounded,
    copy_under_log,
    counts,
    errors,
    expecting,
    logarithm,
    lost,
    many_levels,
    misshapen,
    moving_average,
    multiplicative,
    negative_binomial,
    noise_columns,
    omitted_factor,
    one_row_overturns,
    overwritten,
    random_walks,
    repeated,
    skewed,
    slopes_by_cluster,
    spread,
    tested,
    unseen_combinations,
    wandering_level,
    with_column,
)
from benchmarks.sound_models import plain

LINEAR, LOGISTIC, COUNTS = ("gaussian",), ("binomial",), ("poisson",)
EVERY = ("gaussian", "binomial", "poisson", "gamma")
NUMERIC = ("gaussian", "poisson", "gamma")


@dataclass(frozen=True)
class Fault:
    check: str
    form: str
    build: Callable
    families: tuple = LINEAR
    largest: int = 50_000  # rows; some faults of a fixed size stop being material


MATERIAL = [
    Fault("rank", "a sum of two columns", with_column(lambda w, f: f.a + 2 * f.b), EVERY),
    Fault("rank", "a constant column", with_column(lambda w, f: 7.0)),
    Fault("separation", "complete", chances(lambda x: x > 0.3), LOGISTIC),
    Fault("separation", "a flag on events only", with_column(lambda w, f: f.y * (w.uniform() < 0.3)), LOGISTIC),
    Fault("events-per-parameter", "rare events", lambda w: plain(w, level=-3.5), LOGISTIC, largest=500),
    Fault("events-per-parameter", "many columns", noise_columns(0.06), LOGISTIC, largest=500),
    Fault("linearity", "a square", misshapen(lambda a, b: a + b + 0.6 * a**2), EVERY),
    Fault("linearity", "a mild square", misshapen(lambda a, b: a + b + 0.3 * a**2)),
    Fault("linearity", "a logarithm", logarithm, NUMERIC),
    Fault("linearity", "an interaction", misshapen(lambda a, b: a + b + a * b), EVERY),
    Fault("linearity", "a wave", misshapen(lambda a, b: 2 * np.sin(2 * a) + b), EVERY),
    Fault("linearity", "a step", misshapen(lambda a, b: 3 * (a > 0) + b, 2)),
    Fault("linearity", "a multiplicative response", multiplicative),
    Fault("structural-break", "a slope grows 2.5 times", broken(slope=1.5, at=0.5)),
    Fault("structural-break", "a slope reverses", broken(slope=-2, at=0.6), EVERY),
    Fault("structural-break", "a late step of 1.5 SD", broken(level=1.5, at=0.75), EVERY),
    Fault("structural-break", "a step of 1 SD", broken(level=1)),
    Fault("influence", "one remote outlier", overwritten(1, a=lambda a: 12, y=lambda y: 0), largest=500),
    Fault("influence", "five that mask each other", overwritten(5, a=lambda a: 6, y=lambda y: 5), largest=500),
    Fault("influence", "a predictor typed 1,000 times too large", overwritten(1, a=lambda a: 1500), NUMERIC),
    Fault("influence", "a predictor typed as 10⁹", overwritten(1, a=lambda a: 1e9)),
    Fault("influence", "a response typed 100 times too large", overwritten(1, y=lambda y: 100 * (y + 1)), largest=500),
    Fault(
        "influence",
        "three remote non-events",
        overwritten(3, a=lambda a: 15, y=lambda y: 0),
        LOGISTIC + COUNTS,
        largest=500,
    ),
    Fault("calibration", "a U-shaped risk", chances(lambda x: special.expit(x**2 + 0.5 * x - 1.5)), LOGISTIC),
    Fault("calibration", "a risk that levels off", chances(lambda x: 0.05 + 0.55 * special.expit(8 * x)), LOGISTIC),
    Fault(
        "calibration",
        "fewer events in the test file",
        tested(lambda w, f: f.assign(y=f.y * w.levels(0.5, 0.5))),
        LOGISTIC,
    ),
    Fault("heteroscedasticity", "SD grows as x³", spread(lambda x: 0.3 * x**3, lambda w: w.uniform(1, 5))),
    Fault("heteroscedasticity", "SD grows as exp(x / 2)", spread(lambda x: np.exp(x / 2))),
    Fault("heteroscedasticity", "SD grows both ways", spread(lambda x: 0.3 + np.abs(x))),
    Fault("heteroscedasticity", "SD grows with a skewed x", spread(lambda x: x, skewed)),
    Fault("heteroscedasticity", "a small, noisy group", spread(lambda x: 1 + 2 * x, lambda w: w.levels(0.85, 0.15))),
    Fault("cluster-dependence", "shared shocks", clustered(0.4), EVERY),
    Fault("cluster-dependence", "slopes vary, with cluster dummies", slopes_by_cluster),
    Fault("cluster-dependence", "five clusters", lambda w: plain(w).changed(g=np.arange(w.n) % 5).planned(cluster="g")),
    Fault("serial-dependence", "AR(1) errors", autocorrelated(0.7), NUMERIC),
    Fault("serial-dependence", "AR(1) errors", autocorrelated(0.9), LOGISTIC),
    Fault("serial-dependence", "moving-average errors", moving_average),
    Fault("unit-root", "two random walks", random_walks(0)),
    Fault("unit-root", "two random walks with drift", random_walks(0.2)),
    Fault("overdispersion", "negative binomial", negative_binomial(2), COUNTS),
    Fault("overdispersion", "extra zeros", counts(lambda w, m: w.random.poisson(m) * w.levels(0.3, 0.7)), COUNTS),
    Fault(
        "interval-coverage",
        "classical, SD grows as x³",
        spread(lambda x: 0.3 * x**3, lambda w: w.uniform(1, 5), se="classical"),
    ),
    Fault("interval-coverage", "classical, SD grows both ways", spread(np.abs, se="classical")),
    Fault("interval-coverage", "classical, SD grows with a skewed x", spread(lambda x: x, skewed, se="classical")),
    Fault("normality", "exponential errors", errors(lambda w: w.random.exponential(size=w.n))),
    Fault("normality", "log-normal errors, to the left", errors(lambda w: -skewed(w) / 2)),
    Fault("collinearity", "a near copy", with_column(lambda w, f: f.a + 0.05 * w.normal()), EVERY),
    Fault("collinearity", "a hidden sum", with_column(lambda w, f: f.a + f.b + f.c + 0.2 * w.normal())),
    Fault("sign-reversal", "a confounder", confounded(-1), EVERY),
    Fault("sign-reversal", "a weak reversal", confounded(-0.5)),
    Fault("expected-signs", "a wrong sign", expecting(a="-"), EVERY),
    Fault("expected-signs", "one wrong of two", expecting(a="+", c="+")),
    Fault("stability", "one row overturns a weak slope", one_row_overturns, largest=500),
    Fault("stability", "one row reverses the slope", overwritten(1, a=lambda a: 40, y=lambda y: -50), largest=500),
    Fault("penalty-sensitivity", "nearly separated", chances(lambda x: special.expit(15 * x)), LOGISTIC, largest=500),
    Fault("penalty-sensitivity", "separated", chances(lambda x: x > 0), LOGISTIC),
    Fault("leakage", "a noisy copy", with_column(lambda w, f: f.y + 0.05 * w.normal()), EVERY),
    Fault("leakage", "a copy, under a log response", copy_under_log),
    Fault("leakage", "an unavailable column", lambda w: plain(w).planned(unavailable=["b"])),
    Fault("overfit", "a noise column for every 3 rows", noise_columns(1 / 3), largest=500),
    Fault("overfit", "a noise column for every 6 rows", noise_columns(1 / 6), LOGISTIC, largest=500),
    Fault("overfit", "a level for every 3 rows", many_levels, largest=500),
    Fault("baseline-skill", "no signal", lambda w: plain(w, strength=0), EVERY),
    Fault("baseline-skill", "the last value does better", wandering_level),
    Fault("holdout-error", "noisier test rows", tested(lambda w, f: f.assign(y=f.y + 1.5 * w.normal()))),
    Fault("holdout-error", "a sign flipped in the test file", tested(lambda w, f: f.assign(a=-f.a)), EVERY),
    Fault("extrapolation", "a predictor shifts by 2 SD", tested(lambda w, f: f.assign(a=f.a + 2)), EVERY),
    Fault("extrapolation", "3% of rows far out", tested(lambda w, f: f.assign(a=f.a + 8 * w.levels(0.97, 0.03)))),
    Fault("extrapolation", "unseen combinations", unseen_combinations),
    Fault("weak-segments", "a level left out", omitted_factor, EVERY),
    Fault("weak-segments", "a corner that differs", misshapen(lambda a, b: a + b + 4 * ((a > 0.5) & (b < -0.5)), 2)),
    Fault("challenger", "an interaction", challenged(lambda a, b: a + 1.5 * a * b)),
    Fault("challenger", "a wave", challenged(lambda a, b: 2 * np.sin(3 * a) + b)),
    Fault("missing-rows", "15% at random", lost(lambda w, f: w.uniform() < 0.15), EVERY),
    Fault("missing-rows", "the top 3% of responses", lost(lambda w, f: f.y > f.y.quantile(0.97))),
    Fault("data-quality", "10% of rows repeated", repeated(0.1), EVERY),
    Fault("data-quality", "the file appended to itself", repeated(1)),
    Fault("data-quality", "-999 in 2% of rows", overwritten(0.02, a=lambda a: -999)),
    Fault("data-quality", "a capped response", capped),
]

TRIVIAL = [
    Fault("linearity", "a slight square", misshapen(lambda a, b: a + b + 0.05 * a**2, 1), EVERY),
    Fault("linearity", "a slight interaction", misshapen(lambda a, b: a + b + 0.1 * a * b, 1), EVERY),
    Fault("structural-break", "a slope grows by 8%", broken(slope=0.08)),
    Fault("influence", "ten responses 8 SD out", overwritten(10, y=lambda y: y + 8)),
    Fault("calibration", "a probit curve", chances(lambda x: special.ndtr(x - 0.5)), LOGISTIC),
    Fault("heteroscedasticity", "SD grows as exp(x / 10)", spread(lambda x: np.exp(x / 10), se="classical")),
    Fault("cluster-dependence", "a correlation of 0.003", clustered(0.003, se="classical")),
    Fault("serial-dependence", "a correlation of 0.05", autocorrelated(0.05, se="classical")),
    Fault("overdispersion", "10% too much variance", negative_binomial(30), COUNTS),
    Fault("normality", "t errors on 8 degrees of freedom", errors(lambda w: w.random.standard_t(8, w.n))),
    Fault("normality", "a skewness of 0.2", errors(lambda w: w.random.gamma(100, 0.1, w.n))),
    Fault("holdout-error", "test rows 5% noisier", tested(lambda w, f: f.assign(y=f.y + 0.3 * w.normal()))),
    Fault("extrapolation", "a predictor shifts by 0.3 SD", tested(lambda w, f: f.assign(a=f.a + 0.3))),
    Fault("missing-rows", "1% at random", lost(lambda w, f: w.uniform() < 0.01)),
    Fault("data-quality", "0.2% of rows repeated", repeated(0.002)),
]
