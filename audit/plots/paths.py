"""Coefficients along a range of penalties."""

import numpy as np

from audit import prose
from audit.fitting.penalties import Shrinkage
from audit.fitting.solution import Solution
from audit.plots import marks
from audit.records.figures import Figure, Layer, Panel

_LABELLED, _DRAWN = 4, 25


def path_figure(solution: Solution, shrinkage: Shrinkage, chosen: float) -> Figure:
    surface, names = solution.surface, solution.problem.design.names[1:]
    strengths = np.unique([*shrinkage.grid(), chosen])[::-1]
    fits = shrinkage.path(surface, strengths, solution.null)
    slopes = np.array([fit.beta[1:] for fit in fits]) * solution.reduced.spreads[1:]
    at_choice = slopes[np.flatnonzero(strengths == chosen)[0]]
    settings = [shrinkage.setting(float(strength)) for strength in strengths]
    layers = [
        Layer(
            kind="line",
            role="fit" if place < _LABELLED else "data",
            label=names[column] if place < _LABELLED else None,
            x=list(settings),
            y=marks.rounded(slopes[:, column]),
        )
        for place, column in enumerate(np.argsort(-np.abs(at_choice))[:_DRAWN])
    ]
    knob = "C" if solution.problem.family.binary else "alpha"
    setting = shrinkage.setting(chosen)
    return Figure(
        name="penalty-path",
        title="Coefficient path",
        look_for="Where the lines are level, the choice of penalty does not matter.",
        shows=f"The rule marks {knob} = {prose.number(setting)}, where {np.count_nonzero(at_choice)} of "
        f"{len(names)} coefficients are not zero.",
        panels=[
            Panel(
                x_label=knob,
                y_label="Standardised coefficient",
                x_scale="log",
                layers=[marks.level(), *layers, marks.upright(setting)],
            )
        ],
    )
