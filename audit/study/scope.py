"""The columns that a plan needs, and the rows that it leaves in scope."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from audit.common.arrays import Floats
from audit.common.errors import AuditError, about
from audit.formula import syntax
from audit.formula.completeness import Reason, Usable, drop_incomplete, refuse_rows
from audit.formula.frame import Frame, wanted_by
from audit.formula.functions import arguments, function_of, longest_lag
from audit.formula.parser import parse_expression, parse_sides
from audit.formula.syntax import Name, Node
from audit.formula.terms import bind, parse_formula
from audit.formula.vetting import vet
from audit.records.plan import Plan
from audit.sampling.data import Data
from audit.study.frequencies import expanded
from audit.tables.table import Table, Wanted, matches


def condition_of(plan: Plan) -> Node | None:
    with about("The plan's `where`"):
        return vet(parse_expression(plan.where)) if plan.where else None


def columns_for(plan: Plan, expressions: Iterable[Node]) -> Wanted:
    """What to read for these expressions and the plan's own columns."""
    own = [Name(name) for name in (plan.weights, plan.frequency, plan.time, *plan.breakdowns) if name]
    wanted = wanted_by([*expressions, *own, *filter(None, [condition_of(plan)])])
    labels = wanted.labels.union(filter(None, (*plan.clusters, plan.id)))
    return replace(wanted, labels=labels, dates=wanted.dates.union(filter(None, [plan.time])))


def under_plan(table: Table, plan: Plan, *, training: bool = True, history: int = 0) -> Data:
    """Other than for training, a column that only weighs, groups or names rows may be absent.

    The first `history` rows only lend their values to lags.
    """
    needed = (plan.time, *plan.clusters[:1]) if not training and memory_of(plan) else ()

    def present(name: str) -> str | None:
        return table.resolve(name) if (training or name in needed or matches(name, table.header)) else None

    plan = plan.with_roles(present)
    if frequency := plan.frequency:
        table = expanded(table, frequency, keep=_is_read_elsewhere(frequency, plan))
    weights_name = plan.weights
    frame = Frame(table, plan.time, plan.clusters, strict=training)
    usable = Usable(np.ones(table.rows, dtype=bool))
    if history:
        usable.drop(np.arange(table.rows) < history, Reason("scope"))
    if (condition := condition_of(plan)) is not None:
        with about("The plan's `where`"):
            condition = bind(condition, table)
            drop_incomplete(usable, frame, [condition])
            usable.drop(~frame.holds(condition), Reason("scope"))
            if training and not usable.mask.any():
                raise AuditError(f"No row has {plan.where}.")
    in_scope = usable.mask
    drop_incomplete(usable, frame, [Name(name) for name in (weights_name, *plan.clusters, plan.time) if name])
    weights = None
    if weights_name:
        with about("The weights"):
            weights = frame.numbers(Name(weights_name))
            refuse_rows(usable.mask & (weights < 0), table, weights_name, weights, "They cannot be negative")
        usable.drop(weights == 0, Reason("zero weight"))
    if (trials := _trials(plan, frame, usable, training=training)) is not None:
        weights = trials if weights is None else weights * trials
    scope_columns = () if condition is None else syntax.column_names(condition)
    return Data(frame, in_scope, scope_columns, usable, weights, plan.id, plan.seed, trials)


def _trials(plan: Plan, frame: Frame, usable: Usable, *, training: bool) -> Floats | None:
    """Of a cbind() response. They weigh every candidate's rows, and are 1 where the outcome is unknown."""
    responses = {parse_formula(spec.formula).response for spec in plan.spec}
    if not any(function_of(each) == "cbind" for each in responses):
        return None
    if not training and not all(frame.table.find(name) for each in responses for name in syntax.column_names(each)):
        return None
    response, *others = {bind(each, frame.table) for each in responses}
    if others:
        raise AuditError("A cbind() response weighs each row by its trials, so every specification needs the same one.")
    parts = list(arguments(response).values())
    counts = [frame.numbers(part) for part in parts]
    for part, values in zip(parts, counts, strict=True) if training else ():
        rule = "The counts in cbind(events, others) are whole numbers from 0 up, so events cannot exceed trials"
        refuse_rows(
            usable.mask & ((values < 0) | (np.abs(values - np.rint(values)) > 1e-6)),
            frame.table,
            syntax.label(part),
            values,
            rule,
        )
    trials = counts[0] + counts[1]
    if training:
        usable.drop(trials == 0, Reason("no trials"))
    return np.where(trials > 0, trials, 1.0)


def _expressions(plan: Plan) -> Iterator[Node]:
    sides = [side for spec in plan.spec for side in parse_sides(spec.formula)]
    return filter(None, (*map(vet, sides), condition_of(plan)))


def memory_of(plan: Plan) -> int:
    """How many periods back its lags read."""
    return max(map(longest_lag, _expressions(plan)), default=0)


def _is_read_elsewhere(column: str, plan: Plan) -> bool:
    names = [node.name for tree in _expressions(plan) for node in syntax.walk(tree) if isinstance(node, Name)]
    return any(
        matches(name, [column]) for name in (*names, plan.weights or "", plan.time or "", *plan.breakdowns) if name
    )
