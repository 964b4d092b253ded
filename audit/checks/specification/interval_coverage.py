import math
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats
from audit.diagnostics.coverage import simulate_coverage
from audit.diagnostics.unequal_spread import spread_p_values
from audit.numerics.order_statistics import extremes
from audit.records.base import SeType
from audit.records.findings import Evidence

_COEFFICIENTS = 30
_RUNS = {False: 1_000, True: 4_000}  # by whether the spread changes


@dataclass(frozen=True)
class Coverage:
    names: list[str]
    shares: dict[SeType, Floats]
    reported: SeType
    changing: bool  # the simulated spread is not constant
    chosen: bool  # the spread changes, or the plan names the type or the coefficients


def measure(subject: Fitted) -> Coverage | Skip:
    fit = subject.fit
    ratios = np.where(subject.focal, fit.inference.se["HC3"] / fit.inference.se["classical"], np.nan)
    columns = np.sort(extremes(np.abs(np.log(ratios)), _COEFFICIENTS))
    if not len(columns) or fit.df_resid < 3:
        return Skip("No focal coefficient has a robust standard error.")
    changing = min(spread_p_values(fit, subject.focal).values()) < 0.005
    shares = simulate_coverage(fit, columns, _RUNS[changing], changing=changing)
    chosen = changing or subject.plan.se is not None or bool(subject.declared_focal.any())
    return Coverage([fit.design.names[column] for column in columns], shares, fit.se_type, changing, chosen)


def _evidence(coverage: Coverage, shown: list[SeType], ranked_by: SeType) -> Evidence:
    headings = {"Classical" if se_type == "classical" else se_type: "percent" for se_type in shown}
    lowest = np.argsort(coverage.shares[ranked_by])[:5]
    rows = [(coverage.names[j], *(coverage.shares[se_type][j] for se_type in shown)) for j in lowest]
    return evidence_table("Coverage of 95% intervals", {"Coefficient": "text", **headings}, rows)


def judge(coverage: Coverage, thresholds: Thresholds) -> Judgement:
    simulated = coverage.reported in coverage.shares
    judged = coverage.reported if simulated else "HC3"
    low = coverage.shares[judged].min() < thresholds["coverage"]
    worst = int(coverage.shares[judged if low else "classical"].argmin())
    shown: list[SeType] = list(dict.fromkeys(("classical", "HC0", "HC3", judged)))
    shares = {se_type: float(coverage.shares[se_type][worst]) for se_type in shown}
    setting = "this design and its changing spread" if coverage.changing else "this design"
    runs = _RUNS[coverage.changing]
    error = math.sqrt(shares[judged] * (1 - shares[judged]) / runs)
    consequence = (
        f"In {runs:,} simulations on {setting}, 95% intervals for {coverage.names[worst]} cover "
        f"{prose.listing(f'{share:.1%} ({se_type})' for se_type, share in shares.items())}, give or take {error:.1%}."
    )
    if not simulated:
        consequence += f" The simulated errors are independent, so {coverage.reported} intervals are not judged."
    evidence = _evidence(coverage, shown, judged if low else "classical")
    numbers = {str(se_type): share for se_type, share in shares.items()} | {"monte_carlo_se": error}
    value = 1 - float(coverage.shares[judged].min())
    floor = thresholds["coverage"] - (0 if coverage.changing else 2 * error)
    if simulated and coverage.chosen and shares[judged] < floor:
        action = "Use HC3 standard errors." if shares["HC3"] > shares[judged] + 2 * error else CHECK.remedy
        return Judgement("warn", consequence, action, value, numbers, evidence)
    short = min(shares.values()) < floor
    return Judgement("info" if short else "pass", consequence, "", value, numbers, evidence if short else None)


CHECK: Check[Fitted, Coverage] = Check(
    name="interval-coverage",
    question="Do 95% intervals cover 95% of the time on this design?",
    fault="some confidence intervals are too narrow",
    rule="Simulates new responses on your own predictors, and counts how often the 95% interval holds the true"
    f" value. It takes up to {_COEFFICIENTS} focal coefficients, and a sample of a large file. With "
    f"constant spread it makes {_RUNS[False]:,} simulations. If the spread changes, it makes "
    f"{_RUNS[True]:,} with that pattern. Warns when the reported intervals cover less than {{coverage:.0%}}."
    " With constant spread the gap must exceed two simulation errors, and it is only info unless the plan"
    " sets `se` or `focal`.",
    remedy="Read that interval as too narrow: few rows carry it. Merge rare levels, or transform a long-tailed column.",
    value="the share of the reported intervals that miss",
    needs=(
        needs.least_squares,
        needs.inference,
    ),
    measure=measure,
    judge=judge,
    thresholds={"coverage": 0.90},
    may_follow=("influence", "linearity"),
)
