"""What the checks conclude."""

from collections.abc import Iterable
from typing import Literal

from audit.records.base import Number, Record
from audit.records.figures import Figure
from audit.records.plan import Waiver

Status = Literal["pass", "info", "warn", "fail", "inconclusive", "not_applicable", "error"]
Verdict = Literal["pass", "warn", "fail"]

WORST_FIRST: tuple[Status, ...] = ("error", "fail", "warn", "inconclusive", "info", "pass", "not_applicable")
ALARMS: tuple[Status, ...] = ("error", "fail", "warn")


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
    message: str  # the consequence, the details of its rows, then the action
    waived: bool = False
    consequence: str  # it names no row
    action: str = ""
    rows: list[str] = []  # those that the finding is about, as a reader would look them up
    row_details: str = ""  # a sentence that names or quotes some of them
    numbers: dict[str, Number] = {}
    evidence: Evidence | None = None
    figures: list[Figure] = []

    @property
    def is_alarm(self) -> bool:
        return self.status in ALARMS

    @property
    def without_rows(self) -> str:
        """The message for readers who may not see the data."""
        return f"{self.consequence} {self.action}".strip()


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Waived alarms come after the other alarms."""
    return sorted(findings, key=lambda each: (not each.is_alarm, each.waived, WORST_FIRST.index(each.status)))


def deciding(findings: Iterable[Finding], proposed: str) -> list[Finding]:
    """Those that the verdict rests on. A crashed check counts wherever it ran."""
    return [finding for finding in findings if finding.spec in (None, proposed) or finding.status == "error"]


class WaiverOutcome(Waiver):
    state: Literal["applied", "expired", "exceeded", "unused", "refused"]
    message: str


class Override(Record):
    check: str
    threshold: str
    default: float
    value: float
