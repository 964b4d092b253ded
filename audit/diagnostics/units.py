"""One scale for candidates whose responses are transformations of the same column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.common.arrays import Floats, Rows
from audit.common.errors import AuditError
from audit.fitting.fit import Fit
from audit.formula.frame import Frame
from audit.formula.parser import parse_expression
from audit.formula.response import Step, steps_from
from audit.formula.syntax import Name
from audit.models.model import Model


@dataclass(frozen=True, eq=False)
class Units:
    name: str
    y: Floats  # for each row of the table
    steps: dict[str, list[Step]]  # by specification: from its response back to these units


def common_units(models: Sequence[Model], frame: Frame) -> Units:
    first = models[0].encoding
    column = first.response_columns[0]
    same = len({(model.encoding.response_expression, model.encoding.classes) for model in models}) == 1
    if not (same and (first.classes or len(first.response_columns) > 1)):
        steps = {
            model.spec.name: steps_from(column, parse_expression(model.encoding.response_expression), frame)
            for model in models
            if not model.encoding.classes
        }
        found = {name: chain for name, chain in steps.items() if chain is not None}
        if len(found) == len(models):
            return Units(column, frame.numbers(Name(column)), found)
    rows = np.logical_and.reduce([model.usable.mask for model in models])
    for model in models[1:] if not same else []:
        if not np.array_equal(model.y[rows], models[0].y[rows]):
            raise AuditError(
                f"Specifications {models[0].spec.name} and {model.spec.name} model different things ({first.response} "
                f"and {model.encoding.response}), so neither can be ranked above the other. Audit them separately."
            )
    name = f"{first.response} = {first.classes[1]}" if first.classes else first.response
    return Units(name, models[0].y, {model.spec.name: [] for model in models})


def restore(predicted: Floats, rows: Rows, steps: list[Step], fit: Fit) -> Floats:
    """Predictions of a transformed response as means in the original units.

    Undoing a log or a root of the mean falls short of the mean, so the fit's residuals make up the difference:
    Duan's smearing factor for a log, their variance for a square root.
    """
    bent = [index for index, step in enumerate(steps) if step.kind != "affine"]
    own_rows = fit.sample.in_table(slice(None))
    fitted = fit.residuals.mu
    actual = fit.y
    with np.errstate(all="ignore"):
        for index, step in enumerate(steps):
            predicted = step.at(rows).undo(predicted)
            if bent == [index] and step.kind == "log":
                predicted = predicted * np.exp(actual - fitted).mean()
            elif bent == [index] and np.all(step.times == 0.5):
                predicted = predicted + np.square(actual - fitted).mean()
            elif bent and index < bent[0]:
                fitted, actual = (step.at(own_rows).undo(values) for values in (fitted, actual))
    return predicted


def log_jacobian(steps: list[Step], fit: Fit) -> float:
    """What a transformed response's log-likelihood must gain to be a likelihood of the original."""
    rows = fit.sample.in_table(slice(None))
    values = fit.y
    total = 0.0
    with np.errstate(all="ignore"):
        for step in (step.at(rows) for step in steps):
            values = step.undo(values)
            total += float(step.log_slope(values).sum())
    return total
