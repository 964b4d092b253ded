"""An audit that is handed in as a file, or as a result."""

import os
from pathlib import Path

from audit.errors import AuditError
from audit.outcome import Outcome
from audit.provenance import content_sha256
from audit.records.base import read_json, validated
from audit.records.report import Audit

Saved = str | os.PathLike[str] | Outcome[Audit]


def load_audit(saved: Saved) -> tuple[Audit, str]:
    """With the SHA-256 of its content."""
    path = Path("The result") if isinstance(saved, Outcome) else Path(saved)
    stored = saved.to_dict() if isinstance(saved, Outcome) else read_json(path, "an audit's report")
    if stored.get("kind") in ("monitor", "baseline"):
        raise AuditError(f"{path} is a {stored['kind']} file. Give the report.json that `audit run` wrote.")
    return validated(Audit, stored, path, "an audit's report"), content_sha256(stored)
