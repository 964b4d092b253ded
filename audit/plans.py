"""From a plan file and options to one validated Plan."""

import os
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any, TypeVar

from pydantic import ValidationError

from audit import limits
from audit.errors import AuditError, did_you_mean
from audit.records.base import Record
from audit.records.plan import Penalty, Plan, Spec, Waiver

R = TypeVar("R", bound=Record)
Specifications = Sequence[str | Mapping[str, Any]]

_TABLES: dict[str, type[Record]] = {"spec": Spec, "waiver": Waiver, "penalty": Penalty}
_LISTS = ("focal", "unavailable", "missing", "names", "format")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise AuditError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise AuditError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise AuditError(f"{path} is not valid TOML: {error}.") from error


def checked(record: type[R], settings: Mapping[str, Any], source: str) -> R:
    """Settings that a user typed, as a record; else the first fault, in the user's terms."""
    try:
        return record.model_validate(settings)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    keys = [key for key in fault["loc"] if isinstance(key, int) or "[" not in key]
    place = " ".join(f"no. {key + 1}" if isinstance(key, int) else key for key in keys[:-1])
    within = f" in {place}" if place else ""
    if fault["type"] == "extra_forbidden":
        owner = next((_TABLES[key] for key in reversed(keys[:-1]) if key in _TABLES), record)
        hint = did_you_mean(str(keys[-1]), owner.model_fields)
        if keys[-1] in record.model_fields:
            hint = " It belongs at the top, above the first table."
        raise AuditError(f"{source}: unknown key '{keys[-1]}'{within}.{hint}")
    if fault["type"] == "missing":
        raise AuditError(f"{source}: the key '{keys[-1]}' is missing{within}.")
    name = f"{place} {keys[-1] if isinstance(keys[-1], str) else ''}".strip() if keys else "it"
    raise AuditError(f"{source}: {name} cannot be {fault['input']!r}. {fault['msg'].replace('tuple', 'list')}.")


def make_plan(path: Path | None, specifications: Specifications, options: Mapping[str, Any]) -> Plan:
    """Options override the file's keys, and specifications are added to its own."""
    settings = {} if path is None else _relative_to(path.parent, read_toml(path))
    given = {key: value for key, value in options.items() if value is not None}
    settings |= {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in given.items()}
    for key in _LISTS:
        if isinstance(settings.get(key), str):
            settings[key] = settings[key].replace(" ", "").split(",") if key == "format" else [settings[key]]
    if isinstance(settings.get("sheet"), int):
        settings["sheet"] = str(settings["sheet"])
    if isinstance(listed := settings.get("spec", []), list):
        settings["spec"] = _named([*listed, *specifications])
    plan = checked(Plan, settings, str(path) if path else "The options")
    _check_consistency(plan)
    return plan


def _relative_to(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """A plan's paths count from the plan, so that it runs from anywhere."""
    specs = settings.get("spec")
    for owner in (settings, *(specs if isinstance(specs, list) else [])):
        for key in ("test", "templates", "out", "claimed"):
            if isinstance(owner, dict) and isinstance(owner.get(key), str):
                owner[key] = str(folder / owner[key])
    return settings


def _named(specifications: Specifications) -> list[Any]:
    listed = [{"formula": spec} if isinstance(spec, str) else spec for spec in specifications]
    if len(listed) > limits.SPECIFICATIONS:
        raise AuditError(f"There are {len(listed):,} specifications; the limit is {limits.SPECIFICATIONS}.")
    taken = [spec.get("name") for spec in listed if isinstance(spec, Mapping)]
    letters = (first + last for first in ("", *ascii_uppercase) for last in ascii_uppercase)
    free = (name for name in letters if name not in taken)
    return [
        {"name": next(free), **spec} if isinstance(spec, Mapping) and "name" not in spec else spec for spec in listed
    ]


def _check_consistency(plan: Plan) -> None:
    names = [spec.name for spec in plan.spec]
    if not names:
        raise AuditError("There is no specification to audit. Give one with -s 'y ~ x', or a plan with [[spec]].")
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise AuditError(f"Two specifications are named '{repeated[0]}'. Rename one.")
    for key, name in (("proposed", plan.proposed), *(("A waiver's spec", waiver.spec) for waiver in plan.waiver)):
        if name is not None and name not in names:
            raise AuditError(f"{key} is '{name}', but no specification has that name.{did_you_mean(name, names)}")
    if plan.se == "cluster" and not plan.cluster:
        raise AuditError("Cluster standard errors need the column of clusters. Name it with --cluster.")
    if (plan.se == "HAC" or plan.hac_lags is not None) and not plan.time:
        raise AuditError("HAC standard errors need the order of the rows. Name the time column with --time.")
