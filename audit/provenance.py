"""When, with what and from what a report was made."""

import hashlib
import json
import os
import platform
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from audit.errors import AuditError
from audit.records.plan import Layout, Plan
from audit.records.report import Provenance
from audit.records.specification import Specification

_LIBRARIES = ("regression-audit", "numpy", "scipy", "pyarrow", "pandas", "statsmodels", "scikit-learn")
# These say where and how documents are written, and change no number.
_NOT_ANALYSIS = {"out", "format", "fail_on", *Layout.model_fields}


def now() -> datetime:
    """The time that a report states. SOURCE_DATE_EPOCH fixes it, for reproducible documents."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC).replace(microsecond=0)
    except (ValueError, OverflowError, OSError):
        raise AuditError(f"SOURCE_DATE_EPOCH is '{epoch}', but must be whole seconds since 1970.") from None


def timestamp() -> str:
    return now().isoformat().replace("+00:00", "Z")


def today() -> date:
    """The day on which waivers are judged. No setting moves it."""
    return datetime.now(UTC).date()


def content_sha256(stored: Mapping[str, Any]) -> str:
    """Of a JSON document, whatever its indentation and line endings."""
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()


def file_sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise AuditError(f"Cannot read {path}: {error.strerror}.") from error


def plan_sha256(plan: Plan) -> str:
    return hashlib.sha256(plan.model_dump_json(exclude=_NOT_ANALYSIS, exclude_defaults=True).encode()).hexdigest()


def estimates_sha256(specifications: Sequence[Specification]) -> str:
    estimates = [[(each.estimate, each.penalised_estimate) for each in spec.coefficients] for spec in specifications]
    return hashlib.sha256(repr(estimates).encode()).hexdigest()


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def provenance(plan: Plan, command: str, files: Mapping[str, str], fits: Sequence[Specification] = ()) -> Provenance:
    return Provenance(
        created=timestamp(),
        command=command,
        seed=plan.seed,
        plan_sha256=plan_sha256(plan),
        estimates_sha256=estimates_sha256(fits) if fits else None,
        versions=_versions(),
        files=dict(files),
    )
