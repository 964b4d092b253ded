"""What is new, persisting or resolved since the previous run."""

from collections.abc import Sequence
from itertools import takewhile
from statistics import median_low

from audit.records.findings import ALARMS, Finding
from audit.records.monitoring import Change, Run, State

_ORDER: tuple[State, ...] = ("new", "persisting", "unjudged", "resolved")
_JUDGED_QUIET = ("pass", "info")

Standing = dict[str, tuple[str, int]]


def _standing_before(earlier: Sequence[Run]) -> Standing:
    """The previous run carries it, so that it outlasts the runs that are remembered. An old run may not."""
    if not earlier or earlier[-1].standing:
        return dict(earlier[-1].standing) if earlier else {}
    standing = {}
    for check in earlier[-1].statuses:
        streak = _streak(earlier, check)
        if streak:
            standing[check] = streak[-1].created, len(streak)
    return standing


def _streak(earlier: Sequence[Run], check: str) -> list[Run]:
    return list(takewhile(lambda run: run.statuses.get(check) in ALARMS, reversed(earlier)))


def standing_after(earlier: Sequence[Run], findings: Sequence[Finding], now: str) -> Standing:
    """A run that cannot judge an alarm does not end it."""
    before = _standing_before(earlier)
    standing = {}
    for finding in findings:
        since, runs = before.get(finding.check, (now, 0))
        if finding.is_alarm or (runs and finding.status not in _JUDGED_QUIET):
            standing[finding.check] = since, runs + finding.is_alarm
    return standing


def changes_since(earlier: Sequence[Run], findings: Sequence[Finding], standing: Standing) -> list[Change]:
    before = _standing_before(earlier)
    changes = []
    for finding in findings:
        if finding.check not in before and not finding.is_alarm:
            continue
        state: State = "unjudged" if finding.check in standing else "resolved"
        if finding.is_alarm:
            state = "persisting" if finding.check in before else "new"
        since, runs = standing.get(finding.check) or before[finding.check]
        previous = earlier[-1].statuses.get(finding.check) if earlier else None
        changes.append(
            Change(
                check=finding.check,
                state=state,
                status=finding.status,
                previous=previous,
                waived=finding.waived,
                runs=runs * finding.is_alarm,
                since=since,
            )
        )
    return sorted(changes, key=lambda change: _ORDER.index(change.state))


def usual_outcomes(earlier: Sequence[Run]) -> float | None:
    """The share of a run's newest rows that usually have an outcome. Runs that lost a column are no guide."""
    sound = [
        run for run in earlier if not any(run.statuses.get(check) in ALARMS for check in ("schema", "missingness"))
    ]
    shares = [float(run.loss is not None) if run.known_share is None else run.known_share for run in sound]
    return median_low(shares) if shares else None
