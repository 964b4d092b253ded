import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.arrays import Floats
from audit.checks.heteroscedasticity import spread_p_values
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds, table
from audit.checks.subject import Subject
from audit.fitting.distributions import critical
from audit.fitting.fit import Fit
from audit.fitting.scan import whiten
from audit.plots.marks import equal_bins, extremes
from audit.records.base import SeType

RUNS = 1_000
_DRAWN_ROWS = 300
_COEFFICIENTS = 30
# The power of 1 - leverage that divides each squared residual.
_POWERS: dict[SeType, int] = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}


@dataclass(frozen=True)
class Coverage:
    names: list[str]
    shares: dict[SeType, Floats]
    reported: SeType
    changing: bool  # the simulated spread is not constant
    chosen: bool  # the spread changes, or the plan names the type or the coefficients


def measure(subject: Subject) -> Coverage | Skip:
    fit = subject.fit
    if not fit.family.least_squares:
        return Skip("It applies to least squares.")
    if skip := subject.lacks_inference():
        return skip
    ratios = np.where(subject.focal, fit.inference.se["HC3"] / fit.inference.se["classical"], np.nan)
    columns = np.sort(extremes(np.abs(np.log(ratios)), _COEFFICIENTS))
    if not len(columns) or fit.solution.df_resid < 3:
        return Skip("No focal coefficient has a robust standard error.")
    changing = min(spread_p_values(subject).values()) < 0.005
    shares = _simulate(fit, fit.solution.whitener[columns], changing)
    chosen = changing or subject.plan.se is not None or bool(subject.declared_focal.any())
    return Coverage([fit.design.names[column] for column in columns], shares, fit.se_type, changing, chosen)


def _spread_model(fit: Fit, sampled: Floats, contrasts: Floats) -> Callable[[Floats], Floats]:
    """The error variance of whitened rows, smoothed along the direction in which the residuals' size changes most."""
    sizes = np.abs(np.nan_to_num(fit.standardised_residuals[fit.probe.positions], nan=1.0))
    centred, count = sizes - sizes.mean(), int(np.clip(len(sizes) // 15, 2, 20))

    def explained(direction: Floats) -> float:
        bins = equal_bins(direction @ sampled[:, :5_000], count)
        return float((np.bincount(bins, centred[:5_000]) ** 2 / np.bincount(bins)).sum())

    # A spread that grows both ways has no linear trend, so each coefficient's own direction is tried too.
    direction = max([sampled @ centred, *contrasts], key=explained)
    index = direction @ sampled
    bins = equal_bins(index, count)
    centres, means = (np.bincount(bins, values) / np.bincount(bins) for values in (index, sizes**2))
    return lambda rows: np.interp(direction @ rows, centres, means)


def _simulate(fit: Fit, contrasts: Floats, changing: bool) -> dict[SeType, Floats]:
    """Errors are drawn for the rows of highest leverage. The many others act through their sums, which are normal."""
    random, n, df = fit.sample.random("coverage"), fit.n, fit.solution.df_resid
    top = extremes(fit.rows.leverage[fit.sample.shuffled[:200_000]], _DRAWN_ROWS)
    drawn = fit.sample.shuffled[np.sort(top)]
    q, sampled = whiten(fit.solution, drawn)[0], whiten(fit.solution, fit.probe.positions)[0]
    contrasts = contrasts / np.linalg.norm(contrasts, axis=1, keepdims=True)
    variance = _spread_model(fit, sampled, contrasts) if changing else lambda rows: np.ones(rows.shape[1])
    rest = sampled[:, ~np.isin(fit.probe.positions, drawn)]
    rest_variance = variance(rest) * (n - len(drawn)) / max(rest.shape[1], 1)

    scales, axes = np.linalg.eigh((rest * rest_variance) @ rest.T)
    errors = np.sqrt(variance(q))[:, None] * random.standard_normal((len(drawn), RUNS))
    fitted = q @ errors + axes * np.sqrt(scales.clip(0)) @ random.standard_normal((len(q), RUNS))
    squares, misses = np.square(errors - q.T @ fitted), np.square(contrasts @ fitted)

    room, rest_room = (np.maximum(1 - np.einsum("ij,ij->j", z, z), 1e-10) for z in (q, rest))
    weights, rest_weights = np.square(contrasts @ q), np.square(contrasts @ rest) * (rest_variance * rest_room)
    estimates: dict[SeType, Floats] = {"classical": (squares.sum(axis=0) + rest_variance @ rest_room)[None] / df}
    for se_type, power in _POWERS.items():
        total = weights / room**power @ squares + (rest_weights @ rest_room**-power)[:, None]
        estimates[se_type] = total * (n / df if se_type == "HC1" else 1)
    return {se_type: (misses <= critical(df) ** 2 * v).mean(axis=1) for se_type, v in estimates.items()}


def judge(coverage: Coverage, thresholds: Thresholds) -> Judgement:
    simulated = coverage.reported in coverage.shares
    judged = coverage.reported if simulated else "HC3"
    low = coverage.shares[judged].min() < thresholds["coverage"]
    worst = int(coverage.shares[judged if low else "classical"].argmin())
    shown: list[SeType] = list(dict.fromkeys(("classical", "HC0", "HC3", judged)))
    shares = {se_type: float(coverage.shares[se_type][worst]) for se_type in shown}
    error = math.sqrt(shares[judged] * (1 - shares[judged]) / RUNS)
    consequence = (
        f"In {RUNS:,} simulations on this design, 95% intervals for {coverage.names[worst]} cover "
        f"{prose.listing(f'{share:.1%} ({se_type})' for se_type, share in shares.items())}, give or take {error:.1%}."
    )
    if not simulated:
        consequence += f" The simulated errors are independent, so {coverage.reported} intervals are not judged."
    evidence = table(
        "Coverage of 95% intervals",
        {"Coefficient": "text", **{se_type.replace("cl", "Cl"): "percent" for se_type in shown}},
        [
            (coverage.names[j], *(coverage.shares[se_type][j] for se_type in shown))
            for j in np.argsort(coverage.shares[judged if low else "classical"])[:5]
        ],
    )
    numbers = {str(se_type): share for se_type, share in shares.items()} | {"monte_carlo_se": error}
    value = 1 - float(coverage.shares[judged].min())
    if simulated and coverage.chosen and shares[judged] + 2 * error < thresholds["coverage"]:
        action = "Use HC3 standard errors." if shares["HC3"] > shares[judged] + 2 * error else CHECK.remedy
        cured = {"heteroscedasticity": coverage.changing and shares["HC3"] >= thresholds["coverage"]}
        return Judgement("warn", consequence, action, value, numbers, evidence, cured_by=cured)
    short = min(shares.values()) + 2 * error < thresholds["coverage"]
    return Judgement("info" if short else "pass", consequence, "", value, numbers, evidence if short else None)


CHECK: Check[Subject, Coverage] = Check(
    name="interval-coverage",
    question="Do 95% intervals cover 95% of the time on this design?",
    rule=f"Simulates {RUNS:,} samples of normal errors with the residuals' own pattern of spread, for up to "
    f"{_COEFFICIENTS} focal coefficients; large files are represented by a seeded sample. Warns when the "
    "reported type covers less than {coverage:.0%} by two Monte Carlo errors, if the spread changes or the plan "
    "declares that type or a focal term; otherwise it informs.",
    remedy="Read that interval as too narrow: few rows carry it. Merge rare levels, or transform a long-tailed column.",
    value="the share of the reported intervals that miss",
    measure=measure,
    judge=judge,
    thresholds={"coverage": 0.90},
    may_follow=("influence", "heteroscedasticity"),
)
