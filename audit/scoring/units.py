"""One scale for candidates whose responses are transformations of the same column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.common.arrays import Floats, Rows
from audit.common.errors import AuditError
from audit.formula.frame import Frame
from audit.formula.parser import parse_expression
from audit.formula.response import Step, steps_from
from audit.formula.syntax import Name
from audit.models.model import Model
from audit.scoring.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Units:
    name: str
    y: Floats  # for each row of the table
    steps: dict[str, list[Step]]  # by specification: from its response back to these units


def common_units(models: Sequence[Model], frame: Frame) -> Units:
    first = models[0].encoding
    column = first.response_columns[0]
    same = len({(model.encoding.response_expression, model.encoding.classes) for model in models}) == 1
    linear = all(model.family.least_squares for model in models)
    if not same or (linear and not first.classes and len(first.response_columns) == 1):
        steps = {
            model.spec.name: steps_from(column, parse_expression(model.encoding.response_expression), frame)
            for model in models
            if not model.encoding.classes
        }
        found = {name: chain for name, chain in steps.items() if chain is not None}
        if len(found) == len(models) and not any(found[each.spec.name] and _has_own_scale(each) for each in models):
            return Units(column, frame.numbers(Name(column)), found)
    rows = np.logical_and.reduce([model.usable.mask for model in models])
    for model in models[1:] if not same else []:
        if not np.array_equal(model.y[rows], models[0].y[rows]):
            raise AuditError(
                f"Specifications {models[0].spec.name} and {model.spec.name} model different things ({first.response} "
                f"and {model.encoding.response}), so neither can be ranked above the other. Audit them separately."
            )
    return Units(first.outcome, models[0].y, {model.spec.name: [] for model in models})


def _has_own_scale(model: Model) -> bool:
    """Its loss means nothing in other units, as that of a fraction does in percent."""
    return model.family.proportion or model.family.counts


def own_units(model: Model, frame: Frame) -> Units:
    """Those of the response's column, if a linear model transforms it in a way that can be undone."""
    encoding = model.encoding
    if model.family.least_squares and not encoding.classes and len(encoding.response_columns) == 1:
        return common_units([model], frame)
    return Units(encoding.outcome, model.y, {model.spec.name: []})


def _bend(steps: list[Step]) -> int | None:
    """The place of the one log or square root among the steps."""
    bent = [index for index, step in enumerate(steps) if step.kind != "affine"]
    return bent[0] if len(bent) == 1 and (steps[bent[0]].kind == "log" or np.all(steps[bent[0]].times == 0.5)) else None


def smearing(steps: list[Step], own: Predictions, *, is_given: bool = False) -> float | None:
    """Undoing a log or a root of the mean falls short of the mean, so the residuals make up the difference.

    It is Duan's factor for a log, and their variance for a square root. Both are weighted, as the totals are.
    """
    if (bend := _bend(steps)) is None:
        return None
    fitted, actual = (restore(values, own.table_rows, steps[:bend]) for values in (own.predicted, own.y))
    with np.errstate(all="ignore"):
        residuals = actual - fitted
        if is_given:  # its bias is a fault to be judged, and must not be made up for
            residuals -= own.mean(residuals)
        return own.mean((np.exp if steps[bend].kind == "log" else np.square)(residuals))


def restore(predicted: Floats, rows: Rows, steps: list[Step], smearing: float | None = None) -> Floats:
    """Predictions of a transformed response in the original units: means with `smearing`, and else medians."""
    bend = _bend(steps)
    with np.errstate(all="ignore"):
        for index, step in enumerate(steps):
            predicted = step.at(rows).undo(predicted)
            if index == bend and smearing is not None:
                predicted = predicted * smearing if step.kind == "log" else predicted + smearing
    return predicted


def log_jacobian(steps: list[Step], own: Predictions) -> float:
    """What a transformed response's log-likelihood must gain to be a likelihood of the original."""
    rows = own.table_rows
    values = own.y
    total = 0.0
    with np.errstate(all="ignore"):
        for step in (step.at(rows) for step in steps):
            values = step.undo(values)
            total += float(step.log_slope(values).sum())
    return total
