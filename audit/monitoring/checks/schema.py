from audit.checks.framework.check import Check, Judgement, Thresholds, evidence_table
from audit.common import prose
from audit.monitoring.arrival import Arrival
from audit.monitoring.window import RefreshedRows

_SHOWN = 3


def judge(arrival: Arrival, _: Thresholds) -> Judgement:
    faults = list(arrival.faults.values())
    if not faults and arrival.has_response:
        return Judgement("pass", "Every column that the model needs is present, and of its type.", value=0)
    if not faults:
        return Judgement("info", "There is no response column, so only inputs and predictions are judged.", value=0)
    more = f" So {'is' if len(faults) == _SHOWN + 1 else 'are'} {prose.count(len(faults) - _SHOWN, 'other')} at fault."
    return Judgement(
        "fail",
        " ".join(faults[:_SHOWN]) + (more if faults[_SHOWN:] else ""),
        CHECK.remedy,
        len(faults),
        evidence=evidence_table("Columns at fault", {"Column": "text", "Fault": "text"}, list(arrival.faults.items())),
        cause=f"a fault in {prose.listing(arrival.faults, 3)}",
    )


CHECK: Check[RefreshedRows, Arrival] = Check(
    name="schema",
    question="Are the model's columns still there, and of their type?",
    rule="Fails when a column that the signed model or its plan needs is gone, has changed type or cannot be read. "
    "The response may be absent until outcomes are known.",
    remedy="Fix the export, or audit and sign a model for the new layout.",
    value="the number of columns at fault",
    measure=lambda window: window.arrival,
    judge=judge,
)
