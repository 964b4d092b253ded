"""From a plan and its data to models that are ready to fit."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from audit import prose
from audit.arrays import Floats, Mask
from audit.errors import AuditError
from audit.fitting.families import Family, family_named
from audit.fitting.model import Model
from audit.fitting.sample import Sample
from audit.formula import syntax
from audit.formula.completeness import Usable, drop_incomplete
from audit.formula.design import Design
from audit.formula.encode import encode
from audit.formula.frame import Frame, wanted_by
from audit.formula.functions import SHIFTS, function_of
from audit.formula.parser import parse_expression, parse_sides
from audit.formula.response import offset_values, response_values
from audit.formula.syntax import Name, Node
from audit.formula.terms import Formula, bind, expand, parse_formula
from audit.formula.vetting import vet
from audit.records.plan import Plan, Spec
from audit.tables.read import read_table
from audit.tables.table import Table, Wanted, matches

OUT_OF_SCOPE = "outside the plan's scope"


@dataclass(frozen=True, eq=False)
class Data:
    """A table under a plan: the rows in scope, and those of them that have a weight, a cluster and a time."""

    frame: Frame
    in_scope: Mask
    scope_columns: tuple[str, ...]
    usable: Usable
    weights: Floats | None
    id_column: str | None
    seed: int

    @property
    def table(self) -> Table:
        return self.frame.table

    def sample(self, rows: Mask) -> Sample:
        return Sample(self.frame, rows, self.weights, self.seed, self.id_column)

    def label(self, row: int) -> str:
        """A row of the table, as a reader would look it up."""
        if self.id_column and (ids := self.table.labels[self.id_column]).codes[row] >= 0:
            return f"{self.id_column} {ids.levels[ids.codes[row]]}"
        return self.table.locate(row)


@dataclass(frozen=True, eq=False)
class Study:
    plan: Plan  # with its column names spelled as the table spells them
    data: Data
    models: list[Model]


@contextmanager
def about(subject: str) -> Iterator[None]:
    try:
        yield
    except AuditError as error:
        raise AuditError(f"{subject}: {error}") from error


def _about(spec: Spec) -> str:
    formula = " ".join(spec.formula.split())
    return f"Specification {spec.name} ({formula if len(formula) <= 70 else formula[:67] + '...'})"


def condition_of(plan: Plan) -> Node | None:
    with about("The plan's `where`"):
        return vet(parse_expression(plan.where)) if plan.where else None


def columns_for(plan: Plan, expressions: Iterable[Node]) -> Wanted:
    """What to read for these expressions and the plan's own columns."""
    own = [Name(name) for name in (plan.weights, plan.time) if name]
    wanted = wanted_by([*expressions, *own, *filter(None, [condition_of(plan)])])
    return replace(wanted, labels=wanted.labels.union(filter(None, (plan.cluster, plan.id))))


def under_plan(table: Table, plan: Plan, *, training: bool = True) -> Data:
    """Other than for training, a column that only weighs, groups or names rows may be absent."""
    needed = (plan.time, plan.cluster) if not training and _has_lags(plan) else ()

    def present(name: str | None) -> str | None:
        return table.resolve(name) if name and (training or name in needed or matches(name, table.header)) else None

    weights_name, cluster, time, id_name = map(present, (plan.weights, plan.cluster, plan.time, plan.id))
    frame = Frame(table, time, cluster, strict=training)
    usable = Usable(np.ones(table.rows, dtype=bool))
    if (condition := condition_of(plan)) is not None:
        with about("The plan's `where`"):
            condition = bind(condition, table)
            drop_incomplete(usable, frame, [condition])
            usable.drop(~frame.holds(condition), OUT_OF_SCOPE)
            if training and not usable.mask.any():
                raise AuditError(f"No row has {plan.where}.")
    in_scope = usable.mask
    drop_incomplete(usable, frame, [Name(name) for name in (weights_name, cluster, time) if name])
    weights = None
    if weights_name:
        with about("The weights"):
            weights = frame.numbers(Name(weights_name))
            _refuse(usable.mask & (weights < 0), table, weights_name, weights, "They cannot be negative")
        usable.drop(weights == 0, "with zero weight")
    scope_columns = () if condition is None else syntax.column_names(condition)
    return Data(frame, in_scope, scope_columns, usable, weights, id_name, plan.seed)


def _has_lags(plan: Plan) -> bool:
    sides = [side for spec in plan.spec for side in parse_sides(spec.formula)]
    trees = filter(None, (*sides, condition_of(plan)))
    return any(function_of(node) in SHIFTS for tree in trees for node in syntax.walk(tree))


def _refuse(rows: Mask, table: Table, name: str, values: Floats, rule: str) -> None:
    if rows.any():
        first = int(rows.argmax())
        raise AuditError(
            f"{rule}, but {name} breaks that in {prose.count(int(rows.sum()), 'row')}, first with "
            f"{prose.exact(values[first])} at {table.locate(first)}. Correct them, or leave them out with `where`."
        )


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
    declared, link = spec.family or plan.family, spec.link or (None if spec.family else plan.link)
    two_valued = formula.factor_response or (None if declared is None else declared == "binomial")
    encoding, usable = encode(terms, data.frame, data.usable, two_valued=two_valued)
    family = family_named(declared or ("binomial" if encoding.classes else "gaussian"), link)
    y = response_values(encoding, data.frame)
    rule = f"A {family.name} model needs {family.needs}"
    _refuse(usable.mask & family.impossible(y), data.table, encoding.response, y, rule)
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
