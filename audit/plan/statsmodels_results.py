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

# By the name of a statsmodels class; for a GLM, by those of its family and link.
_FAMILIES = {
    **dict.fromkeys(("OLS", "WLS", "Gaussian Identity"), ("gaussian", "identity")),
    **dict.fromkeys(("Logit", "Binomial Logit"), ("binomial", "logit")),
    **dict.fromkeys(("Probit", "Binomial Probit"), ("binomial", "probit")),
    **dict.fromkeys(("Poisson", "Poisson Log"), ("poisson", "log")),
    "Gamma Log": ("gamma", "log"),
    "Tweedie Log": ("tweedie", "log"),
}
_OTHER_FAMILIES = {
    **dict.fromkeys(("Binomial", "Logit", "Probit"), "binomial"),
    **dict.fromkeys(("NegativeBinomial", "NegativeBinomialP"), "negbin"),
    "Poisson": "poisson",
    "Gamma": "gamma",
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
    response = str(model.formula).partition("~")[0].strip() if hasattr(model, "formula") else str(model.endog_names)
    has_trials = np.max(getattr(model, "n_trials", 1)) > 1
    return re.sub(r"^(\w+)\s*\+\s*(\w+)$", r"cbind(\1, \2)", response) if has_trials else response


def family_of(model: Any) -> str | None:
    """Whatever its link, it is judged by the loss of its own family."""
    kind = type(model.family if type(model).__name__ == "GLM" else model).__name__
    return _OTHER_FAMILIES.get(kind)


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
) -> tuple[dict[str, Any], dict[str, Any]] | None:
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
    table = zip(terms, np.asarray(fitted.params), np.asarray(fitted.bse), strict=False)
    claimed = {term: tuple(float(each) if math.isfinite(each) else None for each in pair) for term, *pair in table}
    spec = {"name": name, "formula": formula, "family": family, "link": link, "claimed": claimed}
    spec |= {"power": model.family.var_power} if family == "tweedie" else {}
    return spec, {**weights_of(name, model, data), **_errors(fitted, data, family)}


def _formula(model: Any, data: object, response: str | None) -> tuple[str, list[str]]:
    """With the name of each coefficient."""
    names = list(map(str, model.exog_names))
    if hasattr(model, "formula"):
        return f"{statsmodels_response(model)} ~{str(model.formula).partition('~')[2]}", names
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
    """The column that holds these groups or, failing that, one of labels or whole numbers that parts the rows alike."""
    codes = pd.factorize(groups)[0]
    alike = {}
    for name, column in _columns(len(groups), model, data).items():
        with suppress(TypeError):  # its cells may be lists
            if np.array_equal(pd.factorize(column)[0], codes):
                alike[name] = (not np.array_equal(column, groups), column.dtype.kind == "f")
    return min(alike, key=alike.__getitem__, default=None)


def _offset(name: str, model: Any, data: object, values: Any) -> str:
    if column := _column_of(np.exp(np.clip(values, -700, 700)), model, data):
        return f"log({quote(column)})"
    if column := _column_of(values, model, data):
        return quote(column)
    raise AuditError(f"The offset of {name} is no column of the data, nor the log of one. Add it as a column.")


def weights_of(name: str, model: Any, data: object) -> dict[str, str]:
    found = {}
    for attribute, key in _WEIGHTS.items():
        values = getattr(model, attribute, None)
        is_working = attribute == "weights" and type(model).__name__ != "WLS"
        # Equal weights change nothing, unless they count rows or the family fixes the variance.
        counts = key == "frequency" or family_of(model) in ("binomial", "poisson")
        if values is not None and not is_working and (np.ptp(values) > 0 or (counts and values[0] != 1)):
            if (column := _column_of(values, model, data)) is None:
                raise AuditError(f"The weights of {name} are no column of the data. Add them as a column.")
            found[key] = column
    return found


def _errors(fitted: Any, data: object, family: str) -> dict[str, Any]:
    kind = str(fitted.cov_type)
    if kind == "nonrobust":
        return {"se": "classical"}
    if kind.upper() in ("HC0", "HC1", "HC2", "HC3"):
        return {"se": kind.upper() if family == "gaussian" else "HC0"}
    if kind != "cluster":
        return {}
    groups = np.asarray(fitted.cov_kwds["groups"])
    columns = tuple(_grouping_of(way, fitted.model, data) for way in groups.reshape(len(groups), -1).T)
    return {"cluster": columns if columns[1:] else columns[0]} if all(columns) else {}
