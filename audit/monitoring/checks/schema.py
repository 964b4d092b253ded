from dataclasses import dataclass

from audit.checks.framework.check import Check, Judgement, Thresholds, evidence_table
from audit.common import prose
from audit.monitoring.changes import usual_outcomes
from audit.monitoring.window import RefreshedRows

_SHOWN = 3


@dataclass(frozen=True)
class Columns:
    faults: dict[str, str]
    awaited: list[str]  # the response's, if they are absent
    used_to_arrive: bool


def measure(window: RefreshedRows) -> Columns:
    arrival = window.arrival
    response = window.baseline.model.encoding.response_columns
    awaited = [] if arrival.has_response else [name for name in response if name not in arrival.sound]
    return Columns(arrival.faults, awaited, bool(usual_outcomes(window.earlier)))


def judge(columns: Columns, _: Thresholds) -> Judgement:
    faults = list(columns.faults.values())
    if not faults and not columns.awaited:
        return Judgement("pass", "Every column that the model needs is present, and of its type.", value=0)
    if not faults and columns.used_to_arrive:
        consequence = f"The column {prose.listing(columns.awaited)} is gone, though earlier runs had outcomes."
        action = "Check whether it was renamed. Files that never have outcomes need a --history of their own."
        return Judgement("warn", consequence, action, len(columns.awaited))
    if not faults:
        return Judgement(
            "info",
            f"There is no column {prose.listing(columns.awaited)}, so only inputs and predictions are judged.",
            value=0,
        )
    more = f" So {'is' if len(faults) == _SHOWN + 1 else 'are'} {prose.count(len(faults) - _SHOWN, 'other')} at fault."
    return Judgement(
        "fail",
        " ".join(faults[:_SHOWN]) + (more if faults[_SHOWN:] else ""),
        CHECK.remedy,
        len(faults),
        evidence=evidence_table("Columns at fault", {"Column": "text", "Fault": "text"}, list(columns.faults.items())),
        cause=f"a fault in {prose.listing(columns.faults, 3)}",
    )


CHECK: Check[RefreshedRows, Columns] = Check(
    name="schema",
    question="Are the model's columns still there, and of their type?",
    fault="a column is missing or has changed type",
    rule="Fails when a column that the signed model or its plan needs is gone, has changed type or cannot be read. "
    "The response may be absent until outcomes are known. Once most runs have had them, its absence warns.",
    remedy="Fix the export, or audit and sign a model for the new layout.",
    value="the number of columns at fault",
    measure=measure,
    judge=judge,
)
