"""How far coefficients move when some rows are deleted."""

import math
from dataclasses import dataclass

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats, Mask
from audit.diagnostics.contrasts import contrasts
from audit.fitting.fit import Fit
from audit.numerics.distributions import two_sided


@dataclass(frozen=True)
class Move:
    name: str
    column: int
    before: float
    after: float
    in_errors: float  # robust standard errors of the fit without the rows
    standardised: float
    flips: bool
    significant: bool  # with the rows, or without them

    @property
    def relative(self) -> float:
        return abs(self.after - self.before) / max(abs(self.before), 1e-300)

    def __str__(self) -> str:
        errors = prose.number(self.in_errors, 2) if self.in_errors < 1_000 else "over 1,000"
        return (
            f"the coefficient of {self.name} moves from {prose.number(self.before)} to {prose.number(self.after)}, a "
            f"shift of {errors} standard errors{', and its significance changes' if self.flips else ''}"
        )


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # the larger of the reported and the classical one
    p_value: float
    least_p: float  # or the classical one if smaller, where rows are independent


def _estimate(fit: Fit, combination: Floats) -> Estimate:
    inference = fit.inference
    value = float(combination @ fit.beta)
    reported = inference.se_of(combination)
    classical = inference.classical_se_of(combination)
    if not fit.regular:  # the other rows fit exactly: any move is beyond their noise
        reported = classical = 1e-9 * abs(value)
    p_value, classical_p = (
        float(two_sided(value / error, inference.df(se_type))) if error > 0 else math.nan
        for error, se_type in ((reported, fit.se_type), (classical, "classical"))
    )
    least_p = (
        float(np.fmin(p_value, classical_p)) if fit.sample.dependence_groups is None or math.isnan(p_value) else p_value
    )
    return Estimate(value, float(np.fmax(reported, classical)), p_value, least_p)


def moves_without(fit: Fit, without: Fit, columns: Mask) -> list[Move]:
    """The largest first, in the standard errors of the fit without the rows, which they cannot inflate."""
    every = contrasts(without)
    # A wild value inflates its column's spread, or the response's, so the larger of the two views counts.
    per_unit = np.maximum(*(each.span.sds / (each.span.response_sd or math.inf) for each in (fit, without)))
    # A coefficient in a dependency that the deletion creates means something else.
    same_meaning = ~without.span.dependencies[:, ~fit.aliased[without.aliased]].any(axis=1)
    moves = []
    for column in np.flatnonzero(columns & without.estimated & same_meaning):
        contrast = every[column]
        before = _estimate(fit, contrast.combination)
        after = _estimate(without, contrast.combination)
        change = abs(after.value - before.value)
        flips = (before.least_p < 0.05 and after.p_value > 0.10) or (after.p_value < 0.05 and before.least_p > 0.10)
        significant = before.least_p < 0.05 or after.least_p < 0.05
        if after.error > 0:
            sizes = change / after.error, change * per_unit[column]
            moves.append(Move(contrast.name, int(column), before.value, after.value, *sizes, flips, significant))
    return sorted(moves, key=lambda move: -move.in_errors)
