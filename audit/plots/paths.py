"""Coefficients along a range of penalties."""

import numpy as np

from audit.common import prose
from audit.fitting.fit import Fit
from audit.plots import marks
from audit.records.figures import Figure, Layer, Panel

_LABELLED = 4
_DRAWN = 25


def path_figure(fit: Fit) -> Figure:
    path = fit.refit.penalty_path()
    names = fit.design.names[1:]
    slopes = path.coefficients[:, 1:] * fit.span.sds[1:]
    at_choice = slopes[path.chosen]
    settings = path.settings
    layers = [
        Layer(
            kind="line",
            role="fit" if place < _LABELLED else "data",
            label=names[column] if place < _LABELLED else "Others" if place == _LABELLED else None,
            x=list(settings),
            y=marks.rounded(slopes[:, column]),
        )
        for place, column in enumerate(np.argsort(-np.abs(at_choice))[:_DRAWN])
    ]
    knob = "C" if fit.family.binary else "alpha"
    setting = settings[path.chosen]
    return Figure(
        name="penalty-path",
        title="Coefficient path",
        look_for="Where the lines are level, the choice of penalty does not matter.",
        shows=f"The vertical line marks {knob} = {prose.number(setting)}, where {np.count_nonzero(at_choice)} of "
        f"{len(names)} coefficients are not zero.",
        panels=[
            Panel(
                x_label=knob,
                y_label="Standardised coefficient",
                x_scale="log",
                layers=[marks.level(), *layers, marks.upright(setting, "Chosen")],
            )
        ],
    )
