"""One term's own relation with the response."""

import numpy as np

from audit.common import prose
from audit.fitting.fit import Fit
from audit.formula.design import Term
from audit.plots import marks
from audit.records.figures import Figure, Panel


def partial_figure(fit: Fit, term: Term) -> Figure:
    """The partial-residual and added-variable plots of a term with one column."""
    subsample = fit.subsample
    column = int(term.columns[0])
    x = subsample.x[column]
    slope = fit.beta[column]
    working = subsample.working
    residuals = working.residuals / working.root_weights
    influence = subsample.to_coefficients[column] @ working.q
    unique = influence / max(influence @ influence, 1e-300)
    panels = []
    hidden = 0
    for title, label, values, noise in (
        ("Partial residuals", term.name, x, residuals),
        ("Added variable", f"{term.name}, given the others", unique, working.residuals),
    ):
        y = slope * values + noise
        shown = marks.unremote(values) & marks.unremote(noise)
        ends = marks.snapped([values[shown].min(), values[shown].max()])
        hidden = max(hidden, int((~shown).sum()))
        grid, mean, _ = marks.smooth(values[shown], y[shown])
        layers = [
            *marks.cloud(values[shown], y[shown]),
            marks.line(ends, slope * ends, "reference", "As fitted"),
            marks.line(grid, mean, label="Smoother"),
        ]
        panels.append(Panel(title=title, x_label=label, y_label="Term plus residual", layers=layers))
    near = marks.unremote(x)
    grid, mean, _ = marks.smooth(x[near], residuals[near])
    gap = float(np.abs(mean).max(initial=0))
    return Figure(
        name="partial-residuals",
        title=f"The shape of {term.name}",
        look_for="If the term has the right shape, the smoother follows the fitted line.",
        shows=f"On the left they part by up to {prose.number(gap, 2)}.{marks.remote_note(hidden)}",
        panels=panels,
    )
