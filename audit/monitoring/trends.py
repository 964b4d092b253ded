"""Error, drift and coefficients over the runs."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from audit.checks.outcomes.input_drift import CHECK as INPUT_DRIFT
from audit.common import prose
from audit.monitoring.window import baseline_loss
from audit.plots import marks
from audit.records.figures import Figure, Layer, Panel
from audit.records.monitoring import Baseline, Run

_PANELS = 3

Series = Sequence[float | None]


def trend_figures(runs: Sequence[Run], baseline: Baseline, loss_name: str) -> list[Figure]:
    if len(runs) < 2:
        return []
    figures = (_error(runs, baseline, loss_name), _drift(runs, baseline), _coefficients(runs, baseline))
    return [figure for figure in figures if figure.panels]


def _panels(runs: Sequence[Run], y_label: str, series: Mapping[str, tuple[Series, float]]) -> list[Panel]:
    """One for each series that has a value, with a rule at its level."""
    days = [datetime.fromisoformat(run.created).timestamp() / 86_400 for run in runs]
    daily = len({int(day) for day in days}) == len(days) and days == sorted(days)
    panels = []
    for title, (values, level) in series.items():
        known = [(days[at] if daily else at + 1, value) for at, value in enumerate(values) if value is not None]
        if known:
            x, y = zip(*known, strict=True)
            layers: list[Layer] = [marks.level(level), marks.line(x, y), marks.points(x, y)]
            scale = {"x_scale": "date"} if daily else {"x_label": "Run"}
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
        look_for=f"The rule is the {loss_name} held out at sign-off. A step up is a break; a slope is ageing.",
        shows=f"It ranges from {prose.number(min(known, default=None))} to {prose.number(max(known, default=None))}, "
        f"against {prose.number(before)}.",
        panels=_panels(runs, loss_name, series),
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
        look_for="The population stability index of the columns that moved most. From the rule up, a shift matters.",
        shows=f"The rule is reached by {prose.listing(passed)}." if passed else "None reaches the rule.",
        panels=_panels(runs, "PSI", {name: (series[name], level) for name in shown}),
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
        look_for="The rule is the signed coefficient. Refits should scatter about it.",
        shows=f"These have strayed furthest for their standard errors: {prose.listing(shown)}.",
        panels=_panels(runs, "Coefficient", {name: series[name] for name in shown}),
    )
