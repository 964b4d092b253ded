"""What a fitted statsmodels result says of its formula, weights and standard errors."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np
lazy import pandas as pd

from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.parser import parse_expression
from audit.formula.syntax import quote
from audit.formula.terms import parse_formula
from audit.tables.cells.spelling import decimal_marks

# By the name of a statsmodels class; for a GLM, by those of its family and link.
_FAMILIES = {
    **dict.fromkeys(("OLS", "WLS", "Gaussian Identity"), ("gaussian", "identity")),
    **dict.fromkeys(("Logit", "Binomial Logit"), ("binomial", "logit")),
    **dict.fromkeys(("Probit", "Binomial Probit"), ("binomial", "probit")),
    **dict.fromkeys(("Poisson", "Poisson Log"), ("poisson", "log")),
    "Gamma Log": ("gamma", "log"),
    "Tweedie Log": ("tweedie", "log"),
}
_WEIGHTS = {"weights": "weights", "var_weights": "weights", "freq_weights": "frequency"}


def written_response(response: str, data: object) -> str:
    """A column's name, or an expression."""
    if response in list(getattr(data, "columns", ())):
        return quote(response)
    try:
        node = parse_expression(response)
    except AuditError:
        return quote(response)
    return f"I({response})" if isinstance(node, syntax.Chain) else response


def statsmodels_response(model: Any) -> str:
    return str(model.formula).partition("~")[0].strip() if hasattr(model, "formula") else str(model.endog_names)


def statsmodels_inputs(name: str, model: Any) -> tuple[str, ...]:
    if not hasattr(model, "formula") or any(getattr(model, key, None) is not None for key in ("offset", "exposure")):
        raise AuditError(
            f"{name} cannot be refitted here, or predict from columns alone. Give its predictions as a column, in "
            "score()."
        )
    predictors = str(model.formula).partition("~")[2]
    return tuple(
        column
        for column in map(str, model.data.frame.columns)
        if re.search(rf"(?<![\w.]){re.escape(column)}(?![\w.(])", predictors)
    )


def refittable_spec(
    name: str, fitted: Any, data: object, response: str | None
) -> tuple[dict[str, Any], dict[str, str]] | None:
    """The same specification with its own table as the claimed one, and its settings. None if it cannot be fitted."""
    model = fitted.model
    kind = type(model).__name__
    if kind == "GLM":
        kind = f"{type(model.family).__name__} {type(model.family.link).__name__.capitalize()}"
    if kind not in _FAMILIES or not hasattr(fitted, "cov_type") or "L1" in type(fitted).__name__:
        return None
    formula, terms = _formula(model, data, response)
    try:
        parse_formula(formula)
    except AuditError:
        return None
    for key in ("offset", "exposure"):
        if (values := getattr(model, key, None)) is not None and np.any(values):
            formula += f" + offset({_offset(name, model, data, values)})"
    family, link = _FAMILIES[kind]
    if family == "binomial" and np.max(getattr(model, "n_trials", 1)) > 1:
        formula = re.sub(r"^\s*(\w+)\s*\+\s*(\w+)\s*~", r"cbind(\1, \2) ~", formula)
    elif event := re.fullmatch(r"(.+?)\[(.+)\]", model.endog_names[0] if isinstance(model.endog_names, list) else ""):
        formula = _with_event(formula, event[2])
    table = zip(terms, np.asarray(fitted.params), np.asarray(fitted.bse), strict=False)
    claimed = {term: tuple(float(each) if math.isfinite(each) else None for each in pair) for term, *pair in table}
    spec = {"name": name, "formula": formula, "family": family, "link": link, "claimed": claimed}
    spec |= {"power": model.family.var_power} if family == "tweedie" else {}
    return spec, {**_weights(name, model, data), **_errors(fitted, data, family)}


def _with_event(formula: str, level: str) -> str:
    """Of a labelled response, a GLM models the first level, where R and the audit model the second."""
    response, _, predictors = formula.partition("~")
    spelled = level if level in ("True", "False") or decimal_marks(level) else syntax.text(syntax.Constant(level))
    return f"I({response.strip()} == {spelled}) ~{predictors}"


def _formula(model: Any, data: object, response: str | None) -> tuple[str, list[str]]:
    """With the name of each coefficient."""
    names = list(map(str, model.exog_names))
    if hasattr(model, "formula"):
        return str(model.formula), names
    constant = (
        model.data.const_idx
        if model.data.const_idx is not None and (model.exog[:, model.data.const_idx] == 1).all()
        else None
    )
    terms = [quote(column) for at, column in enumerate(names) if at != constant]
    written = " + ".join(["0" if constant is None else "1", *terms]).removeprefix("1 + ")
    names = ["Intercept" if at == constant else column for at, column in enumerate(names)]
    return f"{written_response(response or str(model.endog_names), data)} ~ {written}", names


def _columns(rows: int, model: Any, data: Any) -> dict[str, Any]:
    """On the rows that were fitted. statsmodels keeps weights, offsets and groups as bare values, without a name."""
    frame = getattr(model.data, "frame", data)
    if not hasattr(frame, "loc"):
        return {}
    if len(frame) != rows and frame.index.is_unique and model.data.row_labels is not None:
        frame = frame.reindex(model.data.row_labels)
    return {str(name): column for name, column in frame.items()} if len(frame) == rows else {}


def _column_of(values: Any, model: Any, data: object) -> str | None:
    for name, column in _columns(len(values), model, data).items():
        if column.dtype.kind in "iuf" and np.allclose(column.to_numpy(float, na_value=np.nan), values, 1e-9, 0):
            return name
    return None


def _grouping_of(groups: Any, model: Any, data: object) -> str | None:
    """A column that parts the rows as these groups do, whatever it calls them."""
    codes = pd.factorize(groups)[0]
    for name, column in _columns(len(groups), model, data).items():
        with suppress(TypeError):  # its cells may be lists
            if np.array_equal(pd.factorize(column)[0], codes):
                return name
    return None


def _offset(name: str, model: Any, data: object, values: Any) -> str:
    if column := _column_of(np.exp(np.clip(values, -700, 700)), model, data):
        return f"log({quote(column)})"
    if column := _column_of(values, model, data):
        return quote(column)
    raise AuditError(f"The offset of {name} is no column of the data, nor the log of one. Add it as a column.")


def _weights(name: str, model: Any, data: object) -> dict[str, str]:
    found = {}
    for attribute, key in _WEIGHTS.items():
        values = getattr(model, attribute, None)
        is_working = attribute == "weights" and type(model).__name__ != "WLS"
        if values is not None and not is_working and (np.ptp(values) > 0 or (key == "frequency" and values[0] != 1)):
            if (column := _column_of(values, model, data)) is None:
                raise AuditError(f"The weights of {name} are no column of the data. Add them as a column.")
            found[key] = column
    return found


def _errors(fitted: Any, data: object, family: str) -> dict[str, str]:
    kind = str(fitted.cov_type)
    if kind == "nonrobust":
        return {"se": "classical"}
    if kind.upper() in ("HC0", "HC1", "HC2", "HC3"):
        return {"se": kind.upper() if family == "gaussian" else "HC0"}
    groups = np.asarray(fitted.cov_kwds.get("groups", ())) if kind == "cluster" else np.zeros(0)
    column = _grouping_of(groups, fitted.model, data) if groups.ndim == 1 and groups.size else None
    return {"cluster": column} if column else {}
