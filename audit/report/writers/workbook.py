"""A report's tables as an Excel workbook. Text is written as text, so none of it becomes a formula or a link."""

from datetime import date, datetime
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook

from audit.records.report import Report
from audit.report.ownership import Origin
from audit.report.tables.tidy import Row, tables_of

_SHEET_ROWS = 1_048_575  # under the heading
_WIDEST = 60


def workbook(report: Report, kind: str) -> bytes:
    file = BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        created = datetime.fromisoformat(report.provenance.created).replace(tzinfo=None)
        author = Origin.of(kind, report.provenance.plan_sha256).mark
        book.set_properties({"title": report.title, "author": author, "created": created})
        for name, rows in tables_of(report).items():
            for part, start in enumerate(range(0, len(rows), _SHEET_ROWS)):
                _add_sheet(book, f"{name} {part + 1}" if part else name, rows[start : start + _SHEET_ROWS])
    return file.getvalue()


def _add_sheet(book: Any, name: str, rows: list[Row]) -> None:
    sheet = book.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    bold = book.add_format({"bold": True})
    dated = book.add_format({"num_format": "yyyy-mm-dd"})
    columns = dict.fromkeys(key for row in rows for key, value in row.items() if value is not None)
    for column, key in enumerate(key for key in dict.fromkeys(key for row in rows for key in row) if key in columns):
        values = [row.get(key) for row in rows]
        widest = max(len(key), 10, *(len(value) for value in values if isinstance(value, str)))
        sheet.set_column(column, column, min(widest + 2, _WIDEST))
        sheet.write_string(0, column, key, bold)
        for line, value in enumerate(values, 1):
            match value:
                case str():
                    sheet.write_string(line, column, value)
                case bool():
                    sheet.write_boolean(line, column, value)
                case date():
                    sheet.write_datetime(line, column, value, dated)
                case int() | float():
                    sheet.write_number(line, column, value)
