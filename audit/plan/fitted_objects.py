"""Fitted statsmodels results and scikit-learn estimators as specifications."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.parser import parse_sides
from audit.formula.syntax import quote
from audit.models.estimator import Estimator
from audit.plan.loading import with_names
from audit.plan.statsmodels_results import (
    family_of,
    refittable_spec,
    statsmodels_inputs,
    statsmodels_response,
    weights_of,
    written_response,
)
from audit.records.plan import Plan, score_column


@dataclass(frozen=True)
class Translated:
    spec: Any  # a formula, or a [[spec]] dictionary
    estimator: Estimator | None = None
    settings: Mapping[str, Any] | None = None  # the plan's keys under which it was fitted


def is_fitted_object(candidate: object) -> bool:
    return hasattr(candidate, "predict") or hasattr(candidate, "predict_proba")


def translate(name: str, fitted: Any, data: object, response: str | None) -> Translated:
    family = None
    settings = None
    if type(fitted).__module__.startswith("statsmodels"):
        if not hasattr(fitted, "params"):
            raise AuditError(f"{name} has not been fitted. Give the result of its fit().")
        if refittable := refittable_spec(name, fitted, data, response):
            return Translated(refittable[0], settings=refittable[1])
        response = response or statsmodels_response(fitted.model)
        family = family_of(fitted.model)
        settings = weights_of(name, fitted.model, data) or None
    estimator = estimator_of(name, fitted)
    if response is None:
        raise AuditError(f'{name} does not say what it predicts. Name that column, as in response="bad".')
    spec = {
        "name": name,
        "formula": f"{written_response(response, data)} ~ score({quote(score_column(name))})",
        "inputs": estimator.inputs,
        "estimator": type(getattr(fitted, "model", fitted)).__name__,
        "family": "binomial" if estimator.classifies else family,
    }
    return Translated(spec, estimator, settings)


def estimator_of(name: str, fitted: Any) -> Estimator:
    if type(fitted).__module__.startswith("statsmodels"):
        return Estimator(name, fitted, statsmodels_inputs(name, fitted.model))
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


def under_their_settings(plan: Plan, translated: list[Translated]) -> Plan:
    """Where the plan is silent, the weights and standard errors that all the statsmodels results agree on."""
    settings = [each.settings for each in translated if each.settings is not None]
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
