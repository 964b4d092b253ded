import math
import shlex
from dataclasses import dataclass, replace

import numpy as np

from audit.checks.framework import narrow_intervals, needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.checks.framework.narrow_intervals import Understatement, judge_understatement, pull_of, understatement
from audit.common import prose
from audit.common.arrays import Floats, Ints, Mask
from audit.diagnostics.undeclared import along_evident_time
from audit.fitting.fit import Fit
from audit.plots.over_time import residuals_over_time
from audit.records.figures import Figure

_ORDER = 4


@dataclass(frozen=True)
class Autocorrelation:
    p_value: float
    correlation: float
    short: Understatement
    figure: Figure
    undeclared: str  # the evident column, where the plan has none


def measure(subject: Fitted) -> Autocorrelation | Skip:
    if subject.plan.time:
        return _autocorrelation(subject, "")
    if (found := along_evident_time(subject.fit)) is None:
        return Skip("No time column was declared or is evident, and file order is not trusted.")
    name, refit = found
    return _autocorrelation(subject.refitted(refit), name)


def _autocorrelation(subject: Fitted, undeclared: str) -> Autocorrelation | Skip:
    fit = subject.fit
    option = undeclared and f"--time {shlex.quote(undeclared)}"
    panel = fit.inference.clusters is not None and fit.inference.periods != fit.n and fit.se_type != "HAC"
    short = understatement(
        subject, "cluster" if panel else "HAC", ("HAC", "cluster") if panel else ("HAC",), undeclared=option
    )
    if short is None:
        return Skip("There are too few periods to tell.", "inconclusive")
    subsample = fit.subsample
    lagged = _lagged_residuals(fit)
    columns = lagged / subsample.working.root_weights
    p_value = 2 * min(subsample.working.add(columns[:1]).classical_p, subsample.working.add(columns).classical_p)
    present = fit.residuals.pearson[subsample.positions]
    correlation = float(present @ lagged[0] / max(np.linalg.norm(present) * np.linalg.norm(lagged[0]), 1e-300))
    if subsample.whole and fit.sample.succession is not None and not undeclared:
        implied = _implied_ratio(pull_of(subject, short.name), *fit.sample.succession, correlation)
        short = replace(short, implied=implied)
    return Autocorrelation(min(p_value, 1.0), correlation, short, residuals_over_time(fit), undeclared)


def _implied_ratio(pull: Floats, order: Ints, linked: Mask, correlation: float) -> float:
    """If the errors are AR(1)."""
    pull = pull[order]
    series = np.append(0, np.cumsum(~linked))
    overlaps = {lag: (pull[lag:] * pull[:-lag]) @ (series[lag:] == series[:-lag]) for lag in range(1, 21)}
    return math.sqrt(max(1 + 2 * sum(correlation**lag * overlap for lag, overlap in overlaps.items()), 0))


def _lagged_residuals(fit: Fit) -> Floats:
    """(order, subsample rows). Where rows share a time, the mean residual of the earlier period stands in."""
    sample = fit.sample
    residuals = fit.residuals.pearson
    sampled = fit.subsample.positions
    assert sample.periods is not None
    if sample.succession is None:
        values = np.bincount(sample.periods, residuals) / np.bincount(sample.periods)
        place = sample.periods[sampled]
        series = np.zeros(len(values))
    else:
        order, linked = sample.succession
        values = residuals[order]
        series = np.append(0, np.cumsum(~linked))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        place = places[sampled]
    earlier = place - np.arange(1, _ORDER + 1)[:, None]
    known = (earlier >= 0) & (series[earlier.clip(0)] == series[place])
    return np.where(known, values[earlier.clip(0)], 0)


def judge(dependence: Autocorrelation, thresholds: Thresholds) -> Judgement:
    numbers = {"lagged_residuals_p": dependence.p_value, "lag_1_correlation": dependence.correlation}
    residuals = "Residuals"
    if dependence.undeclared:
        residuals = f"In the order of {dependence.undeclared}, which the plan does not declare, residuals"
    if dependence.p_value >= thresholds["p"]:
        consequence = f"{residuals} show no clear dependence on earlier ones."
        return Judgement("pass", consequence, value=dependence.short.ratio, numbers=numbers)
    found = (
        f"{residuals} depend on earlier ones (lag-1 correlation {prose.number(dependence.correlation, 2)}, "
        f"adjusted {prose.p_value(dependence.p_value)})."
    )
    short = dependence.short
    judgement = judge_understatement(short, found, thresholds, numbers, [dependence.figure])
    if short.robust == "HAC" and short.implied >= thresholds["hac"] * max(short.ratio, 1):
        judgement = _too_lasting(judgement, short, found)
    return replace(judgement, explains=("cluster-dependence",) if dependence.undeclared else ())


def _too_lasting(judgement: Judgement, short: Understatement, found: str) -> Judgement:
    """HAC errors with the usual number of lags would not be enough."""
    # The AR(1) correlation that gives the implied ratio, and the lags that leave Bartlett's kernel a tenth short.
    correlation = (short.implied**2 - 1) / (short.implied**2 + 1)
    lags = math.ceil(10 * correlation / (1 - correlation**2))
    action = f"Model the dependence with lag(), or use HAC standard errors with --hac-lags {lags}."
    if short.reported != "HAC" or judgement.status != "info":
        return replace(judgement, action=action)
    consequence = (
        f"{found} It lasts too long for the reported HAC errors: the interval on {short.name} should be about "
        f"{prose.number(short.implied / short.ratio, 2)} times as wide."
    )
    return replace(judgement, status="warn", consequence=consequence, action=action, value=short.implied)


CHECK: Check[Fitted, Autocorrelation] = Check(
    name="serial-dependence",
    question="Does dependence over time make classical intervals too narrow?",
    fault="the errors are not independent over time",
    rule=f"Regresses the residuals on the design and on 1, then {_ORDER}, of their own lags, in the declared time "
    "order and within clusters. The smaller F-test p-value, doubled, must be under {p:g}. "
    + narrow_intervals.RULE.format(robust="HAC")
    + narrow_intervals.IMPLIED
    + " It also warns when that estimate is {hac:g} times the reported HAC errors. Without `time`, an evident date "
    "column is tried "
    "against the reported errors.",
    remedy="Use HAC standard errors, or model the dependence with lag().",
    value="the largest ratio of HAC to classical standard error",
    needs=(needs.inference,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, **narrow_intervals.THRESHOLDS, "hac": 1.3},
    may_follow=("structural-break", "linearity"),
    powered_from=100,
)
