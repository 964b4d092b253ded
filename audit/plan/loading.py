"""From a plan file and options to one validated Plan."""

import os
import reprlib
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from pydantic import ValidationError

from audit.common import limits
from audit.common.errors import AuditError, did_you_mean
from audit.records.base import Record
from audit.records.plan import Comment, Penalty, Plan, Spec, Waiver, formats_in

Specifications = Sequence[str | Mapping[str, Any]]

Keys = tuple[str | int, ...]

_AT_THE_TOP = " It belongs at the top, above the first table."
_TABLES: dict[str, type[Record]] = {"spec": Spec, "waiver": Waiver, "comment": Comment, "penalty": Penalty}
_LISTS = ("focal", "unavailable", "missing", "names", "format", "segment", "limitations")
_EXPECTED = {
    "tuple_type": "It should be a list in [ ]",
    "string_type": "It should be text in quotes",
    "string_too_short": "It should not be empty",
    "table_type": "It should be a file's path, or a table of numbers by term",
    "too_short": "It should not be empty",
    **dict.fromkeys(("dict_type", "model_type"), "It should be a table, as in { key = value }"),
}
_EXPECTED_OF_KEY = {
    **dict.fromkeys(("alpha", "C"), 'It should be a number above 0, or "cv"'),
    **{key: f"Start each one with [[{key}]], in double brackets" for key in ("spec", "waiver", "comment")},
    "power": "It should lie between 1 and 2, as in 1.5",
    "cluster": "It should be one column, or a list of two",
    **dict.fromkeys(("expires", "due"), "It should be a date, as in 2027-12-31"),
}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        hint = " A formula goes after -s." if "~" in path.name else ""
        raise AuditError(f"Cannot read {path}: {error.strerror}.{hint}") from error
    except UnicodeDecodeError as error:
        raise AuditError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.{_order(path)}") from error
    except (ValueError, RecursionError) as error:
        raise AuditError(f"{path} is not valid TOML: {error}.{_order(path)}") from error


def _order(path: Path) -> str:
    return "" if path.suffix.lower() == ".toml" else " If it is the data, give it before the plan."


def checked[R: Record](record: type[R], settings: Mapping[str, Any], source: str) -> R:
    """Settings that a user typed, as a record; else the first fault, in the user's terms."""
    try:
        valid = record.model_validate(settings)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise AuditError(f"{source}: {_described(fault, record)}") from None
    for keys, value in _leaves(settings):
        # pydantic would take true for the number 1.
        if isinstance(value, bool) and _at(valid, keys) is not value:
            raise AuditError(f"{source}: {_place(keys)} cannot be {str(value).lower()}. It should be a number.")
        if isinstance(value, str) and "\0" in value:
            raise AuditError(f"{source}: {_place(keys)} cannot hold a null character.")
    return valid


def _leaves(value: object, keys: Keys = ()) -> Iterator[tuple[Keys, object]]:
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, (*keys, key))
    else:
        yield keys, value


