"""Tail areas, straight from scipy.special: scipy.stats takes longer to import than a small audit to run."""

import math

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Ints


def two_sided(statistic: Floats | float, df: float = math.inf) -> Floats:
    size = -np.abs(statistic)
    return np.asarray(2 * (special.ndtr(size) if math.isinf(df) else special.stdtr(df, size)))


def critical(df: float = math.inf, level: float = 0.95) -> float:
    share = (1 + level) / 2
    return float(special.ndtri(share) if math.isinf(df) else special.stdtrit(df, share))


def chi_square_tail(statistic: float, df: float) -> float:
    return float(special.chdtrc(df, np.maximum(statistic, 0))) if df > 0 else math.nan


def f_tail(statistic: float, df: float, df_error: float) -> float:
    if math.isinf(df_error):
        return chi_square_tail(statistic * df, df)
    return float(special.fdtrc(df, df_error, np.maximum(statistic, 0))) if min(df, df_error) > 0 else math.nan


def binomial_two_sided(hits: int, trials: int, chance: float) -> float:
    at_least = special.bdtrc(hits - 1, trials, chance) if hits else 1.0
    return float(min(1.0, 2 * min(special.bdtr(hits, trials, chance), at_least)))


def anova_p(values: Floats, groups: Ints) -> float:
    """Of the one-way analysis of variance."""
    sizes = np.bincount(groups)
    centred = values - values.mean()
    between = float((np.bincount(groups, centred) ** 2 / np.maximum(sizes, 1)).sum())
    df = int(np.count_nonzero(sizes)) - 1
    within = float(centred @ centred) - between
    df_error = len(values) - df - 1
    return f_tail(between / df / (within / df_error), df, df_error) if min(df, df_error, within) > 0 else 1.0
