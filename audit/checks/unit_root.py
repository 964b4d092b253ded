import math
from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.arrays import Floats
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.serial_dependence import residuals_over_time
from audit.checks.subject import Subject
from audit.fitting.algebra import basis_of
from audit.fitting.distributions import f_tail
from audit.records.figures import Figure

_LATEST_PERIODS = 20_000
_SHORT_SERIES = 100
_PREDICTORS = 12


@dataclass(frozen=True)
class Persistence:
    periods: int
    response_p: float
    predictor_p: dict[str, float]
    cointegration_p: float = 0.0
    differences_p: float = math.nan
    figure: Figure | None = None


def measure(subject: Subject) -> Persistence | Skip:
    fit, periods = subject.fit, subject.fit.sample.periods
    if periods is None:
        return Skip("No time column was declared.")
    if not fit.family.least_squares or periods.max() + 1 < fit.n:
        return Skip("It applies to a least-squares fit of one series, with one row per period.")
    if skip := subject.lacks_residuals():
        return skip
    if fit.n < 20:
        return Skip("The series is too short to tell.", "inconclusive")
    order = np.argsort(periods)[-_LATEST_PERIODS:]
    y, x = fit.problem.y[order], fit.problem.block(order)
    response_p = _unit_root_p(y)
    numeric = [term for term in fit.design.terms if term.kind != "factor"][:_PREDICTORS] if response_p else []
    predictor_p = {term.name: _unit_root_p(x[term.columns[0]]) for term in numeric}
    persistent = [term for term in numeric if predictor_p[term.name] > 0.001]
    if not persistent:
        return Persistence(len(y), response_p, predictor_p)

    cointegration_p = _unit_root_p(fit.rows.residuals[order], min(len(persistent) + 1, 6))
    differences_p = _p_in_differences(y, x, [int(column) for term in persistent for column in term.columns])
    return Persistence(len(y), response_p, predictor_p, cointegration_p, differences_p, residuals_over_time(fit))


def _unit_root_p(series: Floats, variables: int = 1) -> float:
    """MacKinnon's p-value; `variables` counts those of the regression whose residuals these are."""
    statistic = dickey_fuller(series)
    if statistic < -4.5 - variables / 2:  # below p = 0.0001, and statsmodels is slow to import
        return 0.0
    from statsmodels.tsa.adfvalues import mackinnonp

    return float(mackinnonp(statistic, regression="c", N=variables))


def dickey_fuller(series: Floats) -> float:
    """The augmented statistic with a constant, its lags chosen by BIC on a common sample."""
    steps, most = np.diff(series), min(8, len(series) // 25)
    if not steps.any():
        return -math.inf
    if np.ptp(steps) <= 0.2 * np.abs(steps).min():
        return 0.0  # a trend, perhaps of calendar months
    windows = np.lib.stride_tricks.sliding_window_view(steps, most + 1)[:, ::-1]
    rows, level = len(windows), series[most:-1] - series.mean()
    basis = basis_of(np.column_stack([np.ones(rows), level, windows[:, 1:], windows[:, 0]]))
    if basis.rank < most + 3:
        return -math.inf  # deterministic, such as a seasonal wave
    sizes = np.arange(2, most + 3)
    unexplained = np.cumsum(basis.r[::-1, -1] ** 2)[::-1]
    size = int(sizes[np.argmin(rows * np.log(unexplained[sizes]) + math.log(rows) * sizes)])
    slope = np.linalg.inv(basis.r[:size, :size])[1]
    return float(slope @ basis.r[:size, -1] / np.linalg.norm(slope)) / math.sqrt(unexplained[size] / (rows - size))


def _p_in_differences(y: Floats, x: Floats, tested: list[int]) -> float:
    design, target = np.vstack([np.ones(len(y) - 1), np.diff(x)]).T, np.diff(y)
    full, rest = basis_of(design), basis_of(np.delete(design, np.add(tested, 1), axis=1))
    unexplained, without = (float(np.square(basis.leftover(target)).sum()) for basis in (full, rest))
    df, df_error = full.rank - rest.rank, len(target) - full.rank
    if min(df, df_error, unexplained) <= 0:
        return math.nan
    return f_tail((without - unexplained) / df / (unexplained / df_error), df, df_error)


def _may_be_sound(found: Persistence, persistent: list[str]) -> bool:
    """Nearly cointegrated; or nearly stationary, with an association that holds in differences."""
    wandering_p = min(found.response_p, max(found.predictor_p[name] for name in persistent))
    return found.cointegration_p <= 0.05 or (wandering_p <= 0.10 and found.differences_p <= 0.05)


def judge(found: Persistence, thresholds: Thresholds) -> Judgement:
    persistent = [name for name, p_value in found.predictor_p.items() if p_value > thresholds["p"]]
    numbers = {"response_p": found.response_p, "cointegration_p": found.cointegration_p}
    if found.response_p <= thresholds["p"] or not persistent:
        consequence = "The response and the predictors do not both wander like random walks."
        return Judgement("pass", consequence, value=0, numbers=numbers)
    both = f"The response and {prose.listing(persistent)} wander over time"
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
        "fail" if vanishes else "warn",
        consequence,
        CHECK.remedy,
        found.cointegration_p,
        {**numbers, "differences_p": found.differences_p},
        figures=[found.figure] if found.figure else [],
        cause="series that wander",
    )


CHECK: Check[Subject, Persistence] = Check(
    name="unit-root",
    question="Is the fit a coincidence of two trending series?",
    rule="Applies when augmented Dickey-Fuller tests leave a unit root standing (p > {p:g}) in the response and in a "
    "predictor. Warns when Engle and Granger's test finds no cointegration (p > {cointegration:g}), and fails when "
    f"the association also vanishes in differences. A borderline series of under {_SHORT_SERIES} periods is "
    f"inconclusive. It reads the latest {_LATEST_PERIODS:,} periods.",
    remedy="Model the changes, as in diff(y) ~ diff(x), or add lag() of the response.",
    value="the p-value of the cointegration test",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.01, "cointegration": 0.02},
    disqualifies=True,
)
