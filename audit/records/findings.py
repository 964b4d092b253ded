"""What the checks conclude."""

from typing import Literal

from audit.records.base import Number, Record
from audit.records.figures import Figure
from audit.records.plan import Waiver

Status = Literal["pass", "info", "warn", "fail", "inconclusive", "not_applicable", "error"]
Verdict = Literal["pass", "warn", "fail"]

WORST_FIRST: tuple[Status, ...] = ("error", "fail", "warn", "inconclusive", "info", "pass", "not_applicable")


class Heading(Record):
    label: str
    kind: Literal["text", "number", "count", "percent", "p"] = "number"


class Evidence(Record):
    """A small table behind a finding."""

    title: str
    headings: list[Heading]
    rows: list[list[str | Number]]


class Finding(Record):
    check: str
    spec: str | None
    status: Status
    value: Number
    message: str  # the consequence, then the action
    waived: bool = False
    consequence: str
    action: str = ""
    row_details: str = ""  # the part of the consequence that names or quotes rows, which summary.md leaves out
    numbers: dict[str, Number] = {}
    evidence: Evidence | None = None
    figures: list[Figure] = []


class WaiverOutcome(Waiver):
    state: Literal["applied", "expired", "exceeded", "unused", "refused"]
    message: str


class Override(Record):
    check: str
    threshold: str
    default: float
    value: float
