import math
from dataclasses import dataclass, replace

import numpy as np

from audit import prose
from audit.arrays import Floats, Ints, Mask
from audit.checks import standard_errors
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.standard_errors import Understatement, judge_understatement, pull_of, understatement
from audit.checks.subject import Subject
from audit.fitting.fit import Fit
from audit.plots import marks
from audit.records.figures import Figure, Panel

_ORDER = 4


@dataclass(frozen=True)
class Dependence:
    p_value: float
    correlation: float
    short: Understatement
    figure: Figure


def measure(subject: Subject) -> Dependence | Skip:
    fit = subject.fit
    if fit.sample.periods is None:
        return Skip("No time column was declared, and file order is not trusted.")
    if skip := subject.lacks_inference():
        return skip
    panel = fit.inference.clusters is not None and fit.inference.periods != fit.n and fit.se_type != "HAC"
    short = understatement(subject, "cluster" if panel else "HAC", ("HAC", "cluster") if panel else ("HAC",))
    if short is None:
        return Skip("There are too few periods to tell.", "inconclusive")
    probe, lagged = fit.probe, _lagged_residuals(fit)
    columns = lagged / probe.working.root_weights
    p_value = 2 * min(probe.working.add(columns[:1]).classical_p, probe.working.add(columns).classical_p)
    present = fit.rows.residuals[probe.positions]
    correlation = float(present @ lagged[0] / max(np.linalg.norm(present) * np.linalg.norm(lagged[0]), 1e-300))
    if probe.whole and fit.sample.succession is not None:
        implied = _implied_ratio(pull_of(subject, short.name), *fit.sample.succession, correlation)
        short = replace(short, implied=implied)
    return Dependence(min(p_value, 1.0), correlation, short, residuals_over_time(fit))


def _implied_ratio(pull: Floats, order: Ints, linked: Mask, correlation: float) -> float:
    """If the errors are AR(1)."""
    pull, series = pull[order], np.append(0, np.cumsum(~linked))
    overlaps = {lag: (pull[lag:] * pull[:-lag]) @ (series[lag:] == series[:-lag]) for lag in range(1, 21)}
    return math.sqrt(max(1 + 2 * sum(correlation**lag * overlap for lag, overlap in overlaps.items()), 0))


def _lagged_residuals(fit: Fit) -> Floats:
    """(order, probe rows). Where rows share a time, the mean residual of the earlier period stands in."""
    sample, residuals, sampled = fit.sample, fit.rows.residuals, fit.probe.positions
    assert sample.periods is not None
    if sample.succession is None:
        values = np.bincount(sample.periods, residuals) / np.bincount(sample.periods)
        place, series = sample.periods[sampled], np.zeros(len(values))
    else:
        order, linked = sample.succession
        values, series, places = residuals[order], np.append(0, np.cumsum(~linked)), np.empty_like(order)
        places[order] = np.arange(len(order))
        place = places[sampled]
    earlier = place - np.arange(1, _ORDER + 1)[:, None]
    known = (earlier >= 0) & (series[earlier.clip(0)] == series[place])
    return np.where(known, values[earlier.clip(0)], 0)


def residuals_over_time(fit: Fit, mark: float | None = None) -> Figure:
    time = fit.sample.frame.time
    assert time is not None
    when, scores = fit.sample.take(time.values)[fit.probe.positions], fit.normal_scores(fit.probe.positions)
    layers = [*marks.smoothed_cloud(when, scores), marks.level(), *([] if mark is None else [marks.upright(mark)])]
    drift = np.abs(marks.smooth(when, scores)[1]).max(initial=0)
    return Figure(
        name="residuals-over-time",
        title="Residuals over time",
        look_for="Independent residuals show no runs, waves or steps.",
        shows=f"The smoother strays up to {drift:.2f} SD from zero.",
        panels=[Panel(x_label="Time", y_label="Residual", x_scale="date" if time.is_date else "linear", layers=layers)],
    )


def judge(dependence: Dependence, thresholds: Thresholds) -> Judgement:
    numbers = {"breusch_godfrey_p": dependence.p_value, "lag_1_correlation": dependence.correlation}
    if dependence.p_value >= thresholds["p"]:
        consequence = "Residuals show no clear dependence on earlier ones."
        return Judgement("pass", consequence, value=dependence.short.ratio, numbers=numbers)
    found = (
        f"Residuals depend on earlier ones (lag-1 correlation {prose.number(dependence.correlation, 2)}, "
        f"{prose.p_value(dependence.p_value)})."
    )
    return judge_understatement(dependence.short, found, thresholds, numbers, [dependence.figure])


CHECK = Check(
    name="serial-dependence",
    question="Does dependence over time make classical intervals too narrow?",
    rule=f"The gate is the Breusch-Godfrey test at orders 1 and {_ORDER}, in the declared time order and within "
    "clusters, at p < {p:g}. " + standard_errors.RULE.format(robust="HAC") + standard_errors.IMPLIED,
    remedy="Use HAC standard errors, or model the dependence with lag().",
    value="the largest ratio of HAC to classical standard error",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, **standard_errors.THRESHOLDS},
    may_follow=("unit-root", "structural-break"),
    powered_from=100,
)
