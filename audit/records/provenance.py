"""When, with what and from what a report was made."""

import hashlib
import platform
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import Any

from pydantic_core import to_json

from audit.common.clock import timestamp
from audit.records.base import Record
from audit.records.plan import Layout, Plan
from audit.records.report import Provenance
from audit.records.specification import Specification

PACKAGE = "regression-audit"
TEST_FRAME = "test data"  # the name of a test sample that was no file
_LIBRARIES = (PACKAGE, "numpy", "scipy", "pyarrow", "pandas", "statsmodels", "scikit-learn")
# These say where and how documents are written, and change no number.
_NOT_ANALYSIS = {"out", "format", "fail_on", *Layout.model_fields}
# A key with this value, or null, is left out of a plan's hash. These are not the defaults, which may change: an entry
# never does, and a new key gets the value under which older plans ran. So every release gives a plan the same hash.
_UNSAID: dict[str, object] = {
    **{key: [] for key in ("spec", "focal", "waiver", "segment", "inputs", "limitations", "comment")},
    **{key: {} for key in ("types", "thresholds", "expected_signs")},
    "purpose": "prediction",
    "challenger": False,
    "private": False,
    "seed": 0,
    "l1_ratio": 0.0,
}


def plan_sha256(plan: Plan) -> str:
    said = {key: value for key, value in _said(plan).items() if key not in _NOT_ANALYSIS}
    return hashlib.sha256(to_json(said)).hexdigest()


def _said(value: Any) -> Any:
    if isinstance(value, Record):
        fields = {key: _said(item) for key, item in value}
        return {key: item for key, item in fields.items() if item not in (None, _UNSAID.get(key))}
    return [_said(item) for item in value] if isinstance(value, tuple) else value


def estimates_sha256(specifications: Sequence[Specification]) -> str:
    estimates = [[(each.estimate, each.penalised_estimate) for each in spec.coefficients] for spec in specifications]
    return hashlib.sha256(repr(estimates).encode()).hexdigest()


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def base_names(paths: Iterable[str]) -> dict[str, str]:
    """What a record calls each file: its name, without the folders of someone's machine. Namesakes are numbered."""
    names: dict[str, str] = {}
    times = Counter[str]()
    for path in dict.fromkeys(paths):
        name = PureWindowsPath(path).name or path  # it splits at either slash
        times[name] += 1
        names[path] = name if times[name] == 1 else f"{times[name]}/{name}"
    return names


def as_recorded(plan: Plan, names: Mapping[str, str]) -> Plan:
    specs = tuple(spec.model_copy(update={key: names[path] for key, path in spec.files.items()}) for spec in plan.spec)
    templates = plan.templates and PureWindowsPath(plan.templates).name
    return plan.model_copy(
        update={"spec": specs, "test": names.get(plan.test or ""), "templates": templates, "out": None}
    )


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
