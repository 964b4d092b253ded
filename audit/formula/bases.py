"""Polynomial and spline bases, equal to R's poly(), bs() and ns()."""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.interpolate import BSpline

from audit.common import limits
from audit.common.arrays import Floats
from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.functions import arguments, function_of, sorted_numbers, switch, whole_number
from audit.formula.syntax import Constant, Node
from audit.records.encoding import Variable


def learn_basis(call: Node, x: Floats) -> dict[str, Any]:
    """The fields of a Variable that fix the basis."""
    given = arguments(call)
    if function_of(call) != "poly":
        return _learn_spline(call, x)
    degree = whole_number(given.get("degree", Constant(1.0)), 1, limits.BASIS_COLUMNS)
    if switch(call, "raw", default=False):
        return {"kind": "raw_poly", "degree": degree}
    if len(np.unique(x)) <= degree:
        raise AuditError(f"{syntax.text(call)} needs more than {degree} distinct values. Lower the degree.")
    centres = []
    norms = [float(np.sqrt(len(x)))]
    earlier = np.zeros_like(x)
    current = np.full_like(x, 1 / norms[0])
    for _ in range(degree):
        centres.append(float(x @ current**2))
        following = (x - centres[-1]) * current - norms[-1] * earlier
        norms.append(float(np.linalg.norm(following)))
        earlier = current
        current = following / norms[-1]
    return {"kind": "poly", "degree": degree, "centres": centres, "norms": norms}


def _learn_spline(call: Node, x: Floats) -> dict[str, Any]:
    given = arguments(call)
    kind = function_of(call)
    degree = whole_number(given.get("degree", Constant(3.0)), 1, 10)
    if switch(call, "intercept", default=False):
        raise AuditError(f"{syntax.text(call)} holds an intercept. Leave that to the formula, and lower df by 1.")
    ends = _ends(given, x)
    if "knots" in given:
        inner = sorted_numbers(given["knots"])
    else:
        fewest = degree if kind == "bs" else 1
        df = whole_number(given.get("df", Constant(float(fewest))), fewest, limits.BASIS_COLUMNS)
        inside = x[(x >= ends[0]) & (x <= ends[-1])]
        inner = list(np.quantile(inside, np.linspace(0, 1, df - fewest + 2)[1:-1])) if len(inside) else []
    if len(ends) != 2 or len(inner) > limits.BASIS_COLUMNS or not 0 < ends[1] - ends[0] <= limits.MAGNITUDE:
        raise AuditError(f"{syntax.text(call)} needs a range of values and at most {limits.BASIS_COLUMNS} knots.")
    if not all(ends[0] < knot < ends[1] for knot in inner):
        raise AuditError(f"{syntax.text(call)} has a knot at or past the end of the data. Lower df, or give knots.")
    return {"kind": kind, "degree": degree, "knots": [ends[0], *inner, ends[1]]}


def _ends(given: dict[str, Node], x: Floats) -> list[float]:
    if "Boundary.knots" in given:
        return sorted_numbers(given["Boundary.knots"])
    bounds = {"lower_bound": x.min(), "upper_bound": x.max()}
    return [end for key, own in bounds.items() for end in (sorted_numbers(given[key]) if key in given else [own])]


def width(variable: Variable) -> int:
    if variable.kind == "bs":
        return len(variable.knots) - 2 + variable.degree
    return len(variable.knots) - 1 if variable.kind == "ns" else variable.degree


def evaluator(variable: Variable) -> Callable[[Floats], Floats]:
    """A function from m values to the (width, m) basis."""
    if variable.kind == "raw_poly":
        return lambda x: x ** np.arange(1, variable.degree + 1)[:, None]
    if variable.kind == "poly":
        return lambda x: _orthogonal(x, variable)
    return _spline(variable)


def _orthogonal(x: Floats, variable: Variable) -> Floats:
    rows = [np.zeros_like(x), np.full_like(x, 1 / variable.norms[0])]
    for step, centre in enumerate(variable.centres):
        rows.append(((x - centre) * rows[-1] - variable.norms[step] * rows[-2]) / variable.norms[step + 1])
    return np.array(rows[2:])


def _spline(variable: Variable) -> Callable[[Floats], Floats]:
    low = variable.knots[0]
    high = variable.knots[-1]
    degree = variable.degree
    knots = np.array([*[low] * degree, *variable.knots, *[high] * degree])
    weights = np.eye(len(knots) - degree - 1)[:, 1:]
    if variable.kind == "bs":
        spline = BSpline(knots, weights, degree)
        return lambda x: np.asarray(spline(x).T)

    curvature_at_ends = BSpline(knots, weights, degree)([low, high], nu=2)
    natural = BSpline(knots, weights @ np.linalg.qr(curvature_at_ends.T, mode="complete").Q[:, 2:], degree)
    slope_low, slope_high = natural([low, high], nu=1)

    def straight_beyond_the_ends(x: Floats) -> Floats:
        beyond = np.outer(slope_low, np.minimum(x - low, 0)) + np.outer(slope_high, np.maximum(x - high, 0))
        return np.asarray(natural(np.clip(x, low, high)).T + beyond)

    return straight_beyond_the_ends
