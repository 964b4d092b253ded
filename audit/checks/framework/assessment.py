"""One check on one subject: its judgement, and the remedies that were tried for it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds
from audit.records.findings import ALARMS

# A remedy often leaves fewer rows, so a fault is not taken to be gone merely for being less clear.
_LENIENT_P = 0.02


@dataclass(frozen=True, eq=False)
class Assessment[Seen]:
    check: Check[Seen, Any]
    seen: Seen
    thresholds: Thresholds
    judgement: Judgement
    measured: Any = None

    @classmethod
    def of(cls, check: Check[Seen, Any], seen: Seen, thresholds: Thresholds) -> Assessment[Seen]:
        unmet = next(filter(None, (need(seen) for need in check.needs)), None)
        measured = unmet or check.measure(seen)
        if isinstance(measured, Skip):
            return cls(check, seen, thresholds, Judgement(measured.status, measured.reason))
        judgement = check.judge(measured, thresholds)
        if _rests_on_nothing(judgement):
            judgement = Judgement(
                "inconclusive", "Its statistic is undefined on these rows.", numbers=judgement.numbers
            )
        return cls(check, seen, thresholds, judgement, measured)

    @property
    def finds_fault(self) -> bool:
        return self.judgement.status in ALARMS and self.judgement.status != "error"

    def cleared_by(self, remedy: Remedy[Seen], *, leniently: bool = False) -> bool:
        if remedy.before is not None and not Assessment.of(self.check, remedy.before, self.thresholds).finds_fault:
            return False
        lenient = {"p": max(self.thresholds["p"], _LENIENT_P)} if leniently and "p" in self.thresholds else {}
        return not Assessment.of(self.check, remedy.after, {**self.thresholds, **lenient}).finds_fault

    @cached_property
    def fix(self) -> tuple[Remedy[Seen], bool] | None:
        """The first that clears the finding, else the last that helps; and whether it clears it."""
        helping = None
        for remedy in self.check.fixes(self.seen, self.measured, self.thresholds) if self.check.fixes else ():
            if self.cleared_by(remedy):
                return remedy, True
            helping = (remedy, False) if remedy.partly else helping
        return helping

    @cached_property
    def isolated(self) -> Remedy[Seen] | None:
        return self.check.isolate(self.seen, self.measured, self.thresholds) if self.check.isolate else None

    @property
    def without_its_fault(self) -> Remedy[Seen] | None:
        """A fix may clear much else besides, so it serves only where the fault cannot be taken out alone."""
        if self.check.isolate:
            return self.isolated
        return self.fix[0] if self.fix else None


def _rests_on_nothing(judgement: Judgement) -> bool:
    """A comparison with NaN is false, which would read as "no fault"."""
    if judgement.status == "pass":
        return any(map(math.isnan, (judgement.value, *judgement.numbers.values())))
    return judgement.status == "info" and math.isnan(judgement.value)
