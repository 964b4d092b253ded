"""From a specification and the data to a model."""

from dataclasses import replace

from audit.common.arrays import Mask
from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.completeness import refuse_rows
from audit.formula.design import Design, Part
from audit.formula.encode import encode
from audit.formula.functions import function_of
from audit.formula.response import offset_values, response_values
from audit.formula.terms import Formula, Terms, expand
from audit.models.families import Family, family_named
from audit.models.model import Model
from audit.records.plan import Plan, Spec
from audit.sampling.data import Data


def build_model(spec: Spec, formula: Formula, plan: Plan, data: Data) -> Model:
    terms = expand(formula, data.table, plan.reserved_columns)
    is_score = _is_score(spec, formula, terms)
    terms = replace(terms, intercept=False) if is_score else terms
    declared = spec.family or plan.family
    link = spec.link or (None if spec.family else plan.link)
    two_valued = formula.factor_response or (None if declared is None else declared == "binomial")
    encoding, usable = encode(terms, data.frame, data.usable, data.weights, two_valued=two_valued)
    family = family_named(declared or ("binomial" if encoding.classes else "gaussian"), link)
    y = response_values(encoding, data.frame)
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
    if len(scores) > 1 or [tuple(map(function_of, product)) for product in terms.products] != [("score",)]:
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
    if family.binary:
        rule = "A score is a probability from 0 to 1 (divide percentages by 100; for points, leave out score())"
    refuse_rows(rows & family.impossible_mean(score.values), score.frame.table, score.variable.name, score.values, rule)


def _check_penalty(spec: Spec, family: Family, has_intercept_and_terms: bool) -> None:
    assert spec.penalty is not None
    if not (family.least_squares or family.binary):
        raise AuditError("A penalty is offered for linear and binomial models only.")
    own, other = ("C", "alpha") if family.binary else ("alpha", "C")
    if getattr(spec.penalty, other) is not None:
        raise AuditError(f"The penalty of a {family.name} model takes {own}, not {other}.")
    if getattr(spec.penalty, own) is None:
        raise AuditError(f'The penalty needs its strength: give {own} a number, or "cv" to tune it.')
    if not has_intercept_and_terms:
        raise AuditError("A penalised model needs its intercept, and a term to penalise.")
