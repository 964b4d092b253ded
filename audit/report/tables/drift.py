"""How the inputs of a test file or a night have moved."""

from collections.abc import Sequence

from audit.records.outcomes import ColumnChange
from audit.report.tables.table import ReportTable, note, numbers, rest, words

_BRIEF_ROWS = 24
_BRIEF_BINNED = 2
_SHIFTED = 0.05  # the PSI from which a column's bins are shown


def drift(changes: Sequence[ColumnChange], when: str, full: bool) -> ReportTable:
    rows = changes[: None if full else 12]
    columns = [
        words("Column", (each.name for each in rows)),
        numbers("PSI", (each.psi for each in rows), "fixed", 3),
        numbers("p", (each.p_value for each in rows), "p"),
        numbers(f"Mean {when}", (each.baseline_mean for each in rows)),
        numbers("Mean now", (each.mean for each in rows)),
        numbers(f"Missing {when}", (each.baseline_missing for each in rows), "percent"),
        numbers("Missing now", (each.missing for each in rows), "percent"),
    ]
    remarks = note(
        "PSI is the population stability index, minus what chance alone would give.",
        "The p-values make no allowance for the number of columns.",
        rest(len(rows), len(changes), "column"),
    )
    return ReportTable("Inputs and predictions, the most drifted first", columns, remarks)


def drift_bins(changes: Sequence[ColumnChange], when: str, full: bool) -> ReportTable:
    shown = changes if full else [each for each in changes if (each.psi or 0) >= _SHIFTED][:_BRIEF_BINNED]
    rows = [(change.name, each) for change in shown for each in change.bins[: None if full else _BRIEF_ROWS]]
    columns = [
        words("Column", (name for name, _ in rows), 40),
        words("Bin", (each.label for _, each in rows), 60),
        numbers(f"Share {when}", (each.baseline_share for _, each in rows), "percent"),
        numbers("Share now", (each.share for _, each in rows), "percent"),
    ]
    return ReportTable("The bins behind the PSI", columns)
