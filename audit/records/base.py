"""What all records share."""

import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from audit.errors import AuditError

SCHEMA_VERSION = 1

FamilyName = Literal["gaussian", "binomial", "poisson", "gamma"]
LinkName = Literal["identity", "logit", "probit", "log"]
SeType = Literal["classical", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC"]


def _defined(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


# The numerics say "undefined" with NaN; strict JSON says it with null.
Number = Annotated[float | None, AfterValidator(_defined)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


R = TypeVar("R", bound=Record)


def read_json(path: Path, what: str) -> dict[str, Any]:
    """A stored document, provided that this release knows its format version."""
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise AuditError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise AuditError(f"{path} is not {what}: it is not JSON ({error}).") from error
    version = stored.get("schema_version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise AuditError(f"{path} is not {what}: it has no schema_version.")
    if version > SCHEMA_VERSION:
        raise AuditError(f"{path} has format version {version}, from a later release. Upgrade regression-audit.")
    return dict(stored)


def validated(record: type[R], stored: dict[str, Any], path: Path, what: str) -> R:
    try:
        return record.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise AuditError(f"{path} is not {what}: {place}: {first['msg']}.") from error
