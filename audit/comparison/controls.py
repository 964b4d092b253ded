"""What the choice must respect when coefficients, and not predictions, are the point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.comparison.contender import Contender, FittedContender
from audit.comparison.pairs import compare_pair, extra_terms, reported_p
from audit.formula.lookup import all_columns, columns_named
from audit.records.plan import Plan

SIGNIFICANT = 0.05
# Controls matter when they move a focal coefficient by this share, and by so many of its standard errors.
MOVE = 0.10
_ERRORS_IF_DECLARED = 0.5
_ERRORS_OTHERWISE = 1.0


@dataclass(frozen=True)
class Shift:
    name: str
    without: float
    within: float


@dataclass(frozen=True)
class Controls:
    """The terms by which one candidate exceeds another that is nested in it."""

    smaller: str
    larger: str
    shift: Shift | None  # of a focal coefficient; None if they stay for being significant


def lacking_focal_terms(contenders: Sequence[Contender], plan: Plan) -> dict[str, list[str]]:
    """Where no candidate has them all, those that lack the fewest are excused."""
    focal = plan.focal if plan.purpose == "inference" else ()
    lacking = {each.name: [name for name in focal if not columns_named(name, each.model.design)] for each in contenders}
    fewest = min(map(len, lacking.values()))
    return {name: terms if len(terms) > fewest else [] for name, terms in lacking.items()}


def controls_to_keep(chosen: Contender, others: Sequence[Contender], plan: Plan) -> Controls | None:
    """Of the first of the others that adds terms which are significant, or which move a focal coefficient."""
    for other in others:
        if not (isinstance(chosen, FittedContender) and isinstance(other, FittedContender)):
            continue
        if (
            other.fit.parameters > chosen.fit.parameters
            and (pair := compare_pair(chosen, other, thorough=False)).p_value is not None
        ):
            if reported_p(pair) < SIGNIFICANT:
                return Controls(chosen.name, other.name, None)
            if shift := _shift(chosen, other, plan):
                return Controls(chosen.name, other.name, shift)
    return None


def _shift(small: FittedContender, large: FittedContender, plan: Plan) -> Shift | None:
    design = large.fit.design
    # A term that reads a focal column changes what its coefficient means, which is no confounding.
    reread = {source for term in extra_terms(small, large) for source in term.sources}
    plain = all_columns([term for term in design.terms if not term.sources & reread])
    declared = [column for name in plan.focal for column in columns_named(name, design)]
    reach = large.inference.trusted_se() * (_ERRORS_IF_DECLARED if plan.focal else _ERRORS_OTHERWISE)
    before = dict(zip(small.fit.design.names, small.fit.estimates, strict=True))
    for column in np.intersect1d(plain, declared) if plan.focal else plain:
        shift = Shift(design.names[column], before.get(design.names[column], math.nan), large.fit.estimates[column])
        change = abs(shift.without - shift.within)
        if change >= reach[column] and change >= MOVE * abs(shift.within):
            return shift
    return None
