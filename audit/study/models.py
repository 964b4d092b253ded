"""From a plan and its data to models that are ready to fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit.common.errors import about
from audit.formula import syntax
from audit.formula.syntax import Name, Node
from audit.formula.terms import Formula, parse_formula
from audit.models.building import build_model
from audit.models.model import Model
from audit.records.plan import Plan, Spec
from audit.sampling.data import Data
from audit.study.frequencies import weights_are_counts
from audit.study.scope import columns_for, under_plan
from audit.tables.read import read_table
from audit.tables.table import Table


@dataclass(frozen=True, eq=False)
class Study:
    stated: Plan  # with its column names spelled as the table spells them
    plan: Plan  # the same, but that weights which prove to be counts are its `frequency`
    data: Data
    models: list[Model]


def _about(spec: Spec) -> str:
    formula = " ".join(spec.formula.split())
    return f"Specification {spec.name} ({formula if len(formula) <= 70 else formula[:67] + '...'})"


def prepare(source: object, plan: Plan, *, weights_may_be_counts: bool = True) -> Study:
    formulas = []
    for spec in plan.spec:
        with about(_about(spec)):
            formulas.append(parse_formula(spec.formula))
    table = _read(source, plan, formulas)
    roles = {key: table.resolve(name) for key, name in plan.roles.items()}
    with about("The plan's `unavailable`"):
        unavailable = None if plan.unavailable is None else tuple(map(table.resolve, plan.unavailable))
    stated = plan.model_copy(update={**roles, "unavailable": unavailable})

    def under(plan: Plan) -> Study:
        data = under_plan(table, plan)
        models = []
        for spec, formula in zip(plan.spec, formulas, strict=True):
            with about(_about(spec)):
                models.append(build_model(spec, formula, plan, data))
        return Study(stated, plan, data, models)

    study = under(stated)
    if weights_may_be_counts and not stated.frequency and weights_are_counts(study.data, study.models):
        return under(stated.with_weights_as_frequency())
    return study


def _read(source: object, plan: Plan, formulas: Sequence[Formula]) -> Table:
    def without_removed(formula: Formula) -> Node:
        removed: set[Node] = set(map(Name, formula.removed)) if formula.has_dot else set()
        return syntax.rewrite(formula.predictors, lambda node: syntax.Dot() if node in removed else node)

    wanted = columns_for(plan, [side for formula in formulas for side in (formula.response, without_removed(formula))])
    dotted = [formula for formula in formulas if formula.has_dot]
    ignored = set.intersection(*(formula.removed for formula in dotted)) if dotted else set()
    ignored.update(filter(None, (plan.cluster, plan.id)))
    return read_table(source, replace(wanted, everything=bool(dotted), ignored=frozenset(ignored), unused=True), plan)
