"""From a specification and the data to a model."""

from audit.common.errors import AuditError
from audit.formula.completeness import refuse_rows
from audit.formula.design import Design
from audit.formula.encode import encode
from audit.formula.response import offset_values, response_values
from audit.formula.terms import Formula, expand
from audit.models.families import Family, family_named
from audit.models.model import Model
from audit.records.plan import Plan, Spec
from audit.sampling.data import Data


def build_model(spec: Spec, formula: Formula, plan: Plan, data: Data) -> Model:
    terms = expand(formula, data.table, plan.reserved_columns)
    declared = spec.family or plan.family
    link = spec.link or (None if spec.family else plan.link)
    two_valued = formula.factor_response or (None if declared is None else declared == "binomial")
    encoding, usable = encode(terms, data.frame, data.usable, two_valued=two_valued)
    family = family_named(declared or ("binomial" if encoding.classes else "gaussian"), link)
    y = response_values(encoding, data.frame)
    rule = f"A {family.name} model needs {family.needs}"
    refuse_rows(usable.mask & family.impossible(y), data.table, encoding.response, y, rule)
    if spec.penalty:
        _check_penalty(spec, family, terms.intercept and bool(terms.products))
    design = Design.of(encoding, data.frame)
    return Model(spec, family, encoding, design, y, offset_values(encoding, data.frame), usable, terms)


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
