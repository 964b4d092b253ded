"""What a check of one specification gets to see."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from audit.arrays import Floats, Ints, Mask
from audit.checks.mechanism import Skip
from audit.fitting.fit import Fit
from audit.fitting.prediction import Holdout
from audit.fitting.residual_tests import residual_tests
from audit.fitting.solution import Solution
from audit.formula.design import Design, Term
from audit.records.plan import Plan, Spec
from audit.records.specification import Tests
from audit.tables.table import loose

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Subject:
    fit: Fit
    plan: Plan
    peers: Sequence[Solution]  # the other candidates
    test: Holdout | None
    row_label: Callable[[int], str]  # of a position in the sample

    @property
    def spec(self) -> Spec:
        return self.fit.problem.model.spec

    def once(self, work: Callable[["Subject"], Result]) -> Result:
        """For work that several checks share."""
        if work not in self._done:
            self._done[work] = work(self)
        return cast(Result, self._done[work])

    @cached_property
    def _done(self) -> dict[object, Any]:
        return {}

    @cached_property
    def tests(self) -> Tests:
        return residual_tests(self.fit)

    @cached_property
    def declared_focal(self) -> Mask:
        design = self.fit.design
        return np.isin(np.arange(design.width), [c for name in self.plan.focal for c in columns_named(name, design)])

    @cached_property
    def focal(self) -> Mask:
        """The declared focal columns; if this design has none, all but the intercept."""
        design = self.fit.design
        everything = np.arange(design.width) >= (design.has_intercept and design.width > 1)
        return (self.declared_focal if self.declared_focal.any() else everything) & self.fit.solution.estimated

    def largest(self, values: Floats) -> int | None:
        """The focal column with the largest defined value."""
        ranked = np.where(self.focal & ~np.isnan(values), values, -np.inf)
        return int(ranked.argmax()) if ranked.max() > -np.inf else None

    def lacks_residuals(self) -> Skip | None:
        solution = self.fit.solution
        if not solution.converged:
            return Skip("The fit did not converge.")
        if solution.separation:
            return Skip("The data is separated, so the fit is not at a finite maximum.")
        return None if solution.regular else Skip("The fit is exact or saturated, so it leaves no residuals.")

    def lacks_inference(self) -> Skip | None:
        return (
            Skip("A penalised fit has no standard errors.") if self.fit.solution.penalised else self.lacks_residuals()
        )

    def lacks_held_out(self) -> Skip | None:
        unscored = Skip("The training folds are too small to predict held-out rows.", "inconclusive")
        return self.lacks_residuals() or (None if self.fit.scored.sum() > 2 else unscored)


def _key(name: str) -> str:
    return loose(re.sub(r"`|\bnp\.|(?<=\[)T\.", "", name).replace("**", "^"))


def columns_named(name: str, design: Design) -> list[int]:
    """The design columns that a plan means: a coefficient, else a term, else every term that reads a column."""
    key = _key(name)
    terms = [term for term in design.terms if _key(term.name) == key]
    terms = terms or [term for term in design.terms if key in map(_key, term.sources)]
    coefficients = [index for index, column in enumerate(design.names) if _key(column) == key]
    return coefficients or [int(column) for term in terms for column in term.columns]


def stands_alone(term: Term, design: Design) -> bool:
    """No other term reads its columns, so its coefficient can be read by itself."""
    return not any(other is not term and other.sources & term.sources for other in design.terms)


def simple_terms(design: Design) -> list[Term]:
    """The terms with one slope that can be read by itself."""
    return [t for t in design.terms if len(t.columns) == 1 and len(t.parts) == 1 and stands_alone(t, design)]


def all_columns(terms: Sequence[Term]) -> Ints:
    return np.concatenate([np.zeros(0, dtype=int), *(term.columns for term in terms)])
