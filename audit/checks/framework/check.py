"""What a check is."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from audit.records.figures import Figure
from audit.records.findings import Evidence, Heading, Status

Thresholds = Mapping[str, float]
Seen = TypeVar("Seen")
Measurement = TypeVar("Measurement")


@dataclass(frozen=True)
class Judgement:
    status: Status
    consequence: str
    action: str = ""
    value: float = math.nan  # larger is worse, so that a waiver's ceiling means the same everywhere
    numbers: Mapping[str, float] = field(default_factory=dict)
    evidence: Evidence | None = None
    figures: Sequence[Figure] = ()
    cause: str = ""  # a phrase for what was found, for the findings that may follow from it
    cured_by: Mapping[str, bool] = field(default_factory=dict)  # for checks in `may_follow`, where it was tried
    rows: Sequence[str] = ()  # those that it is about; the consequence names none
    row_details: str = ""  # what to say of them, if more than their names


@dataclass(frozen=True)
class Skip:
    """Why nothing was measured."""

    reason: str
    status: Literal["not_applicable", "inconclusive"] = "not_applicable"


# Why a check cannot judge what it is shown; None if it can.
Need = Callable[[Seen], Skip | None]


@dataclass(frozen=True)
class Check(Generic[Seen, Measurement]):
    """`measure` sees the data and no thresholds; `judge` sees numbers and thresholds, and no data."""

    name: str
    question: str
    rule: str  # may name thresholds in braces
    remedy: str
    value: str  # what a finding's value is
    measure: Callable[[Seen], Measurement | Skip]
    judge: Callable[[Measurement, Thresholds], Judgement]
    needs: Sequence[Need[Seen]] = ()  # `measure` runs only if all are met
    thresholds: Thresholds = field(default_factory=dict)
    disqualifies: bool = False  # a candidate that fails it cannot be recommended
    may_follow: tuple[str, ...] = ()  # checks whose faults would set this one off too
    powered_from: int = 0  # with fewer rows, a quiet result is inconclusive


AnyCheck = Check[Any, Any]


def grade(value: float, thresholds: Thresholds, below: Status = "info") -> Status:
    """By the thresholds named `warn` and `fail`."""
    if value >= thresholds.get("fail", math.inf):
        return "fail"
    return "warn" if value >= thresholds["warn"] else below


def evidence_table(title: str, headings: Mapping[str, Any], rows: Sequence[Sequence[str | float | None]]) -> Evidence:
    """`headings` maps each label to its kind. Long tables keep their first rows."""
    columns = [Heading(label=label, kind=kind) for label, kind in headings.items()]
    return Evidence(title=title, headings=columns, rows=[list(row) for row in rows[:12]])
