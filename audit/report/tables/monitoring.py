"""A night beside its baseline, and beside the nights before it."""

from audit.common import prose
from audit.records.findings import ALARMS
from audit.records.monitoring import MonitorReport
from audit.report import selection
from audit.report.numerals import day
from audit.report.tables.table import ReportTable, note, numbers, rest, words


def scores(report: MonitorReport) -> ReportTable:
    rows = report.scores
    columns = [
        words("Rows", (each.label for each in rows)),
        numbers("In scope", (each.rows for each in rows), "count"),
        numbers("Predicted", (each.predicted for each in rows), "count"),
        numbers("Outcome known", (each.scored for each in rows), "count"),
        numbers("Mean prediction", (each.mean_prediction for each in rows)),
        numbers(prose.capitalised(report.loss), (each.loss for each in rows)),
        numbers("Times that at sign-off", (each.ratio for each in rows), "fixed", 2),
    ]
    return ReportTable("The frozen model on these rows", columns)


def refitted(report: MonitorReport, full: bool) -> ReportTable:
    rows = report.coefficients if full else selection.main_coefficients(report.coefficients, 16)
    columns = [
        words("Coefficient", (each.name for each in rows)),
        numbers("At sign-off", (each.baseline for each in rows)),
        numbers("Refitted", (each.refit for each in rows)),
        numbers("Change", (each.change for each in rows), "change"),
        numbers("p", (each.p_value for each in rows), "p"),
    ]
    remarks = note(
        "The refit is for comparison only; the baseline never moves.",
        "The p-values make no allowance for the number of coefficients.",
        rest(len(rows), len(report.coefficients), "coefficient"),
    )
    return ReportTable("Coefficients, frozen and refitted to these rows", columns, remarks)


def runs(report: MonitorReport, full: bool, most: int = 14) -> ReportTable:
    rows = report.history[::-1][: None if full else most]
    alarms = ([check for check, status in each.statuses.items() if status in ALARMS] for each in rows)
    columns = [
        words("Run (UTC)", (f"{day(each.created)}, {each.created[11:16]}" for each in rows)),
        words("File", (each.data_name for each in rows), 40),
        numbers("Rows", (each.rows for each in rows), "count"),
        numbers(prose.capitalised(report.loss), (each.loss for each in rows)),
        numbers("On the newest rows", (each.newer_loss for each in rows)),
        words("Verdict", (each.verdict for each in rows)),
        words("Alarms", (prose.listing(checks, 4) for checks in alarms)),
    ]
    return ReportTable("The latest runs, this one first", columns, rest(len(rows), len(report.history), "run"), [True])
