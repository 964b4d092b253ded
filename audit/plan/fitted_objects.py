"""Fitted statsmodels results and scikit-learn estimators as specifications."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.parser import parse_expression, parse_sides
from audit.formula.syntax import quote
from audit.formula.terms import parse_formula
from audit.models.estimator import Estimator
from audit.plan.loading import with_names
from audit.records.plan import Plan, score_column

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


@dataclass(frozen=True)
class Translated:
    spec: Any  # a formula, or a [[spec]] dictionary
    estimator: Estimator | None = None
    is_refitted: bool = False
    settings: Mapping[str, str] = field(default_factory=dict)  # the plan's keys under which it was fitted


def is_fitted_object(candidate: object) -> bool:
    return hasattr(candidate, "predict") or hasattr(candidate, "predict_proba")


def translate(name: str, fitted: Any, data: object, response: str | None) -> Translated:
    if type(fitted).__module__.startswith("statsmodels"):
        if not hasattr(fitted, "params"):
            raise AuditError(f"{name} has not been fitted. Give the result of its fit().")
        if refittable := _refittable(name, fitted, data, response):
            return refittable
        response = response or _statsmodels_response(fitted.model)
    estimator = estimator_of(name, fitted)
    if response is None:
        raise AuditError(f'{name} does not say what it predicts. Name that column, as in response="bad".')
    spec = {
        "name": name,
        "formula": f"{_written(response, data)} ~ score({quote(score_column(name))})",
        "inputs": estimator.inputs,
        "estimator": type(getattr(fitted, "model", fitted)).__name__,
        **({"family": "binomial"} if estimator.classifies else {}),
    }
    return Translated(spec, estimator)


def estimator_of(name: str, fitted: Any) -> Estimator:
    if type(fitted).__module__.startswith("statsmodels"):
        return Estimator(name, fitted, _statsmodels_inputs(name, fitted.model))
    inputs = getattr(fitted, "feature_names_in_", None)
    if inputs is None:
        raise AuditError(
            f"{name} does not name its columns. Fit it on a data frame, or give its predictions as a column, in "
            "score()."
        )
    estimator = Estimator(name, fitted, tuple(map(str, inputs)))
    if estimator.classifies and (len(fitted.classes_) != 2 or not hasattr(fitted, "predict_proba")):
        raise AuditError(f"{name} must give the probability of one of two classes, by predict_proba().")
    return estimator


def _written(response: str, data: object) -> str:
    """A column's name, or an expression."""
    if response in list(getattr(data, "columns", ())):
        return quote(response)
    try:
        node = parse_expression(response)
    except AuditError:
        return quote(response)
    return f"I({response})" if isinstance(node, syntax.Chain) else response


def _statsmodels_response(model: Any) -> str:
    return str(model.formula).partition("~")[0].strip() if hasattr(model, "formula") else str(model.endog_names)


def _statsmodels_inputs(name: str, model: Any) -> tuple[str, ...]:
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


def _refittable(name: str, fitted: Any, data: object, response: str | None) -> Translated | None:
    """The same specification, with its own table as the claimed one. None if it cannot be fitted here."""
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
    table = zip(terms, np.asarray(fitted.params), np.asarray(fitted.bse), strict=False)
    claimed = {term: tuple(float(each) if math.isfinite(each) else None for each in pair) for term, *pair in table}
    spec = {"name": name, "formula": formula, "family": family, "link": link, "claimed": claimed}
    spec |= {"power": model.family.var_power} if family == "tweedie" else {}
    return Translated(spec, is_refitted=True, settings={**_weights(name, model, data), **_errors(fitted, data, family)})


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
    return f"{_written(response or str(model.endog_names), data)} ~ {written}", names


def _column_of(values: Any, model: Any, data: Any) -> str | None:
    """statsmodels keeps weights, offsets and groups as bare numbers, so their column is found by its values."""
    frame = getattr(model.data, "frame", data)
    if not hasattr(frame, "loc"):
        return None
    if len(frame) != len(values) and frame.index.is_unique and model.data.row_labels is not None:
        frame = frame.reindex(model.data.row_labels)
    numeric = frame.select_dtypes("number") if len(frame) == len(values) else {}
    return next(
        (str(key) for key in numeric if np.allclose(numeric[key].to_numpy(float, na_value=np.nan), values, 1e-9, 0)),
        None,
    )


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
        if values is not None and not is_working and np.ptp(values) > 0:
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
    column = (
        _column_of(groups, fitted.model, data)
        if groups.ndim == 1 and groups.size and groups.dtype.kind in "iuf"
        else None
    )
    return {"cluster": column} if column else {}


def under_their_settings(plan: Plan, translated: list[Translated]) -> Plan:
    """Where the plan is silent, the weights and standard errors that all the statsmodels results agree on."""
    settings = [each.settings for each in translated if each.is_refitted]
    agreed = {
        key: value
        for key, value in (settings[0].items() if settings else ())
        if all(each.get(key) == value for each in settings)
    }
    stated = {
        "se": plan.declares_errors,
        "cluster": plan.declares_errors,
        "weights": plan.weights,
        "frequency": plan.frequency,
    }
    return plan.model_copy(update={key: value for key, value in agreed.items() if not stated[key]})


def response_of(formulas: list[str]) -> str | None:
    """The one that they all have."""
    responses = {syntax.text(parse_sides(formula)[0]) for formula in formulas}
    return responses.pop() if len(responses) == 1 else None


def translate_all(candidates: Any, data: object, response: str | None) -> list[Translated]:
    if isinstance(candidates, Mapping):
        specs = [
            {**each, "name": name} if isinstance(each, Mapping) else {"name": name, "formula": each}
            for name, each in candidates.items()
        ]
    else:
        listed = [candidates] if isinstance(candidates, str) or is_fitted_object(candidates) else candidates
        specs = [{"formula": each} if is_fitted_object(each) else each for each in listed]
    objects = [isinstance(spec, Mapping) and is_fitted_object(spec.get("formula")) for spec in specs]
    if not any(objects):
        return [Translated(spec) for spec in specs]
    specs = with_names(specs)
    formulas = [getattr(getattr(spec.get("formula"), "model", None), "formula", spec.get("formula")) for spec in specs]
    shared = response or response_of([each for each in formulas if isinstance(each, str)])
    return [
        translate(spec["name"], spec["formula"], data, response if hasattr(spec["formula"], "params") else shared)
        if is_object
        else Translated(spec)
        for spec, is_object in zip(specs, objects, strict=True)
    ]