def _at(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = getattr(value, str(key)) if isinstance(value, Record) else value[key]
    return value


def _place(keys: Keys) -> str:
    return " ".join(f"no. {key + 1}" if isinstance(key, int) else key for key in keys)


def _described(fault: Mapping[str, Any], record: type[Record]) -> str:
    keys = fault["loc"]
    if "penalty" in keys:  # what follows its key names a member of a union
        keys = keys[: keys.index("penalty") + 2]
    if keys[:1] == ("cluster",):
        keys = keys[:1]
        fault = {**fault, "type": "cluster_type"}
    if keys[2:3] in (("claimed",), ("coefficients",)):
        keys = keys[:3]
        fault = {**fault, "type": "table_type"}
    within = f" in {_place(keys[:-1])}" if keys[:-1] else ""
    if fault["type"] == "extra_forbidden":
        owner = next((_TABLES[key] for key in reversed(keys[:-1]) if key in _TABLES), record)
        return f"unknown key '{keys[-1]}'{within}.{_home_of(str(keys[-1]), owner, record)}"
    if fault["type"] == "missing":
        return f"the key '{keys[-1]}' is missing{within}."
    expected = _EXPECTED.get(fault["type"], fault["msg"].replace("Input", "It"))
    if keys and fault["type"] not in ("string_type", "literal_error"):
        expected = _EXPECTED_OF_KEY.get(str(keys[-1]), expected)
    misplaced = len(keys) == 3 and keys[0] == "thresholds" and keys[-1] in record.model_fields
    return f"{_place(keys) or 'it'} cannot be {reprlib.repr(fault['input'])}. {expected}.{_AT_THE_TOP * misplaced}"


def _home_of(key: str, owner: type[Record], top: type[Record]) -> str:
    if key in top.model_fields:
        return _AT_THE_TOP
    homes = [name for name, table in _TABLES.items() if key in table.model_fields] if issubclass(top, Plan) else []
    if homes:
        return (
            " It belongs in a specification's penalty."
            if homes[0] == "penalty"
            else f" It belongs under [[{homes[0]}]]."
        )
    return did_you_mean(key, owner.model_fields) or f" The keys are {', '.join(owner.model_fields)}."


def make_plan(path: Path | None, specifications: Specifications, options: Mapping[str, Any]) -> Plan:
    """Options override the file's keys, and specifications are added to its own."""
    stored = {} if path is None else _loosened(_relative_to(path.parent, read_toml(path)))
    given = _loosened({key: value for key, value in options.items() if value is not None})
    checked(Plan, {key: value for key, value in given.items() if key != "spec"}, "The options")
    settings = stored | given
    if isinstance(stored.get("types"), dict):  # typing one column must not forget the others
        settings["types"] = stored["types"] | dict(given.get("types", {}))
    if isinstance(listed := settings.get("spec", []), list | tuple):
        settings["spec"] = with_names([*listed, *specifications])
    plan = checked(Plan, settings, str(path) if path else "The options")
    _check_consistency(plan)
    return plan


def _loosened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """One item may stand for a list, and a number for the sheet or the marker that is spelled so."""
    loose = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in settings.items()}
    for key in _LISTS:
        if isinstance(loose.get(key), str):
            loose[key] = formats_in(loose[key]) if key == "format" else [loose[key]]
    if isinstance(clusters := loose.get("cluster"), list | tuple) and len(clusters) == 1:
        loose["cluster"] = clusters[0]
    if type(loose.get("sheet")) is int:
        loose["sheet"] = str(loose["sheet"])
    if type(loose.get("missing")) in (int, float):
        loose["missing"] = [loose["missing"]]
    if isinstance(loose.get("missing"), list):
        loose["missing"] = [str(marker) if type(marker) in (int, float) else marker for marker in loose["missing"]]
    return loose


def _relative_to(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """A plan's paths count from the plan, so that it runs from anywhere."""
    specs = settings.get("spec")
    for owner in (settings, *(specs if isinstance(specs, list) else [])):
        for key in ("test", "templates", "out", "claimed", "coefficients"):
            if isinstance(owner, dict) and isinstance(owner.get(key), str):
                owner[key] = str(folder / owner[key])
    return settings


def with_names(specifications: Specifications) -> list[Any]:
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
    named = [("proposed", plan.proposed), *(("A waiver's spec", waiver.spec) for waiver in plan.waiver)]
    for key, name in (*named, *(("A comment's spec", comment.spec) for comment in plan.comment)):
        if name is not None and name not in names:
            raise AuditError(f"{key} is '{name}', but no specification has that name.{did_you_mean(name, names)}")
    if len(set(plan.clusters)) < len(plan.clusters):
        raise AuditError(f"{plan.clusters[0]} is named twice as the cluster. Two-way clusters need two columns.")
    families = [spec.family or plan.family for spec in plan.spec]
    if (plan.power and "tweedie" not in families) or any(
        spec.power and family != "tweedie" for spec, family in zip(plan.spec, families, strict=True)
    ):
        raise AuditError("A power belongs to the Tweedie family. Add --family tweedie, or leave it out.")
    if plan.se == "cluster" and not plan.cluster:
        raise AuditError("Cluster standard errors need the column of clusters. Name it with --cluster.")
    if (plan.se == "HAC" or plan.hac_lags is not None) and not plan.time:
        raise AuditError("HAC standard errors need the order of the rows. Name the time column with --time.")
