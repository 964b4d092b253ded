"""Every table of a report in full, with report.json's keys as its columns."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from audit.records.report import Report

type Row = dict[str, Any]
_NOT_CELLS = {"figures", "evidence", "encoding", "seal"}
_BY_USERS_NAMES = ("psi_", "coefficients_")
_OF_SPECIFICATIONS = ("coefficients", "terms", "interpretations")
_OF_OUTCOMES = ("deciles", "levels", "segments", "grades")


def tables_of(report: Report) -> dict[str, list[Row]]:
    """A table that does not apply is empty."""
    record = report.model_dump()
    findings = record["findings"]
    own = _of_audit(record) if record["kind"] == "audit" else _of_night(record)
    tables = {
        "summary": [
            {key: record[key] for key in ("title", "owner", "verdict", "reason", "intended_use", "limitations")}
            | {key: record.get(key) for key in ("proposed", "recommended")}
            | {key: record["data"][key] for key in ("name", "sha256", "rows_read", "rows_used")}
            | {"created": record["provenance"]["created"]}
        ],
        "findings": [_without(each, "rows", "numbers", "comments") for each in findings],
        "comments": [comment | _about(each) for each in findings for comment in each["comments"]],
        "evidence": [cell for each in findings for cell in _evidence(each)],
        "rows": [_about(each) | {"row": row} for each in findings for row in each["rows"]],
        **own,
        "columns": record["data"]["columns"],
        "dropped": [{"reason": reason, "rows": rows} for reason, rows in record["data"]["dropped"].items()],
        "waivers": record["waivers"],
        "overrides": record["overrides"],
    }
    return {name: [dict(_cells(row)) for row in rows] for name, rows in tables.items()}


def _of_audit(record: Row) -> dict[str, list[Row]]:
    specs = {each["name"]: each for each in record["specifications"]}
    tests = {name: test for name, each in specs.items() if (test := each["validation"]["test"])}

    def by_spec(parts: Mapping[str, Iterable[Row]]) -> list[Row]:
        return [{"spec": name, **row} for name, rows in parts.items() for row in rows]

    listed = {key: by_spec({name: each[key] for name, each in specs.items()}) for key in _OF_SPECIFICATIONS}
    for row in listed["coefficients"]:
        row |= {"se": row["se"].get(specs[row["spec"]]["se_type"])} | {
            f"se_{kind}": se for kind, se in row["se"].items()
        }
    samples = [
        ({"spec": name, "sample": sample}, own)
        for name, each in specs.items()
        for sample, own in each["outcomes"].items()
        if own
    ]
    bins = {
        name: [
            {"term": term["term"], "information_value": term["information_value"], **row}
            for term in each["woe"]
            for row in term["bins"]
        ]
        for name, each in specs.items()
    }
    return {
        "candidates": record["comparison"]["candidates"],
        "pairs": record["comparison"]["pairs"],
        "specifications": [
            {key: each[key] for key in ("name", "formula", "expanded_formula", "family", "link", "se_type")}
            | each["fit"]
            for each in specs.values()
        ],
        **listed,
        "validation": by_spec({name: [each["validation"]] for name, each in specs.items()}),
        "tests": by_spec(
            {name: [{"test": key, **test} for key, test in each["tests"].items()] for name, each in specs.items()}
        ),
        "influence": by_spec({name: each["influence"]["rows"] for name, each in specs.items()}),
        **_of_outcomes(samples),
        "woe": by_spec(bins),
        "drift": by_spec({name: test["drift"] for name, test in tests.items()}),
        "drift_bins": by_spec({name: _bins(test["drift"]) for name, test in tests.items()}),
        "forecasts": by_spec({name: test["forecasts"] for name, test in tests.items()}),
    }


def _of_night(record: Row) -> dict[str, list[Row]]:
    return {
        **{key: record[key] for key in ("changes", "scores", "coefficients")},
        **_of_outcomes([({}, record["outcomes"])] if record["outcomes"] else []),
        "drift": record["columns"],
        "drift_bins": _bins(record["columns"]),
        "history": [_without(run, "standing") for run in record["history"]],
    }


def _of_outcomes(samples: list[tuple[Row, Row]]) -> dict[str, list[Row]]:
    parts = {key: [about | row for about, own in samples for row in own[key]] for key in _OF_OUTCOMES}
    return {"outcomes": [about | _without(own, *_OF_OUTCOMES) for about, own in samples], **parts}


def _bins(changes: Iterable[Row]) -> list[Row]:
    return [{"name": change["name"], **row} for change in changes for row in change["bins"]]


def _about(finding: Row) -> Row:
    return {"spec": finding["spec"], "check": finding["check"], "status": finding["status"]}


def _evidence(finding: Row) -> Iterator[Row]:
    """Each check's table has columns of its own, so they share one table with a row for each cell."""
    evidence = finding["evidence"] or {"rows": []}
    for subject, *values in evidence["rows"]:
        for heading, value in zip(evidence["headings"][1:], values, strict=True):
            yield _about(finding) | {"subject": subject, "measure": heading["label"], "value": value}


def _without(row: Row, *keys: str) -> Row:
    return {key: value for key, value in row.items() if key not in keys}


def _cells(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested keys are joined by an underscore. Nested tables are left to tables of their own."""
    for key, value in row.items():
        if key in _NOT_CELLS and prefix not in _BY_USERS_NAMES:
            continue
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}_")
        elif key == "ci" and prefix not in _BY_USERS_NAMES:
            yield from zip((f"{prefix}ci_low", f"{prefix}ci_high"), value, strict=True)
        elif not isinstance(value, list | tuple):
            yield prefix + key, value
        elif value and isinstance(value[0], str):
            yield prefix + key, "; ".join(value)
