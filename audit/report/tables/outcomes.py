"""Actual against expected."""

from collections.abc import Mapping, Sequence

from audit.common import prose
from audit.records.monitoring import MonitorReport
from audit.records.outcomes import Outcomes, Segment, Tally
from audit.records.specification import Specification, TestScore
from audit.report.tables.table import ReportColumn, ReportTable, note, numbers, rest, words

_BRIEF_ROWS = 24


def by_sample(spec: Specification) -> dict[str, Outcomes]:
    first = "Held out" if spec.encoding.fixed is None else "Audited rows"
    samples = {first: spec.outcomes.development, "Test file": spec.outcomes.test}
    return {label: each for label, each in samples.items() if each}


def _tallied(rows: Sequence[Tally]) -> list[ReportColumn]:
    uneven = any(each.exposure != each.n for each in rows)
    whole = all(float(each.actual or 0).is_integer() for each in rows)
    positive = all((each.expected or 0) > 0 and (each.actual or 0) >= 0 for each in rows)
    return [
        numbers("Rows", (each.n for each in rows), "count"),
        numbers("Exposure", (each.exposure if uneven else None for each in rows)),
        numbers("Actual", (each.actual for each in rows), "count" if whole else "number"),
        numbers("Expected", (each.expected for each in rows), *(("fixed", 1) if whole else ("number", 4))),
        numbers(
            "Actual / expected",
            ((each.actual or 0) / (each.expected or 1) if positive else None for each in rows),
            "fixed",
            2,
        ),
    ]


def overall(samples: Mapping[str, Outcomes]) -> ReportTable:
    rows = list(samples.values())
    columns = [
        words("Sample", samples),
        *_tallied(rows),
        numbers("AUC", (each.auc for each in rows), "fixed", 3),
        numbers("SE", (each.auc_se for each in rows), "fixed", 3),
        numbers("Gini", (each.gini for each in rows), "fixed", 3),
        numbers("KS", (each.ks for each in rows), "fixed", 3),
        numbers("Brier", (each.brier for each in rows), "fixed", 4),
        numbers("Median ratio", (each.median_ratio for each in rows), "fixed", 3),
        numbers("Within 10%", (each.within_10_percent for each in rows), "percent"),
    ]
    remarks = note(
        rows and f"Actual and expected are sums of {rows[0].response}.",
        any(each.auc_se for each in rows) and "The SE of the AUC is DeLong’s.",
        any(each.median_ratio for each in rows) and "The ratio is of prediction to outcome.",
    )
    return ReportTable("Actual against expected", columns if rows else [], remarks)


def deciles(outcomes: Outcomes, sample: str) -> ReportTable:
    rows = outcomes.deciles if len(outcomes.deciles) > 1 else []
    return ReportTable(
        f"By rising prediction: {sample.lower()}", [words("Bin", map(str, range(1, len(rows) + 1))), *_tallied(rows)]
    )


def segments(listed: Sequence[Segment], title: str, sample: str, full: bool) -> ReportTable:
    largest = sorted(listed, key=lambda each: -each.n)[: None if full else _BRIEF_ROWS]
    rows = [each for each in listed if each in largest]
    columns = [
        words("Column", (each.column for each in rows), 40),
        words("Level", (each.level for each in rows), 40),
        *_tallied(rows),
        numbers("AUC", (each.auc for each in rows), "fixed", 3),
    ]
    return ReportTable(f"{title}: {sample.lower()}", columns, rest(len(rows), len(listed), "level"))


def grades(outcomes: Outcomes, sample: str) -> ReportTable:
    rows = outcomes.grades
    columns = [
        words("Grade", (each.grade for each in rows), 40),
        numbers("Share", (each.n / outcomes.n for each in rows), "percent"),
        *_tallied(rows),
        numbers("Predicted rate", ((each.expected or 0) / (each.exposure or 1) for each in rows), digits=3),
        numbers("Actual rate", ((each.actual or 0) / (each.exposure or 1) for each in rows), digits=3),
        numbers("Jeffreys p", (each.p_value for each in rows), "p"),
    ]
    remarks = note(
        any(each.p_value is not None for each in rows)
        and "A small p says that the predicted rate is too low; it is not adjusted for the number of grades.",
        f"The Herfindahl index of the shares is {prose.number(outcomes.herfindahl)}.",
    )
    return ReportTable(f"By grade: {sample.lower()}", columns, remarks)


def forecasts(test: TestScore, spec: Specification, full: bool) -> ReportTable:
    target = "outcome" if spec.family == "gaussian" else "mean"
    rows = test.forecasts[: None if full else _BRIEF_ROWS]
    columns = [
        words("Row", (each.row for each in rows), 40),
        numbers("Predicted", (each.predicted for each in rows)),
        numbers("Lower", (each.low for each in rows)),
        numbers("Upper", (each.high for each in rows)),
    ]
    remarks = note(
        any(each.low is not None for each in rows)
        and f"The 95% intervals are for the {target}, if the model holds there.",
        len(rows) < test.without_outcome
        and f"{len(rows)} of {test.without_outcome:,} rows; in Python, `result.predict` gives them all.",
    )
    return ReportTable("Predictions for the test rows that have no outcome", columns, remarks)


def information_values(spec: Specification) -> ReportTable:
    rows = spec.woe
    columns = [
        words("Term", (each.term for each in rows)),
        numbers("Bins", (len(each.bins) for each in rows), "count"),
        numbers("Information value", (each.information_value for each in rows), "fixed", 3),
    ]
    return ReportTable(
        "Information values",
        columns,
        "They are measured on the rows that the bins were learned from, so many bins flatter them.",
    )


def evidence_bins(spec: Specification, full: bool) -> ReportTable:
    listed = [(term.term, each) for term in spec.woe for each in term.bins]
    rows = listed[: None if full else 3 * _BRIEF_ROWS]
    columns = [
        words("Term", (term for term, _ in rows), 40),
        words("Bin", (each.label for _, each in rows), 40),
        numbers("Rows", (each.n for _, each in rows), "count"),
        numbers("Events", (each.events for _, each in rows), "count"),
        numbers("Rate", (each.events / each.n if each.n else None for _, each in rows), "percent"),
        numbers("Weight of evidence", (each.woe for _, each in rows), "fixed", 3),
    ]
    remarks = note(
        "A weight is the log of the bin’s share of non-events over its share of events.",
        rest(len(rows), len(listed), "bin"),
    )
    return ReportTable("Weights of evidence", columns, remarks)


def of_the_run(report: MonitorReport) -> dict[str, Outcomes]:
    if report.outcomes is None:
        return {}
    return {"This run" if report.outcomes.n >= report.scores[0].scored else "A sample of this run": report.outcomes}
