from dataclasses import dataclass

from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table, grade
from audit.common import prose
from audit.drift.shifts import excess_chance
from audit.formula.completeness import Reason
from audit.monitoring.window import RefreshedRows
from audit.records.findings import ALARMS
from audit.tables.column_names import TIME_NAME

_RARE = 5  # rows
_NONE_RARE = -0.8  # the test adds one row to any count, so this leaves a fifth of a row
_CAUTION = 1.3  # that count is itself noisy


@dataclass(frozen=True)
class Novelty:
    levels: list[tuple[str, str, int]]  # the variable, the label and its rows, most rows first
    share: float  # of the rows, with any new level
    p_value: float
    without_effect: dict[str, float]  # the share of rows that are lost to new levels of each absorbed factor


def measure(window: RefreshedRows) -> Novelty | Skip:
    if skip := window.lacks_rows():
        return skip
    new = window.new_labels
    if not (new.has_factors or window.baseline.model.encoding.absorbed):
        return Skip("The model reads no labels that are present.")
    # As Good and Turing showed, levels never seen turn up about as often as those seen once.
    # Where no level was rare at all, a new one is the more surprising.
    sizes = [level.rows for column in window.new_and_old.inputs for level in column.levels]
    once = _CAUTION * (sizes.count(1) + 1) if min(sizes, default=_RARE + 1) <= _RARE else _NONE_RARE
    p_value = excess_chance(new.rows, window.n, once, window.baseline.rows)
    levels = [(*level, rows) for level, rows in new.by_label.most_common()]
    return Novelty(levels, new.rows / window.n, p_value, _without_effect(window))


def _without_effect(window: RefreshedRows) -> dict[str, float]:
    """New periods are to be expected, and are judged once they have a window of their own."""
    dated = {window.arrival.time, *(column.name for column in window.baseline.columns if column.type == "date")}
    lost = window.used.lost_to("new level")
    return {
        each.name: lost.get(Reason("new level", each.name), 0) / window.n
        for each in (window.baseline.model.encoding.absorbed if window.scored_rows else ())
        if not any(name in dated or TIME_NAME.search(name) for name in each.columns)
    }


def judge(novelty: Novelty, thresholds: Thresholds) -> Judgement:
    judgement = _of_coefficients(novelty, thresholds)
    name, share = max(novelty.without_effect.items(), key=lambda entry: entry[1], default=("", 0.0))
    if judgement.status in ALARMS or share <= novelty.share:
        return judgement
    consequence = f"In {prose.percent(share)} of rows, {name} has a level unknown at sign-off, so they are not scored."
    if share < thresholds["fail"]:
        return Judgement("info", consequence, "", share)
    return Judgement("warn", consequence, CHECK.remedy, share, cause=f"new levels of {name}")


def _of_coefficients(novelty: Novelty, thresholds: Thresholds) -> Judgement:
    if not novelty.levels:
        return Judgement("pass", "No level lacks a signed coefficient.", value=0)
    named = prose.listing((f"'{label}' of {name}" for name, label, _ in novelty.levels), 3)
    consequence = f"A level unknown at sign-off ({named}) is in {prose.percent(novelty.share)} of rows"
    evidence = evidence_table("New levels", {"Variable": "text", "Level": "text", "Rows": "count"}, novelty.levels)
    status = grade(novelty.share, thresholds) if novelty.p_value < thresholds["p"] else "info"
    numbers = {"p_value": novelty.p_value}
    if status == "info":
        return Judgement(status, f"{consequence}.", "", novelty.share, numbers, evidence)
    consequence += ": a new or renamed category? The model has no coefficient for it."
    cause = f"new levels of {novelty.levels[0][0]}"
    return Judgement(status, consequence, CHECK.remedy, novelty.share, numbers, evidence, cause=cause)


CHECK: Check[RefreshedRows, Novelty] = Check(
    name="new-levels",
    question="Are there labels that the model has never seen?",
    fault="there are categories that the model does not know",
    rule="Any new level is info. Warns from {warn:.0%} of the rows and fails from {fail:.0%}, when that is more than "
    "the rare levels at sign-off would lead one to expect, at p < {p:g}. New levels of an absorbed factor, other than "
    "time, "
    "warn when they leave {fail:.0%} of the rows unscored.",
    remedy="Map the labels to the signed ones, or audit and sign a model that knows them.",
    value="the share of rows with a new level",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.002, "warn": 0.01, "fail": 0.05},
)
