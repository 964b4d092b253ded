"""Error, drift and coefficients over the runs."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from audit.checks.outcomes.input_drift import CHECK as INPUT_DRIFT
from audit.common import prose
from audit.monitoring.signed_loss import baseline_loss
from audit.plots import marks
from audit.records.figures import Figure, Layer, Panel
from audit.records.monitoring import Baseline, Run

_PANELS = 3
_SHORTEST_DATED_DAYS = 1 / 24  # runs that are closer together are only numbered

Series = Sequence[float | None]


def trend_figures(runs: Sequence[Run], baseline: Baseline, loss_name: str) -> list[Figure]:
    if len(runs) < 2:
        return []
    figures = (_error(runs, baseline, loss_name), _drift(runs, baseline), _coefficients(runs, baseline))
    return [figure for figure in figures if figure.panels]


def _panels(runs: Sequence[Run], y_label: str, series: Mapping[str, tuple[Series, float]], mark: str) -> list[Panel]:
    """One for each series that has a value, with a line at its level, which `mark` names."""
    times = [datetime.fromisoformat(run.created) for run in runs]
    days = [time.timestamp() / 86_400 for time in times]
    first, last = (f"{time.day} {time:%b %Y}" for time in (min(times), max(times)))
    dates = first if first == last else f"{first} to {last}"
    dated = max(days) - min(days) >= _SHORTEST_DATED_DAYS
    scale = {"x_scale": "date", "x_label": f"{dates}, UTC"} if dated else {"x_label": f"Run, on {dates}"}
    panels = []
    for title, (values, level) in series.items():
        known = [(days[at] if dated else at + 1, value) for at, value in enumerate(values) if value is not None]
        if known:
            x, y = zip(*sorted(known), strict=True)
            layers: list[Layer] = [marks.level(level, mark), marks.line(x, y, label="Runs"), marks.points(x, y)]
            panels.append(Panel.model_validate({"title": title, "y_label": y_label, "layers": layers, **scale}))
    return panels


def _error(runs: Sequence[Run], baseline: Baseline, loss_name: str) -> Figure:
    before = baseline_loss(baseline)
    losses = [run.loss for run in runs]
    series = {"All rows": (losses, before), "The newest rows": ([run.newer_loss for run in runs], before)}
    known = [loss for loss in losses if loss is not None]
    return Figure(
        name="error-over-time",
        title="The frozen model's error over time",
        look_for="A sudden step up suggests a fault in the data. A slow rise suggests that the model is ageing.",
        shows=f"It ranges from {prose.number(min(known, default=None))} to {prose.number(max(known, default=None))}, "
        f"against {prose.number(before)}.",
        panels=_panels(runs, loss_name, series, "Sign-off"),
    )


def _drift(runs: Sequence[Run], baseline: Baseline) -> Figure:
    level = baseline.plan.thresholds.get(INPUT_DRIFT.name, {}).get("warn", INPUT_DRIFT.thresholds["warn"])
    series = {name: [run.psi.get(name) for run in runs] for name in dict.fromkeys(n for run in runs for n in run.psi)}
    peaks = {name: max(value or 0 for value in values) for name, values in series.items()}
    shown = sorted(series, key=lambda name: -peaks[name])[:_PANELS]
    passed = [name for name in series if peaks[name] >= level]
    return Figure(
        name="drift-over-time",
        title="Drift over time",
        look_for="The population stability index of the columns that moved most. Above the line, a shift matters.",
        shows=f"The line is reached by {prose.listing(passed)}." if passed else "None reaches the line.",
        panels=_panels(runs, "PSI", {name: (series[name], level) for name in shown}, "Warning"),
    )


def _coefficients(runs: Sequence[Run], baseline: Baseline) -> Figure:
    focal = [each for each in baseline.model.coefficients if each.focal]
    series = {each.name: ([run.coefficients.get(each.name) for run in runs], each.estimate) for each in focal}
    units = {each.name: each.se or abs(each.estimate) or 1.0 for each in focal}

    def furthest(name: str) -> float:
        values, frozen = series[name]
        return max((abs(value - frozen) for value in values if value is not None), default=-1) / units[name]

    shown = sorted(series, key=furthest, reverse=True)[:_PANELS]
    return Figure(
        name="coefficients-over-time",
        title="Refitted coefficients over time",
        look_for="Refits should scatter about the signed coefficient.",
        shows=f"These have strayed furthest for their standard errors: {prose.listing(shown)}.",
        panels=_panels(runs, "Coefficient", {name: series[name] for name in shown}, "Signed"),
    )
