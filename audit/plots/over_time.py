"""A fit along its time column."""

import numpy as np

from audit.fitting.fit import Fit
from audit.plots import marks
from audit.records.figures import Figure, Panel


def residuals_over_time(fit: Fit, mark: float | None = None) -> Figure:
    time = fit.sample.frame.time
    assert time is not None
    when = fit.sample.take(time.values)[fit.subsample.positions]
    scores = fit.residuals.normal_scores(fit.subsample.positions)
    layers = [*marks.smoothed_cloud(when, scores), marks.level(), *([] if mark is None else [marks.upright(mark)])]
    drift = np.abs(marks.smooth(when, scores)[1]).max(initial=0)
    return Figure(
        name="residuals-over-time",
        title="Residuals over time",
        look_for="Independent residuals show no runs, waves or steps.",
        shows=f"The smoother strays up to {drift:.2f} SD from zero.",
        panels=[Panel(x_label="Time", y_label="Residual", x_scale="date" if time.is_date else "linear", layers=layers)],
    )
