import math
from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, grade
from audit.checks.framework.samples import Backtested
from audit.common import prose
from audit.scoring.backtest import Backtest

_FEWEST_EVENTS = 10


@dataclass(frozen=True)
class Ranking:
    where: str
    binary: bool
    gini: float
    se: float
    before: float | None = None  # None where there are no new rows
    before_se: float = 0.0

    def in_words(self, gini: float) -> str:
        return f"{(1 + gini) / 2:.3f} (Gini {gini:.3f})" if self.binary else f"{gini:.3f}"


def measure(subject: Backtested) -> Ranking | Skip:
    own = subject.backtests[0]
    if own.predictions.family.least_squares:
        return Skip("It applies to events, counts and amounts.")
    latest = subject.backtests[-1] if subject.backtests[-1].is_new else own
    if not latest.is_new and own.encoding.fixed is None:
        return Skip("There are no new rows with outcomes.")
    if latest.is_new and latest.earlier_gini is None:
        return Skip("The baseline has no ranking to compare with. Audit and sign again to add it.")
    ranking = _ranking(latest)
    return ranking or Skip("There are too few events to tell.", "inconclusive")


def _ranking(backtest: Backtest) -> Ranking | None:
    predictions = backtest.predictions
    events = float(predictions.trials @ predictions.y) if predictions.family.events else (predictions.y > 0).sum()
    others = predictions.total_trials - events if predictions.family.events else math.inf
    if min(events, others) < _FEWEST_EVENTS:
        return None
    gini, se = predictions.gini
    if backtest.earlier_gini and backtest.estimation:
        # Few rows may miss the tail, so the audited rows' noise sets a floor.
        se = max(se, backtest.earlier_gini[1] * math.sqrt(backtest.design_effect / backtest.estimation))
    return Ranking(backtest.where, predictions.family.events, gini, se, *backtest.earlier_gini or ())


def judge(ranking: Ranking, thresholds: Thresholds) -> Judgement:
    found = f"{ranking.where}, the {'AUC' if ranking.binary else 'Gini'} is {ranking.in_words(ranking.gini)}"
    numbers = {"gini": ranking.gini}
    had_ranking = ranking.before is not None and ranking.before > 2 * ranking.before_se
    if not had_ranking and ranking.gini < -thresholds["z"] * ranking.se:
        return Judgement(
            "fail",
            f"{found}: it ranks the outcomes backwards.",
            "Check which outcome the model predicts.",
            2,
            numbers,
            cause="a reversed ranking",
            explains=("calibration", "baseline-skill", "weak-segments", "grade-backtest"),
        )
    if ranking.before is None:
        if ranking.gini <= 2 * ranking.se:
            return Judgement("info", f"{found}, which may be chance.", "", 1, numbers)
        return Judgement("pass", f"{found}.", "", 0, numbers)
    if not had_ranking:
        return Judgement(
            "inconclusive", f"{found}. It did not clearly rank the audited rows, so it has no ranking to lose."
        )
    lost = 1 - ranking.gini / ranking.before
    z = (ranking.before - ranking.gini) / math.hypot(ranking.se, ranking.before_se)
    numbers |= {"gini_before": ranking.before, "z": z}
    found += f", against {ranking.in_words(ranking.before)} on the audited rows"
    if z <= thresholds["z"]:
        unclear = lost >= thresholds["fail"]
        ending = ", but these rows are too few to tell." if unclear else ", which is no clear fall."
        return Judgement("inconclusive" if unclear else "pass", found + ending, "", lost, numbers)
    if (status := grade(lost, thresholds)) == "info":
        return Judgement(status, f"{found}: a real fall, but a small one.", "", lost, numbers)
    share = "All" if lost >= 1 else prose.percent(lost)
    consequence = f"{found}. {share} of its power to rank is lost, and recalibration cannot restore that."
    return Judgement(status, consequence, CHECK.remedy, lost, numbers, cause="a loss of ranking")


CHECK: Check[Backtested, Ranking] = Check(
    name="discrimination",
    question="Does the model still rank the outcomes?",
    fault="the model has lost its power to rank outcomes",
    rule="Compares the Gini coefficient on a test file or a night with that on the audited rows, at z > {z:g} with "
    "DeLong's errors. For counts and amounts it is that of the Lorenz curve. Warns when {warn:.0%} of it is lost, and "
    "fails at {fail:.0%}. A model also fails if it ranks backwards; one that was fitted here needs new rows to show "
    "that.",
    remedy="Check that inputs and outcomes belong to the same rows. If so, develop a new model.",
    value="the share of the Gini coefficient that is lost",
    needs=(needs.predictions,),
    measure=measure,
    judge=judge,
    thresholds={"z": 3.3, "warn": 0.20, "fail": 0.50},
    may_follow=("input-drift",),
)
