"""What the Python interface hands back."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import pandas as pd

from audit.common.errors import AuditError
from audit.plan.loading import checked, make_plan
from audit.records.findings import Finding, Verdict
from audit.records.plan import Layout, Plan
from audit.records.report import Report
from audit.report.publisher import Publisher
from audit.report.tables.tidy import tables_of
lazy from audit.report.writers.documents import notebook_html


@dataclass(frozen=True, eq=False, repr=False)
class ReportResult[AnyReport: Report]:
    """A finished report, and the ways to look at it."""

    report: AnyReport
    settings: Plan
    planned_out: bool = field(default=False, kw_only=True)  # a plan file chose `settings.out`

    @property
    def verdict(self) -> Verdict:
        return self.report.verdict

    @property
    def findings(self) -> list[Finding]:
        return self.report.findings

    def to_dict(self) -> dict[str, Any]:
        """What report.json holds."""
        return self.report.model_dump(mode="json")

    def table(self, name: str) -> Any:
        """One of the report's tables in full, as a pandas DataFrame."""
        tables = tables_of(self.report)
        if name not in tables:
            raise AuditError(f"There is no table '{name}'. The tables are {', '.join(tables)}.")
        return pd.DataFrame(tables[name])

    def write(
        self, out: str | os.PathLike[str] | None = None, formats: Sequence[str] | None = None, **layout: Any
    ) -> list[Path]:
        """Write the documents, and return their paths. `layout` takes detail, paper and templates."""
        checked(
            Layout, {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in layout.items()}, "The options"
        )
        options = {**self.settings.model_dump(exclude_unset=True), **layout, "spec": []}
        options |= {key: value for key, value in (("out", out), ("format", formats)) if value is not None}
        plan = make_plan(None, [spec.model_dump() for spec in self.settings.spec], options)
        with Publisher(plan, dict(self.report)["kind"], planned_out=self.planned_out and out is None) as publisher:
            return publisher.write(self.report)

    def _repr_html_(self) -> str:
        return notebook_html(self.report, self.settings)

    def __repr__(self) -> str:
        return f"<{self.report.title}: {self.verdict}. {self.report.reason}>"
