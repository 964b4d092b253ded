import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats
from audit.diagnostics.changes import written
from audit.diagnostics.residual_tests import residual_tests
from audit.diagnostics.stationarity import MOST_COINTEGRATED, cointegration_p, unit_root_p
from audit.diagnostics.undeclared import along_evident_time
from audit.fitting.fit import Fit
from audit.numerics.algebra import basis_of
from audit.numerics.distributions import f_tail
from audit.plots.over_time import residuals_over_time
from audit.records.figures import Figure

_LATEST_PERIODS = 20_000
_SHORT_SERIES = 100
_PREDICTORS = 12
_PERSISTENT_DURBIN_WATSON = 1.0
# Below this p-value a series is not examined further, whatever the plan's threshold.
_STATIONARY = 0.001


@dataclass(frozen=True)
class Persistence:
    periods: int
    response_p: float
    predictor_p: dict[str, float]
    cointegration_p: float = 0.0
    differences_p: float = math.nan
    durbin_watson: float = 2.0
    figure: Figure | None = None
    undeclared: str = ""  # the evident time column, where the plan has none


def measure(subject: Fitted) -> Persistence | Skip:
    if subject.plan.time:
        return _persistence(subject.fit)
    if (evident := along_evident_time(subject.fit)) is None:
        return Skip("No time column was declared or is evident, and file order is not trusted.")
    name, refit = evident
    if _durbin_watson(refit) > _PERSISTENT_DURBIN_WATSON:
        return Skip(f"No time column was declared, and along {name} the residuals do not wander.")
    found = _persistence(refit)
    return found if isinstance(found, Skip) else replace(found, undeclared=name)


def _durbin_watson(fit: Fit) -> float:
    return residual_tests(fit).durbin_watson.statistic or 2.0


def _persistence(fit: Fit) -> Persistence | Skip:
    periods = fit.sample.periods
    assert periods is not None
    if periods.max() + 1 < fit.n:
        return Skip("It applies to one series, with one row per period.")
    if fit.n < 20:
        return Skip("The series is too short to tell.", "inconclusive")
    order = np.argsort(periods)[-_LATEST_PERIODS:]
    y = (fit.y if fit.offset is None else fit.y - fit.offset)[order]
    x = fit.block(order)
    response_p = unit_root_p(y)
    numeric = (
        [term for term in fit.design.terms if term.kind != "factor"][:_PREDICTORS] if response_p > _STATIONARY else []
    )
    predictor_p = {term.name: unit_root_p(x[term.columns[0]]) for term in numeric}
    persistent = [term for term in numeric if predictor_p[term.name] > _STATIONARY]
    if not persistent:
        return Persistence(len(y), response_p, predictor_p)

    wandering = [int(term.columns[0]) for term in persistent]
    together = cointegration_p(*_net_of_the_others(y, x, fit.beta, wandering[:MOST_COINTEGRATED]))
    differences_p = _p_in_differences(y, x, [int(column) for term in persistent for column in term.columns])
    return Persistence(
        len(y), response_p, predictor_p, together, differences_p, _durbin_watson(fit), residuals_over_time(fit)
    )


def _net_of_the_others(y: Floats, x: Floats, beta: Floats, tested: list[int]) -> tuple[Floats, Floats]:
    """The test takes only wandering predictors, so what the other terms explain, such as seasons, is taken out."""
    return y - np.delete(beta, tested) @ np.delete(x, tested, axis=0), x[tested]


def _p_in_differences(y: Floats, x: Floats, tested: list[int]) -> float:
    design = np.vstack([np.ones(len(y) - 1), np.diff(x)]).T
    target = np.diff(y)
    full = basis_of(design)
    rest = basis_of(np.delete(design, np.add(tested, 1), axis=1))
    unexplained, without = (float(np.square(basis.leftover(target)).sum()) for basis in (full, rest))
    df = full.rank - rest.rank
    df_error = len(target) - full.rank
    if min(df, df_error, unexplained) <= 0:
        return math.nan
    return f_tail((without - unexplained) / df / (unexplained / df_error), df, df_error)


def _may_be_sound(found: Persistence, persistent: list[str]) -> bool:
    """Nearly cointegrated, by test or by the residuals; or nearly stationary, and associated in differences."""
    if found.durbin_watson > _PERSISTENT_DURBIN_WATSON:
        return True
    wandering_p = min(found.response_p, max(found.predictor_p[name] for name in persistent))
    return found.cointegration_p <= 0.05 or (wandering_p <= 0.10 and found.differences_p <= 0.05)


