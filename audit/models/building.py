"""From a specification and the data to a model."""

from dataclasses import replace

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats, Mask
from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.completeness import refuse_rows
from audit.formula.design import Design, Part
from audit.formula.encode import encode
from audit.formula.functions import function_of
from audit.formula.response import offset_values, response_values
from audit.formula.terms import Formula, Terms, expand
from audit.models.families import BINOMIAL, FRACTION, GROUPED, Family, family_named
from audit.models.model import Model
from audit.records.encoding import Encoding
from audit.records.plan import Plan, Spec
from audit.sampling.data import Data

_WHOLE = 0.01  # shares are often stored to a few digits


def build_model(spec: Spec, formula: Formula, plan: Plan, data: Data) -> Model:
    terms = expand(formula, data.table, plan.reserved_columns)
    is_score = _is_score(spec, formula, terms)
    terms = replace(terms, intercept=False) if is_score else terms
    declared = spec.family or plan.family
    link = spec.link or (None if spec.family else plan.link)
    is_cbind = function_of(terms.response) == "cbind"
    if is_cbind and declared not in (None, "binomial"):
        raise AuditError(f"A cbind() response is binomial, not {declared}.")
    two_valued: bool | None = None  # the response's values decide
    if formula.factor_response:
        two_valued = True
    elif is_cbind or declared not in (None, "binomial"):
        two_valued = False
    encoding, usable = encode(terms, data.frame, data.usable, data.weights, two_valued=two_valued)
    y = response_values(encoding, data.frame)
    name = declared or ("binomial" if encoding.classes or is_cbind else "gaussian")
    binomial = _kind_of_binomial(encoding, y, usable.mask, data, is_cbind=is_cbind) if name == "binomial" else BINOMIAL
    family = family_named(name, link, (spec.power or plan.power) if name == "tweedie" else None, binomial)
    encoding = encoding.model_copy(update={"is_grouped": True}) if family.grouped else encoding
    if terms.absorbed:
        _check_absorbed(spec, family)
    rule = f"A {family.name} model needs {family.needs}"
    refuse_rows(usable.mask & family.impossible(y), data.table, encoding.response, y, rule)
    if spec.penalty:
        _check_penalty(spec, family, terms.intercept and bool(terms.products))
    if is_score:
        inputs = tuple(name for name in map(data.table.resolve, spec.inputs) if name not in encoding.response_columns)
        encoding = encoding.model_copy(update={"fixed": (1.0,), "is_score": True, "inputs": inputs})
    design = Design.of(encoding, data.frame)
    if is_score:
        _check_score(design.parts[0], family, usable.mask)
    return Model(spec, family, encoding, design, y, offset_values(encoding, data.frame), usable, terms)


def _kind_of_binomial(encoding: Encoding, y: Floats, rows: Mask, data: Data, *, is_cbind: bool) -> Family:
    """As in R, shares whose weights are their trials are grouped."""
    if encoding.classes:
        return BINOMIAL
    if (y[rows] < 0).any() or (y[rows] > 1).any():
        values = [prose.exact(each) for each in np.unique(y[rows])]
        raise AuditError(
            f"The response {encoding.response} has {len(values):,} classes ({prose.listing(values)}), and a binomial "
            f"model takes two, or a fraction from 0 to 1. Choose the event, as in I({encoding.response_expression} == "
            f"{values[-1]}) ~ x, or give counts as cbind(events, others)."
        )
    if data.weights is None:
        return FRACTION
    counts = np.array([data.weights[rows], (data.weights * y)[rows]])
    return GROUPED if is_cbind or np.abs(counts - np.rint(counts)).max() < _WHOLE else FRACTION


def _check_absorbed(spec: Spec, family: Family) -> None:
    if not family.least_squares:
        linear = " For a linear probability model, add --family gaussian." if family.binary else ""
        raise AuditError(
            f"Only a linear model can absorb effects after |, and this one is {family.name}. Write them as terms, in "
            f"C().{linear}"
        )
    if spec.penalty or spec.coefficients:
        raise AuditError(
            "Absorbed effects are estimated here without a penalty, so they go with no `penalty` or `coefficients`."
        )


def _is_score(spec: Spec, formula: Formula, terms: Terms) -> bool:
    scores = [
        node
        for side in (formula.response, formula.predictors)
        for node in syntax.walk(side)
        if function_of(node) == "score"
    ]
    if not scores:
        if spec.inputs:
            raise AuditError("`inputs` names the columns behind a score(), and this formula has none. Leave it out.")
        return False
    if (
        len(scores) > 1
        or terms.absorbed
        or [tuple(map(function_of, product)) for product in terms.products] != [("score",)]
    ):
        raise AuditError(
            "score() is the whole prediction, so it stands alone, as in 'bad ~ score(pd)', and names a column other "
            "than the response. To use that column as a predictor, leave out score()."
        )
    for key in ("penalty", "claimed", "coefficients", "expected_signs"):
        if getattr(spec, key):
            raise AuditError(f"A score() has no coefficients, so it takes no `{key}`.")
    return True


def _check_score(score: Part, family: Family, rows: Mask) -> None:
    rule = "A score is the predicted mean, which cannot be negative here"
    if family.proportion:
        rule = "A score is a probability from 0 to 1 (divide percentages by 100; for points, leave out score())"
    refuse_rows(rows & family.impossible_mean(score.values), score.frame.table, score.variable.name, score.values, rule)


def _check_penalty(spec: Spec, family: Family, has_intercept_and_terms: bool) -> None:
    assert spec.penalty is not None
    if not (family.least_squares or family.binary):
        raise AuditError("A penalty is offered only for linear models and for a two-valued response.")
    own, other = ("C", "alpha") if family.binary else ("alpha", "C")
    if getattr(spec.penalty, other) is not None:
        raise AuditError(f"The penalty of a {family.name} model takes {own}, not {other}.")
    if getattr(spec.penalty, own) is None:
        raise AuditError(f'The penalty needs its strength: give {own} a number, or "cv" to tune it.')
    if not has_intercept_and_terms:
        raise AuditError("A penalised model needs its intercept, and a term to penalise.")
