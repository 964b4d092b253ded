"""The numbers that a reviewer looks for first."""

from audit.common import prose
from audit.records.monitoring import MonitorReport
from audit.records.outcomes import Outcomes
from audit.records.report import Audit, Report
from audit.records.specification import Coefficient
from audit.report.numerals import figure
from audit.report.tables import outcomes
from audit.report.tables.outcomes import by_sample
from audit.report.tables.table import ReportTable, numbers, words

_MOST_FOCAL = 4


def _actual_over_expected(outcomes: Outcomes) -> float | None:
    is_amount = outcomes.actual is not None and outcomes.actual >= 0 and (outcomes.expected or 0) > 0
    is_signed = any((each.expected or 0) < 0 for each in outcomes.deciles) and outcomes.median_ratio is None
    return (
        (outcomes.actual or 0) / (outcomes.expected or 1)
        if is_amount and not (is_signed and outcomes.gini is None)
        else None
    )


def performance(report: Report) -> ReportTable:
    """Of the specification that the verdict is about, on each sample."""
    errors = []
    if isinstance(report, Audit):
        spec = report.specification(report.proposed)
        samples = by_sample(spec)
        held = {key.removeprefix("cv_"): value for key, value in spec.validation}
        scores = [dict(spec.validation.test or {}) if label == "Test file" else held for label in samples]
        if spec.family == "gaussian":
            errors = [
                numbers(f"RMSE of {spec.encoding.response}"[:40], (each.get("rmse") for each in scores)),
                numbers("On its own forecasts", (each.get("dynamic_rmse") for each in scores)),
                numbers("R²", (each.get("r2") for each in scores), "fixed", 3),
            ]
        name = report.proposed
    else:
        assert isinstance(report, MonitorReport)
        samples = outcomes.of_the_run(report)
        errors = [
            numbers(prose.capitalised(report.loss), [report.scores[0].loss] * len(samples) if report.scores else []),
            numbers("At sign-off", [report.baseline_loss] * len(samples)),
        ]
        name = report.baseline.spec
    rows = list(samples.values())
    columns = [
        words(name, samples, 24),
        numbers("Rows", (each.n for each in rows), "count"),
        *errors,
        numbers("AUC", (each.auc for each in rows), "fixed", 3),
        numbers("Gini", (each.gini for each in rows), "fixed", 3),
        numbers("Actual / expected", map(_actual_over_expected, rows), "fixed", 2),
    ]
    return ReportTable("", columns if rows else [])


def _focal(report: Report) -> list[Coefficient]:
    if not isinstance(report, Audit) or not (report.plan.focal or report.plan.purpose == "inference"):
        return []
    spec = report.specification(report.proposed)
    terms = {term.name for term in spec.terms if term.focal}
    return [each for each in spec.coefficients if each.term in terms and each.estimate is not None]


def focal_estimates(report: Report) -> ReportTable:
    focal = _focal(report)
    rows = focal[:_MOST_FOCAL]
    ratio_name = report.specification(report.proposed).ratio_name if isinstance(report, Audit) else None
    columns = [
        words("Focal coefficient", (each.name for each in rows), 48),
        numbers("Estimate", (each.estimate for each in rows)),
        numbers("Lower 95%", (each.ci[0] for each in rows)),
        numbers("Upper 95%", (each.ci[1] for each in rows)),
        numbers("p", (each.p_value for each in rows), "p"),
        numbers(ratio_name or "", (each.ratio.estimate if each.ratio else None for each in rows), digits=3),
    ]
    return ReportTable("", columns, f"The first {len(rows)} of {len(focal)}." if focal[_MOST_FOCAL:] else "")


def in_words(report: Report) -> list[str]:
    """The same numbers, for the terminal and a ticket."""
    lines = []
    if shown := performance(report).shown:
        labels, _, *columns = shown
        for place, label in enumerate(labels.values):
            values = [(each, each.values[place]) for each in columns]
            figures = [
                f"{each.heading} {figure(value, each.kind, each.digits)}"
                for each, value in values
                if isinstance(value, float)
            ]
            lines += [f"{labels.heading}, {str(label).lower()}: {'; '.join(figures)}."] if figures else []
    for each in _focal(report)[:_MOST_FOCAL]:
        interval = f" (95% interval {figure(each.ci[0])} to {figure(each.ci[1])})" if each.ci[0] is not None else ""
        lines.append(f"The coefficient of {each.name} is {figure(each.estimate)}{interval}.")
    return [line.replace("−", "-") for line in lines]