def judge(found: Persistence, thresholds: Thresholds) -> Judgement:
    persistent = [name for name, p_value in found.predictor_p.items() if p_value > thresholds["p"]]
    numbers = {"response_p": found.response_p, "cointegration_p": found.cointegration_p}
    if found.response_p <= thresholds["p"] or not persistent:
        consequence = "The response and the predictors do not both wander like random walks."
        return Judgement("pass", consequence, value=0, numbers=numbers)
    both = f"The response and {prose.listing(persistent)} wander over time"
    if found.undeclared:
        both = f"Along {found.undeclared}, which the plan does not declare, the{both.removeprefix('The')}"
    if found.cointegration_p <= thresholds["cointegration"]:
        consequence = f"{both}, but the residuals do not ({prose.p_value(found.cointegration_p)}): they move together."
        return Judgement("info", consequence, "", found.cointegration_p, numbers)
    if found.periods < _SHORT_SERIES and _may_be_sound(found, persistent):
        consequence = f"{both}, and the series is too short to tell whether the fit is sound."
        return Judgement("inconclusive", consequence, "", found.cointegration_p, numbers)
    doubt = "on so short a series a spurious fit cannot be ruled out"
    if found.periods >= _SHORT_SERIES:
        doubt = "R² and p-values may be spurious"
    consequence = f"{both} and are not shown to be cointegrated ({prose.p_value(found.cointegration_p)}), so {doubt}."
    vanishes = found.differences_p > 0.05
    if vanishes:
        consequence += f" In differences the association vanishes ({prose.p_value(found.differences_p)})."
    return Judgement(
        "fail" if vanishes and not found.undeclared else "warn",
        consequence,
        f"Declare it with --time {shlex.quote(found.undeclared)}." if found.undeclared else CHECK.remedy,
        found.cointegration_p,
        {**numbers, "differences_p": found.differences_p},
        figures=[found.figure] if found.figure else [],
        cause="series that wander",
    )


def fixes(subject: Fitted, found: Persistence, thresholds: Thresholds) -> Iterator[Remedy[Fitted]]:
    formula = written(subject.fit)
    wandering = [term for term in subject.fit.design.terms if found.predictor_p.get(term.name, 0) > _STATIONARY]
    if found.undeclared or any(term.kind != "number" for term in wandering):
        return
    # The difference of the time column is the intercept.
    texts = {term.name: f"diff({formula.terms[term.name]})" for term in wandering if term.name != subject.plan.time}
    terms = {name: texts.get(name, text) for name, text in formula.terms.items() if name != subject.plan.time}
    changes = replace(formula, response=f"diff({formula.response})", terms=terms)
    yield from (subject.remedy(trial) for trial in subject.tried([changes]) if trial.gain > 0)


CHECK: Check[Fitted, Persistence] = Check(
    name="unit-root",
    question="Is the fit a coincidence of two trending series?",
    fault="the fit may only reflect a shared trend",
    rule="Applies when augmented Dickey-Fuller tests do not reject a unit root (p > {p:g}) in the response and in a "
    "predictor. Warns when Engle and Granger's test finds no cointegration (p > {cointegration:g}), and fails when "
    f"the association also vanishes in differences. A borderline series of under {_SHORT_SERIES} periods is "
    f"inconclusive. The tests are statsmodels' `adfuller` and `coint` on the latest {_LATEST_PERIODS:,} periods, with "
    "a constant, and lags chosen by BIC: at most one for every 25 periods, and 8 in all. Without `time`, an evident "
    "date column is tried, and can only warn.",
    remedy="Model the changes, as in diff(y) ~ diff(x), or add lag() of the response.",
    value="the p-value of the cointegration test",
    needs=(
        needs.least_squares,
        needs.refitting,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "cointegration": 0.01},
    disqualifies=True,
    fixes=fixes,
    may_follow=("influence",),
    voids=(
        *("linearity", "structural-break", "influence", "heteroscedasticity", "serial-dependence", "interval-coverage"),
        *("normality", "stability", "overfit", "baseline-skill", "weak-segments", "challenger"),
    ),
)
