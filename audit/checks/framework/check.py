"""What a check is."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from audit.records.figures import Figure
from audit.records.findings import Evidence, Fix, Heading, Status

Thresholds = Mapping[str, float]


@dataclass(frozen=True)
class Judgement:
    status: Status
    consequence: str
    action: str = ""
    value: float = math.nan  # larger is worse, so that a waiver's ceiling means the same everywhere
    numbers: Mapping[str, float] = field(default_factory=dict)
    evidence: Evidence | None = None
    figures: Sequence[Figure] = ()
    cause: str = ""  # a phrase for what was found, for the findings that follow from it
    rows: Sequence[str] = ()  # those that it is about; the consequence names none
    explains: tuple[str, ...] = ()  # checks that it voids, as this measurement shows
    symptom_of: str = ""  # a check whose fault, if it finds one, accounts for this measurement
    is_root: bool = False  # it stands by itself, whatever else would clear it
    row_details: str = ""  # what to say of them, if more than their names


@dataclass(frozen=True)
class Skip:
    """Why nothing was measured."""

    reason: str
    status: Literal["not_applicable", "inconclusive"] = "not_applicable"


@dataclass(frozen=True, eq=False)
class Remedy[Seen]:
    """A change that was tried. Checks are run again on what it leaves, to see which findings it clears."""

    after: Seen
    condition: str  # as in "without those rows"
    before: Seen | None = None  # if it was tried on a sample: that sample, unchanged
    fix: Fix | None = None
    advice: str = ""  # the change and its gain, as a sentence without its full stop
    partly: bool = False  # it is worth giving even if the finding stands


# Why a check cannot judge what it is shown; None if it can.
type Need[Seen] = Callable[[Seen], Skip | None]


@dataclass(frozen=True)
class Check[Seen, Measurement]:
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
    fault: str = ""  # what an alarm means, as a clause that a committee understands
    disqualifies: bool = False  # a candidate that fails it cannot be recommended
    # Formulas that may fix its fault, in the order in which to offer them, and what to say if none does.
    fixes: Callable[[Seen, Measurement, Thresholds], Iterable[Remedy[Seen]]] | None = None
    no_fix: str = ""
    # The same model with the fault taken out, where no formula does that.
    isolate: Callable[[Seen, Measurement, Thresholds], Remedy[Seen] | None] | None = None
    may_follow: tuple[str, ...] = ()  # checks whose faults can set this one off; their remedies show if they do
    first_suspect: bool = False  # where it and another could each explain the other, it is the cause
    voids: tuple[str, ...] = ()  # checks whose alarms mean nothing of their own while this one's stands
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
