"""Pictures of the data itself."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats
from audit.plots import marks
from audit.records.figures import Figure, Panel
from audit.records.report import ColumnSummary
from audit.sampling.sample import Sample
from audit.tables.table import Numbers

_PREDICTORS = 3
_FACTORS = 3
_LEVELS = 12
_ROWS = 20_000


def overview_figures(sample: Sample, response: str, y: Floats, columns: Sequence[ColumnSummary]) -> list[Figure]:
    """`y` has a value for each row of the table."""
    return [figure for figure in (_pairs(sample, response, y, columns), _levels(response, columns)) if figure]


def _correlation(a: Floats, b: Floats) -> float:
    known = np.isfinite(a) & np.isfinite(b)
    a, b = (a, b) if known.all() else (a[known], b[known])
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 2 and np.ptp(a) and np.ptp(b) else 0.0


def _pairs(sample: Sample, response: str, y: Floats, columns: Sequence[ColumnSummary]) -> Figure | None:
    rows = sample.in_table(sample.shuffled[:_ROWS])
    table = sample.frame.table
    numeric = {
        summary.name: column.at(rows)
        for summary in columns
        if summary.role == "predictor" and summary.type == "number" and len(summary.cuts) > 2
        if isinstance(column := table.columns[summary.name], Numbers)
    }
    strongest = sorted(numeric, key=lambda name: -abs(_correlation(numeric[name], y[rows])))[:_PREDICTORS]
    if not strongest:
        return None
    whole = {**{name: numeric[name] for name in strongest}, response: y[rows]}
    values = {name: np.where(marks.unremote(column), column, np.nan) for name, column in whole.items()}
    hidden = int(np.any([np.isnan(values[name]) & ~np.isnan(whole[name]) for name in whole], axis=0).sum())
    pairs = [*((name, response) for name in strongest), *combinations(strongest, 2)]
    panels = []
    for across, up in pairs:
        # Without a smoother, a two-valued response is just two stripes.
        trend = [marks.line(*marks.smooth(values[across], values[up])[:2], label="Smoother")] if up == response else []
        layers = [*marks.cloud(values[across], values[up], most=600), *trend]
        panels.append(Panel(x_label=across, y_label=up, layers=layers))
    closest = prose.number(_correlation(numeric[strongest[0]], y[rows]), 2)
    return Figure(
        name="pairs",
        title="The main numeric columns in pairs",
        look_for="Look for curves, stray points and predictors that move together.",
        shows=f"{strongest[0]} correlates most with {response} (r = {closest}).{marks.remote_note(hidden)}",
        panels=panels,
    )


def _levels(response: str, columns: Sequence[ColumnSummary]) -> Figure | None:
    panels = []
    gaps = {}
    for column in columns:
        levels = [level for level in column.levels if level.mean_response is not None and column.role == "predictor"]
        levels = sorted(levels, key=lambda level: -level.rows)[:_LEVELS]
        levels.sort(key=lambda level: -(level.mean_response or 0))
        if len(levels) > 1:
            means = np.array([level.mean_response for level in levels])
            title = column.name + (f", {_LEVELS} largest levels" if len(column.levels) > _LEVELS else "")
            names = [level.label for level in levels]
            layers = [marks.intervals(means)]
            panels.append(Panel(title=title, x_label=f"Mean {response}", categories=names, layers=layers))
            gaps[column.name] = float(np.ptp(means))
    if not panels:
        return None
    widest = np.argsort([-gap for gap in gaps.values()], kind="stable")[:_FACTORS]
    name = list(gaps)[widest[0]]
    return Figure(
        name="level-means",
        title="Mean response by level",
        look_for="A factor whose levels differ little has little to add.",
        shows=f"The means differ most across {name}, by {prose.number(gaps[name])}.",
        panels=[panels[index] for index in widest],
    )
