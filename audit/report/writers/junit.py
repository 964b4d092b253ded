"""A report as test cases: one for the verdict, and one for each check that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from audit.records.findings import ALARMS, Finding
from audit.records.plan import FailOn
from audit.records.report import Report


@dataclass(frozen=True)
class Case:
    name: str
    owner: str
    status: str
    message: str
    outcome: Literal["passed", "failure", "error", "skipped"]


def cases_of(report: Report, fail_on: FailOn) -> list[Case]:
    failing = ALARMS if fail_on == "warn" else ("fail",)
    verdict = Case(
        "verdict", report.judged, report.verdict, report.reason, "failure" if report.verdict in failing else "passed"
    )
    return [verdict, *(_case(finding, failing) for finding in report.deciding)]


def _case(finding: Finding, failing: Sequence[str]) -> Case:
    message = ("Waived. " if finding.waived else "") + finding.without_rows
    case = partial(Case, finding.check, finding.spec or "data", finding.status, message)
    if finding.status == "error":
        return case("error")
    if finding.waived or finding.status in ("not_applicable", "inconclusive"):
        return case("skipped")
    return case("failure" if finding.status in failing else "passed")
