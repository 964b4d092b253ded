"""One term's own relation with the response."""

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats, Mask
from audit.fitting.fit import Fit
from audit.formula.design import Term
from audit.plots import marks
from audit.records.figures import Figure, Panel

_MOST_ADDED = 3


def _panel(title: str, label: str, values: Floats, noise: Floats, slope: float) -> tuple[Panel, int]:
    """With the number of rows that lie off its scale."""
    y = slope * values + noise
    shown = marks.unremote(values) & marks.unremote(noise)
    ends = marks.snapped([values[shown].min(), values[shown].max()])
    grid, mean, _ = marks.smooth(values[shown], y[shown])
    layers = [
        *marks.cloud(values[shown], y[shown]),
        marks.line(ends, slope * ends, "reference", "As fitted"),
        marks.line(grid, mean, label="Smoother"),
    ]
    return Panel(title=title, x_label=label, y_label="Term plus residual", layers=layers), int((~shown).sum())


def _added_variable(fit: Fit, column: int, title: str) -> tuple[Panel, int]:
    working = fit.subsample.working
    influence = fit.subsample.to_coefficients[column] @ working.q
    unique = influence / max(influence @ influence, 1e-300)
    return _panel(title, f"{fit.design.names[column]}, given the others", unique, working.residuals, fit.beta[column])


def added_variable_figures(fit: Fit, focal: Mask) -> list[Figure]:
    columns = np.flatnonzero(focal)[:_MOST_ADDED] if fit.regular and not fit.penalised else ()
    drawn = [_added_variable(fit, int(column), fit.design.names[column]) for column in columns]
    if not drawn:
        return []
    figure = Figure(
        name="added-variable",
        title="Added-variable plot" + "s" * (len(drawn) > 1),
        look_for="The other terms are taken out, so the slope is the coefficient. It should not rest on a few points.",
        shows=marks.remote_note(max(hidden for _, hidden in drawn)).strip(),
        panels=[panel for panel, _ in drawn],
    )
    return [figure]


def partial_figure(fit: Fit, term: Term) -> Figure:
    """The partial-residual and added-variable plots of a term with one column."""
    subsample = fit.subsample
    column = int(term.columns[0])
    x = subsample.x[column]
    residuals = subsample.working.residuals / subsample.working.root_weights
    drawn = [
        _panel("Partial residuals", term.name, x, residuals, fit.beta[column]),
        _added_variable(fit, column, "Added variable"),
    ]
    panels = [panel for panel, _ in drawn]
    hidden = max(hidden for _, hidden in drawn)
    near = marks.unremote(x)
    _, mean, _ = marks.smooth(x[near], residuals[near])
    gap = float(np.abs(mean).max(initial=0))
    return Figure(
        name="partial-residuals",
        title=f"The shape of {term.name}",
        look_for="If the term has the right shape, the smoother follows the fitted line.",
        shows=f"On the left they part by up to {prose.number(gap, 2)}.{marks.remote_note(hidden)}",
        panels=panels,
    )
