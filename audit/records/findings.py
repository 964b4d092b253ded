"""What the checks conclude."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Literal

from audit.records.base import FamilyName, LinkName, Number, Record
from audit.records.figures import Figure
from audit.records.plan import Comment, Penalty, Waiver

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


class Fix(Record):
    """A `[[spec]]` that was tried, and helps."""

    formula: str
    family: FamilyName
    link: LinkName
    power: float | None = None
    penalty: Penalty | None = None

    @property
    def option(self) -> str:
        """The family is named where it may be what the fix changes."""
        return f"-s {shlex.quote(self.formula)}{' --family negbin' if self.family == 'negbin' else ''}"


class Finding(Record):
    check: str
    spec: str | None
    status: Status
    value: Number
    message: str  # the consequence, the details of its rows, the action, then the fix
    waived: bool = False
    follows: str | None = None  # the check whose fault explains this one
    fix: Fix | None = None
    consequence: str  # it names no row
    fault: str = ""  # for an alarm: what kind of fault it is, as a clause
    comments: list[Comment] = []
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
        return " ".join(filter(None, (self.consequence, self.action, f"Try: {self.fix.option}" if self.fix else "")))


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Waived alarms come after the other alarms, and a symptom stands under its cause."""
    ranked = sorted(findings, key=lambda each: (not each.is_alarm, each.waived, WORST_FIRST.index(each.status)))
    places = {(each.check, each.spec): place for place, each in enumerate(ranked) if not each.waived}

    def place(entry: tuple[int, Finding]) -> tuple[int, bool]:
        own, finding = entry
        cause = places.get((finding.follows or "", finding.spec), places.get((finding.follows or "", None), own))
        return cause, cause != own

    return [finding for _, finding in sorted(enumerate(ranked), key=place)]


def causes(findings: Sequence[Finding]) -> list[Finding]:
    """Those that follow from no other. A waived cause does not speak for its symptoms."""
    open_checks = {finding.check for finding in findings if not finding.waived}
    return [finding for finding in findings if finding.follows not in open_checks]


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
