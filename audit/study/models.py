"""From a plan and its data to models that are ready to fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audit.common.arrays import Floats
from audit.common.errors import AuditError, about, did_you_mean
from audit.formula import syntax
from audit.formula.syntax import Name, Node
from audit.formula.terms import Formula, parse_formula
from audit.models.building import build_model
from audit.models.estimator import Estimator
from audit.models.model import Model
from audit.records.plan import Plan, Spec
from audit.sampling.data import Data
from audit.scoring.new_rows import Scored
from audit.study.estimators import held_out_scores, is_flattered, read_with_scores, with_column
from audit.study.frequencies import weights_are_counts
from audit.study.given_coefficients import with_given_coefficients
from audit.study.scope import columns_for, under_plan
from audit.tables.table import Table, matches


@dataclass(frozen=True, eq=False)
class Study:
    stated: Plan  # with its column names spelled as the table spells them
    plan: Plan  # the same, but that weights which prove to be counts are its `frequency`
    data: Data
    models: list[Model]
    estimators: Sequence[Estimator] = ()
    # For each estimator that could be cloned: its own predictions, if the clone's have taken their place.
    cloned: Mapping[str, Floats | None] = field(default_factory=dict)

    def model_named(self, name: str) -> Model:
        models = {model.spec.name: model for model in self.models}
        if name not in models:
            raise AuditError(f"There is no specification '{name}'.{did_you_mean(name, models)}")
        return models[name]


def _about(spec: Spec) -> str:
    formula = " ".join(spec.formula.split())
    return f"Specification {spec.name} ({formula if len(formula) <= 70 else formula[:67] + '...'})"


def prepare(
    source: object, plan: Plan, estimators: Sequence[Estimator] = (), *, weights_may_be_counts: bool = True
) -> Study:
    formulas = []
    for spec in plan.spec:
        with about(_about(spec)):
            formulas.append(parse_formula(spec.formula))
    table = _read(source, plan, formulas, estimators)
    with about("The plan's `unavailable`"):
        unavailable = None if plan.unavailable is None else tuple(map(table.resolve, plan.unavailable))
    stated = plan.with_roles(table.resolve).model_copy(update={"unavailable": unavailable})

    def under(plan: Plan, data: Data) -> Study:
        return Study(stated, plan, data, [_model(*each, plan, data) for each in zip(plan.spec, formulas, strict=True)])

    study = under(stated, under_plan(table, stated))
    if (
        weights_may_be_counts
        and stated.weights
        and not stated.frequency
        and weights_are_counts(study.data, study.models)
    ):
        counted = stated.with_weights_as_frequency()
        study = under(counted, under_plan(table, counted))
    for estimator in estimators:
        study = _with_estimator(study, estimator, source)
    if estimators:
        data = replace(study.data, frame=study.data.frame.afresh())
        study = replace(study, data=data, models=under(study.plan, data).models)
    return study


def _model(spec: Spec, formula: Formula, plan: Plan, data: Data) -> Model:
    with about(_about(spec)):
        model = build_model(spec, formula, plan, data)
        model = model if spec.coefficients is None else with_given_coefficients(model, data.frame)
    return _with_its_parameter(model, data) if model.is_given else model


def _with_its_parameter(model: Model, data: Data) -> Model:
    """Theta or the power of a model that is not fitted, from its own predictions."""
    if not model.family.estimates_a_parameter:
        return model
    predictions = Scored.of(model, np.array(model.encoding.fixed), data, model.usable).predictions
    return replace(model, family=predictions.best_family)


def _with_estimator(study: Study, estimator: Estimator, source: object) -> Study:
    """Its column gets the worse of its own predictions and a clone's held-out ones, so that neither flatters it."""
    model = next(each for each in study.models if each.spec.name == estimator.name)
    oriented = estimator.for_classes(model.encoding.classes)
    own = model.design.parts[0].values
    own = own if oriented.event == estimator.event else 1 - own
    held_out = held_out_scores(oriented, model, source, study.data)
    cloned = dict(study.cloned)
    scores = own
    if held_out is not None:
        flattered = is_flattered(own, held_out, model, study.data)
        cloned[estimator.name] = own if flattered else None
        scores = held_out if flattered else own
    frame = study.data.frame.afresh(with_column(study.data.table, estimator.column, scores))
    return replace(
        study, data=replace(study.data, frame=frame), estimators=[*study.estimators, oriented], cloned=cloned
    )


def _read(source: object, plan: Plan, formulas: Sequence[Formula], estimators: Sequence[Estimator]) -> Table:
    def without_removed(formula: Formula) -> Node:
        removed: set[Node] = set(map(Name, formula.removed)) if formula.has_dot else set()
        return syntax.rewrite(formula.predictors, lambda node: syntax.Dot() if node in removed else node)

    expressions = [side for formula in formulas for side in (formula.response, without_removed(formula))]
    absorbed = [factor for formula in formulas for factor in formula.absorbed]
    expressions += absorbed
    expressions += [Name(name) for spec in plan.spec for name in spec.inputs]
    dotted = [formula for formula in formulas if formula.has_dot]
    ignored = set.intersection(*(formula.removed for formula in dotted)) if dotted else set()
    ignored.update(filter(None, (*plan.clusters, plan.id)))
    ignored |= (
        set.intersection(
            *({name for each in formula.absorbed for name in syntax.column_names(each)} for formula in dotted)
        )
        if dotted
        else set()
    )
    wanted = replace(columns_for(plan, expressions), everything=bool(dotted), ignored=frozenset(ignored), unused=True)
    table = read_with_scores(source, wanted, plan, estimators)
    # Asking for a breakdown must not change the folds, which follow the columns in use.
    in_use = columns_for(plan.model_copy(update={"segment": (), "grade": None}), expressions).names
    aside = {table.resolve(name) for name in plan.breakdowns} - {
        found for name in in_use for found in matches(name, table.header)
    }
    return _set_aside(table, {name for name in aside if not dotted or any(matches(each, [name]) for each in ignored)})


def _set_aside(table: Table, names: set[str]) -> Table:
    columns = {name: each for name, each in table.columns.items() if name not in names}
    return replace(
        table, columns=columns, unused={**table.unused, **{name: table.columns[name] for name in sorted(names)}}
    )
