from dataclasses import dataclass

from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.common import prose
from audit.monitoring.rivals import Reranking
from audit.monitoring.window import RefreshedRows


@dataclass(frozen=True)
class Advice:
    reranking: Reranking
    signed: str
    signed_rows: int
    recommended: str | None  # at sign-off


def measure(window: RefreshedRows) -> Advice | Skip:
    if not window.baseline.rivals:
        return Skip("No other candidate was eligible at sign-off.")
    if skip := window.lacks_outcomes():
        return skip
    if window.reranking is None or window.reranking.ranking.best is None:
        return Skip("These rows are too few to compare the candidates, or lack their columns.")
    return Advice(window.reranking, window.baseline.model.name, window.baseline.model.rows, window.baseline.recommended)


def judge(advice: Advice, _: Thresholds) -> Judgement:
    ranking = advice.reranking.ranking
    rows = advice.reranking.rows
    own = next(each for each in ranking.standings if each.name == advice.signed)
    chosen = ranking.recommended
    assert chosen is not None
    absent = f" The data lacks columns of {prose.listing(advice.reranking.absent)}." if advice.reranking.absent else ""
    # On fewer rows more candidates tie, and a tie goes to the smaller; that is no news about the model.
    if chosen is own or (own.tied and rows < 0.8 * advice.signed_rows):
        return Judgement(
            "pass", f"On {rows:,} rows, no other candidate does clearly better than {own.name}.{absent}", "", 1
        )
    if chosen.name == advice.recommended:
        return Judgement(
            "pass",
            f"On {rows:,} rows, {chosen.name} is recommended over {own.name}, as it was at sign-off.{absent}",
            "",
            1,
        )
    consequence = (
        f"On {rows:,} rows, {chosen.name} would now be recommended: its {ranking.loss_in_words} is "
        f"{prose.number(chosen.loss, 4)}, against {prose.number(own.loss, 4)} for {own.name}"
        f"{', a tie that goes to the smaller' if own.tied else ''}.{absent}"
    )
    return Judgement("info", consequence, CHECK.remedy, own.loss / (chosen.loss or 1))


CHECK: Check[RefreshedRows, Advice] = Check(
    name="recommendation",
    question="Would another candidate now be recommended?",
    fault="another candidate would now be recommended",
    rule="Refits the candidates that were eligible at sign-off, and ranks them as an audit does. It is only info.",
    remedy="If that persists, audit the candidates on the new data.",
    value="the signed specification's held-out loss over the recommended one's",
    measure=measure,
    judge=judge,
)
