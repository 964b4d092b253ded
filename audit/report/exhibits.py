"""The pictures and tables that show each finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from audit.records.figures import Figure, Layer, Panel
from audit.records.findings import Finding
from audit.records.monitoring import MonitorReport
from audit.records.report import Audit, Report
from audit.report import selection
from audit.report.tables import coefficients, fit, inputs, monitoring, outcomes
from audit.report.tables.table import ReportTable, of_evidence

_OF_PREDICTIONS = ("calibration", "lift", "over-time", "residuals")
# For each check, the report's own figures that show its fault, the best first.
_FIGURES = {
    "linearity": ("binned-residuals", "residuals"),
    "heteroscedasticity": ("residuals", "scale-location"),
    "normality": ("qq",),
    "influence": ("leverage",),
    "cluster-influence": ("added-variable",),
    "expected-signs": ("added-variable",),
    "sign-reversal": ("added-variable",),
    "stability": ("added-variable", "leverage"),
    "overdispersion": ("qq", "residuals"),
    "excess-zeros": ("qq", "residuals"),
    "calibration": _OF_PREDICTIONS,
    "frozen-bias": _OF_PREDICTIONS,
    "frozen-error": ("error-over-time", *_OF_PREDICTIONS),
    "holdout-error": ("over-time", "lift", "calibration"),
    "discrimination": ("roc", "lorenz"),
    "baseline-skill": ("roc", "lorenz", "over-time", "lift", "pairs"),
    "leakage": ("roc", "pairs"),
    "data-quality": ("pairs",),
    "coefficient-drift": ("coefficients-over-time",),
}
_ON_NEW_ROWS = ("holdout-error", "discrimination")


@dataclass(frozen=True)
class _Plotted:
    """Columns of a finding's own table, to be drawn."""

    columns: slice
    x_label: str
    look_for: str
    mark: tuple[float, str] | None = None


_RATIOS = _Plotted(
    slice(3, 4), "Ratio of standard errors", "A ratio above 1 means that the interval is too narrow.", (1, "Equal")
)
_PLOTTED = {
    "cluster-dependence": _RATIOS,
    "interval-coverage": _Plotted(
        slice(1, None), "Share covered", "A sound interval covers 95% of the time.", (0.95, "95%")
    ),
    "collinearity": _Plotted(
        slice(1, 2), "VIF", "The interval widens with the square root of the VIF.", (1, "No overlap")
    ),
    "grade-backtest": _Plotted(slice(2, 4), "Rate", "Each grade's actual rate should be near the predicted one."),
    "missingness": _Plotted(slice(1, 3), "Share of rows", "The shares should stay alike."),
}


@dataclass(frozen=True)
class Exhibits:
    figures: list[Figure]
    table: ReportTable | None


def of(report: Report, finding: Finding, shown: Sequence[Figure] = ()) -> Exhibits:
    """A figure that is already `shown` is used again only if no other will do."""
    table = of_evidence(finding.evidence) if finding.evidence else _standing_table(report, finding)
    if finding.figures:
        return Exhibits(list(finding.figures), table)
    everything = _figures_about(report, finding)
    fitting = [each for name in _FIGURES.get(finding.check, ()) for each in everything if each.name == name]
    fresh = [each for each in fitting if not is_among(each, shown)]
    return Exhibits((fresh or fitting)[:1] or _drawn(finding), table)


def is_among(figure: Figure, shown: Sequence[Figure]) -> bool:
    return any(figure is other for other in shown)


def _figures_about(report: Report, finding: Finding) -> list[Figure]:
    if isinstance(report, MonitorReport):
        return [*report.figures, *(report.outcomes.figures if report.outcomes else ())]
    assert isinstance(report, Audit)
    spec = report.specification(finding.spec or report.proposed)
    samples = list(outcomes.by_sample(spec).values())
    if finding.check in _ON_NEW_ROWS or "n the test file" in finding.consequence:
        samples.reverse()
    return [*(figure for sample in samples for figure in sample.figures), *spec.figures, *report.data.figures]


def _standing_table(report: Report, finding: Finding) -> ReportTable | None:
    """For a check with no table of its own, the part of the report that holds its numbers."""
    if finding.check == "missing-rows":
        return inputs.dropped_rows(report)
    if isinstance(report, MonitorReport):
        if finding.check in ("row-count", "stale-data"):
            return monitoring.runs(report, False, most=5)
        if finding.check == "input-range":
            return inputs.numeric_columns(report, False)
        return monitoring.scores(report) if finding.check in ("frozen-error", "frozen-bias") else None
    assert isinstance(report, Audit)
    spec = report.specification(finding.spec or report.proposed)
    if finding.check in ("overfit", "baseline-skill", "holdout-error", "unscored-rows", "extrapolation", "challenger"):
        return fit.validation(spec)
    if finding.check in ("rank", "separation", "expected-signs", "events-per-parameter"):
        named = [each for each in spec.coefficients if each.note or each.name in finding.consequence]
        return coefficients.estimates(spec.model_copy(update={"coefficients": (named or spec.coefficients)[:8]}))
    return None


def _drawn(finding: Finding) -> list[Figure]:
    plotted = _PLOTTED.get(finding.check)
    if plotted is None or finding.evidence is None:
        return []
    evidence = finding.evidence
    names, *_ = columns = list(zip(*evidence.rows, strict=True)) or [()]
    series = {
        heading.label: values
        for heading, values in list(zip(evidence.headings, columns, strict=False))[plotted.columns]
    }
    panel = _dots(list(map(str, names)), series, plotted.x_label, plotted.mark)
    return (
        [Figure(name=finding.check, title=evidence.title, look_for=plotted.look_for, shows="", panels=[panel])]
        if names
        else []
    )


def _dots(
    names: list[str], series: Mapping[str, Sequence[str | float | None]], x_label: str, mark: tuple[float, str] | None
) -> Panel:
    layers = [Layer(kind="rule", role="reference", x=[mark[0]], label=mark[1])] if mark else []
    for label, values in series.items():
        known = {row: value for row, value in enumerate(values) if isinstance(value, float | int)}
        layers.append(Layer(kind="intervals", role="fit", label=label, x=list(known.values()), y=list(known)))
    return Panel(x_label=x_label, categories=names, layers=layers)


def side_by_side(audit: Audit, most: int) -> list[Figure]:
    """Each leading candidate's QQ plot in one figure, and its residuals against fitted values in another."""
    specifications = [audit.specification(each.name) for each in selection.leading(audit, most)]
    figures = []
    for name, title in (("qq", "Normal QQ plots"), ("residuals", "Residuals against fitted values")):
        own = {spec.name: each for spec in specifications for each in spec.figures if each.name == name}
        panels = [figure.panels[0].model_copy(update={"title": candidate}) for candidate, figure in own.items()]
        if len(panels) > 1:
            look_for = next(iter(own.values())).look_for
            figures.append(
                Figure(name=name, title=f"{title}, by candidate", look_for=look_for, shows="", panels=panels)
            )
    return figures
