"""One term's own relation with the response."""

import numpy as np

from audit import prose
from audit.fitting.fit import Fit
from audit.formula.design import Term
from audit.plots import marks
from audit.records.figures import Figure, Panel


def partial_figure(fit: Fit, term: Term) -> Figure:
    """The partial-residual and added-variable plots of a term with one column."""
    probe, column = fit.probe, int(term.columns[0])
    x, slope, working = probe.x[column], fit.solution.beta[column], probe.working
    residuals = working.residuals / working.root_weights
    influence = probe.to_coefficients[column] @ working.q
    unique = influence / max(influence @ influence, 1e-300)
    panels = []
    for title, label, values, noise in (
        ("Partial residuals", term.name, x, residuals),
        ("Added variable", f"{term.name}, given the others", unique, working.residuals),
    ):
        ends, y = np.array([values.min(), values.max()]), slope * values + noise
        shown = np.abs(noise) <= (np.inf if fit.family.least_squares else np.quantile(np.abs(noise), 0.99))
        grid, mean, _ = marks.smooth(values, y)
        layers = [
            *marks.cloud(values[shown], y[shown]),
            marks.line(ends, slope * ends, "reference", "As fitted"),
            marks.line(grid, mean, label="Smoother"),
        ]
        panels.append(Panel(title=title, x_label=label, y_label="Term plus residual", layers=layers))
    grid, mean, _ = marks.smooth(x, residuals)
    gap = float(np.abs(mean).max(initial=0))
    return Figure(
        name="partial-residuals",
        title=f"The shape of {term.name}",
        look_for="If the term has the right shape, the smoother follows the fitted line.",
        shows=f"On the left they part by up to {prose.number(gap, 2)}.",
        panels=panels,
    )
