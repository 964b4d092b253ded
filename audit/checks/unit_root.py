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
    response_p = _dickey_fuller(y)[1]
    numeric = [term for term in fit.design.terms if term.kind != "factor"][:_PREDICTORS] if response_p else []
    predictor_p = {term.name: _dickey_fuller(x[term.columns[0]])[1] for term in numeric}
    persistent = [term for term in numeric if predictor_p[term.name] > 0.001]
    if not persistent:
        return Persistence(len(y), response_p, predictor_p)

    from statsmodels.tsa.adfvalues import mackinnonp

    statistic = _dickey_fuller(fit.rows.residuals[order])[0]
    cointegration_p = float(mackinnonp(statistic, regression="c", N=min(len(persistent) + 1, 6)))
    differences_p = _p_in_differences(y, x, [int(column) for term in persistent for column in term.columns])
    return Persistence(len(y), response_p, predictor_p, cointegration_p, differences_p, residuals_over_time(fit))


def _dickey_fuller(series: Floats) -> tuple[float, float]:
    """The statistic and p-value. Plain cases are settled without importing statsmodels."""
    centred, steps = series - series.mean(), np.diff(series)
    if not centred.any() or (centred[1:] @ centred[:-1] / (centred @ centred) - 1) * len(series) < -60:
        return -math.inf, 0.0
    if np.ptp(steps) <= 0.2 * np.abs(steps).min():
        return 0.0, 1.0  # a trend, perhaps of calendar months
    from statsmodels.tsa.stattools import adfuller

    lags = min(8, len(series) // 25)
    if basis_of(np.lib.stride_tricks.sliding_window_view(steps, lags + 1)).rank <= lags:
        return -math.inf, 0.0  # deterministic, such as a seasonal wave
    result = adfuller(centred / centred.std(), maxlag=lags, autolag="BIC", result_object=True)
    return float(result.statistic), float(result.pvalue)


def _p_in_differences(y: Floats, x: Floats, tested: list[int]) -> float:
    design, target = np.vstack([np.ones(len(y) - 1), np.diff(x)]).T, np.diff(y)
    full, rest = basis_of(design), basis_of(np.delete(design, np.add(tested, 1), axis=1))
    unexplained, without = (float(np.square(basis.leftover(target)).sum()) for basis in (full, rest))
    df, df_error = full.rank - rest.rank, len(target) - full.rank
    if min(df, df_error, unexplained) <= 0:
        return math.nan
    return f_tail((without - unexplained) / df / (unexplained / df_error), df, df_error)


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
    f"the association also vanishes in differences. It reads the latest {_LATEST_PERIODS:,} periods.",
    remedy="Model the changes, as in diff(y) ~ diff(x), or add lag() of the response.",
    value="the p-value of the cointegration test",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.01, "cointegration": 0.05},
    disqualifies=True,
)
