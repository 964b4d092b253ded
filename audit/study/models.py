"""From a plan and its data to models that are ready to fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit.common.errors import AuditError, about
from audit.formula import syntax
from audit.formula.design import Design
from audit.formula.encode import encode
from audit.formula.response import offset_values, response_values
from audit.formula.syntax import Name, Node
from audit.formula.terms import Formula, expand, parse_formula
from audit.models.families import Family, family_named
from audit.models.model import Model
from audit.records.plan import Plan, Spec
from audit.sampling.data import Data
from audit.study.scope import columns_for, refuse_rows, under_plan
from audit.tables.read import read_table
from audit.tables.table import Table


@dataclass(frozen=True, eq=False)
class Study:
    plan: Plan  # with its column names spelled as the table spells them
    data: Data
    models: list[Model]


def _about(spec: Spec) -> str:
    formula = " ".join(spec.formula.split())
    return f"Specification {spec.name} ({formula if len(formula) <= 70 else formula[:67] + '...'})"


def prepare(source: object, plan: Plan) -> Study:
    formulas = []
    for spec in plan.spec:
        with about(_about(spec)):
            formulas.append(parse_formula(spec.formula))
    table = _read(source, plan, formulas)
    roles = {key: table.resolve(name) for key in ("weights", "cluster", "time", "id") if (name := getattr(plan, key))}
    with about("The plan's `unavailable`"):
        unavailable = None if plan.unavailable is None else tuple(map(table.resolve, plan.unavailable))
    plan = plan.model_copy(update={**roles, "unavailable": unavailable})
    data = under_plan(table, plan)
    models = []
    for spec, formula in zip(plan.spec, formulas, strict=True):
        with about(_about(spec)):
            models.append(_model(spec, formula, plan, data, list(dict.fromkeys(roles.values()))))
    return Study(plan, data, models)


def _read(source: object, plan: Plan, formulas: Sequence[Formula]) -> Table:
    def without_removed(formula: Formula) -> Node:
        removed: set[Node] = set(map(Name, formula.removed)) if formula.has_dot else set()
        return syntax.rewrite(formula.predictors, lambda node: syntax.Dot() if node in removed else node)

    wanted = columns_for(plan, [side for formula in formulas for side in (formula.response, without_removed(formula))])
    dotted = [formula for formula in formulas if formula.has_dot]
    ignored = set.intersection(*(formula.removed for formula in dotted)) if dotted else set()
    ignored.update(filter(None, (plan.cluster, plan.id)))
    return read_table(source, replace(wanted, everything=bool(dotted), ignored=frozenset(ignored)), plan)


def _model(spec: Spec, formula: Formula, plan: Plan, data: Data, reserved: list[str]) -> Model:
    terms = expand(formula, data.table, reserved)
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
    return Model(spec, family, encoding, design, y, offset_values(encoding, data.frame), usable, terms.notes)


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
