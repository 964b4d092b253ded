"""A baseline, its history and one run's options. No numeric library is imported here."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit.common.errors import AuditError, did_you_mean
from audit.monitoring.history import History, beside
from audit.plan.loading import make_plan
from audit.records.monitoring import Baseline, MonitorReport, Run
from audit.records.plan import DELIVERY_KEYS, Layout, Plan, Reading
from audit.records.stored import Stored

# What was signed cannot be set anew: a run may only say how to read its data and write its report.
_OPTIONS = {*Reading.model_fields, *Layout.model_fields, "out", "format", "fail_on", "time"}


@dataclass(frozen=True)
class MonitorJob:
    baseline: Baseline
    sha256: str
    plan: Plan
    history: History
    recorded: bool  # whether this run joins the history
    may_be_retry: bool

    @classmethod
    def of(
        cls, path: Path, history: Path | None, options: Mapping[str, Any], *, recorded: bool, may_be_retry: bool
    ) -> MonitorJob:
        stored = Stored.read(path, "a baseline")
        if stored.kind != "baseline":
            raise AuditError(f"{path} is not a baseline. `audit sign` makes one from an audit's report.json.")
        baseline = stored.as_record(Baseline)
        sha256 = stored.sha256
        return cls(
            baseline,
            sha256,
            _plan(baseline.plan, options),
            History(history or beside(path), sha256),
            recorded,
            may_be_retry,
        )

    def earlier(self) -> list[Run]:
        """Opening the history makes it, so that an unwritable one is refused before any work."""
        return self.history.latest() if self.recorded or self.history.path.exists() else []

    def record(self, report: MonitorReport) -> None:
        if self.recorded:
            self.history.add(report.history[-1], may_be_retry=self.may_be_retry)


def _plan(signed: Plan, options: Mapping[str, Any]) -> Plan:
    if unknown := sorted(options.keys() - _OPTIONS):
        raise AuditError(f"Monitoring has no option '{unknown[0]}'.{did_you_mean(unknown[0], _OPTIONS)}")
    if signed.time and options.get("time") not in (None, signed.time):
        raise AuditError(f"The baseline was signed with {signed.time} as its time column. Leave out --time.")
    given = {key: value for key, value in options.items() if value is not None}
    if isinstance(given.get("types"), Mapping):
        given["types"] = {**signed.types, **given["types"]}
    plan = make_plan(None, (), {**signed.model_dump(mode="json", exclude=set(DELIVERY_KEYS)), **given})
    if not signed.missing:
        return plan
    return plan.model_copy(update={"missing": tuple(dict.fromkeys((*signed.missing, *(plan.missing or ()))))})
