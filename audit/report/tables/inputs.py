"""What went into a run: the data's columns, and the plan's thresholds."""

from collections.abc import Sequence

from audit.records.report import Audit, ColumnSummary, Report
from audit.report.numerals import day
from audit.report.tables.table import ReportColumn, ReportTable, numbers, rest, words
from audit.report.text import clip

_SHOWN_LEVELS = 5


def numeric_columns(report: Report, full: bool) -> ReportTable:
    numeric = [each for each in report.data.columns if each.type == "number"]
    rows = numeric[: None if full else 30 if isinstance(report, Audit) else 10]
    columns = [
        *_identities(rows),
        numbers("Mean", (each.mean for each in rows)),
        numbers("SD", (each.sd for each in rows)),
        numbers("Minimum", (each.minimum for each in rows), "plain"),
        numbers("Median", (each.median for each in rows), "plain"),
        numbers("Maximum", (each.maximum for each in rows), "plain"),
    ]
    return ReportTable("Numeric columns", columns, rest(len(rows), len(numeric), "column"))


def other_columns(report: Report, full: bool) -> ReportTable:
    others = [each for each in report.data.columns if each.type != "number"]
    rows = others[: None if full else 20]
    columns = [
        *_identities(rows),
        numbers("Distinct", (each.distinct for each in rows), "count"),
        words("Values (rows)", map(_values, rows)),
    ]
    return ReportTable("Other columns", columns, rest(len(rows), len(others), "column"))


def _identities(rows: Sequence[ColumnSummary]) -> list[ReportColumn]:
    return [
        words("Column", (each.name for each in rows)),
        words("Role", (each.role for each in rows)),
        numbers("Missing", (each.missing for each in rows), "count"),
    ]


def _values(column: ColumnSummary) -> str:
    if column.type == "date":
        return f"{day(column.minimum)} to {day(column.maximum)}"
    commonest = sorted(column.levels, key=lambda level: -level.rows)[:_SHOWN_LEVELS]
    listed = ", ".join(f"{clip(level.label, 30)} ({level.rows:,})" for level in commonest)
    return listed + (", …" if column.levels[_SHOWN_LEVELS:] else "")


def dropped_rows(report: Report) -> ReportTable:
    dropped = report.data.dropped
    columns = [
        words("Reason", dropped, 60),
        numbers("Rows", dropped.values(), "count"),
        numbers("Share", (rows / report.data.rows_read for rows in dropped.values()), "percent"),
    ]
    return ReportTable("Rows left out", columns)


def row_names(report: Report, names: Sequence[str]) -> str:
    """How to find a row from its name."""
    if any(name.startswith("line ") for name in names):
        return f"A line is a line of {report.data.name}, as a text editor numbers it. The header counts as a line."
    if any(name.startswith("row ") for name in names):
        return "Rows are numbered as in the spreadsheet or, in other sources, from 1."
    return ""


def overrides(report: Report) -> ReportTable:
    rows = report.overrides
    columns = [
        words("Check", (each.check for each in rows)),
        words("Threshold", (each.threshold for each in rows)),
        numbers("Default", (each.default for each in rows), "stated"),
        numbers("In this plan", (each.value for each in rows), "stated"),
    ]
    return ReportTable("Overridden thresholds", columns)
