"""An audit that is handed in as a file, or as a result."""

import os
from pathlib import Path

from audit.common.errors import AuditError
from audit.records.report import Audit
from audit.records.stored import Stored
from audit.report.result import ReportResult

Saved = str | os.PathLike[str] | ReportResult[Audit]


def stored_audit(saved: Saved) -> Stored:
    what = "an audit's report"
    stored = (
        Stored(saved.to_dict(), Path("The result"), what)
        if isinstance(saved, ReportResult)
        else Stored.read(Path(saved), what)
    )
    if stored.kind in ("monitor", "baseline"):
        raise AuditError(f"{stored.path} is a {stored.kind} file. Give the report.json that `audit run` wrote.")
    return stored
