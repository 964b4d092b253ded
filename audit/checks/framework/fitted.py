"""What a check may see of a model that was fitted here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.checks.framework.check import Skip
from audit.checks.framework.subject import JointTest, Subject
from audit.common.arrays import Floats, Mask
from audit.fitting.fit import Fit
from audit.formula.lookup import all_columns, columns_named
from audit.records.plan import Plan
from audit.scoring.new_rows import Scored


@dataclass(frozen=True, eq=False)
class Fitted(Subject):
    fit: Fit
    peers: Sequence[Fit]  # the other candidates

    @classmethod
    def of(cls, fit: Fit, plan: Plan, test: Scored | None, peers: Sequence[Fit]) -> "Fitted":
        return cls(plan, fit.model, fit.held_out, fit.naive, test, fit, peers)

    @cached_property
    def declared_focal(self) -> Mask:
        design = self.fit.design
        return np.isin(np.arange(design.width), [c for name in self.plan.focal for c in columns_named(name, design)])

    @cached_property
    def focal(self) -> Mask:
        """The declared focal columns; if this design has none, all but the intercept."""
        design = self.fit.design
        everything = np.arange(design.width) >= (design.has_intercept and design.width > 1)
        return (self.declared_focal if self.declared_focal.any() else everything) & self.fit.estimated

    def largest(self, values: Floats) -> int | None:
        """The focal column with the largest defined value."""
        ranked = np.where(self.focal & ~np.isnan(values), values, -np.inf)
        return int(ranked.argmax()) if ranked.max() > -np.inf else None

    @property
    def joint_test(self) -> JointTest:
        fit = self.fit
        p_value = fit.inference.test_columns(all_columns(fit.design.terms), "classical")
        return JointTest(p_value, fit.parameters - fit.spans_constant)

    def lacks_fit(self) -> None:
        return None

    def lacks_refitting(self) -> Skip | None:
        if not self.fit.converged:
            return Skip("The fit did not converge.")
        if self.fit.separation:
            return Skip("The data is separated, so the fit is not at a finite maximum.")
        return None if self.fit.regular else Skip("The fit is exact or saturated, so it leaves no residuals.")

    def lacks_inference(self) -> Skip | None:
        return Skip("A penalised fit has no standard errors.") if self.fit.penalised else self.lacks_refitting()

    def lacks_predictions(self) -> Skip | None:
        return self.lacks_refitting() or super().lacks_predictions()
