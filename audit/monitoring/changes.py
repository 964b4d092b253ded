"""What is new, persisting or resolved since the previous run."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from audit.records.findings import ALARMS, Finding
from audit.records.monitoring import Change, Run

State = Literal["new", "persisting", "unjudged", "resolved"]
_ORDER: tuple[State, ...] = ("new", "persisting", "unjudged", "resolved")


def changes_since(earlier: Sequence[Run], findings: Sequence[Finding]) -> list[Change]:
    changes = []
    for finding in findings:
        statuses = [run.statuses.get(finding.check) for run in reversed(earlier)]
        streak = len(list(takewhile(lambda status: status in ALARMS, statuses)))
        raised = finding.is_alarm
        if raised or streak:
            quiet: State = "resolved" if finding.status in ("pass", "info") else "unjudged"
            changes.append(
                Change(
                    check=finding.check,
                    state=("persisting" if streak else "new") if raised else quiet,
                    status=finding.status,
                    previous=statuses[0] if statuses else None,
                    waived=finding.waived,
                    runs=streak + 1 if raised else 0,
                )
            )
    return sorted(changes, key=lambda change: _ORDER.index(change.state))
