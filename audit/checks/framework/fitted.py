"""What a check may see of a model that was fitted here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.checks.framework.check import Remedy, Skip
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.common.arrays import Floats, Mask
from audit.diagnostics.changes import written
from audit.diagnostics.trials import Trial, trial_fit, try_changes
from audit.fitting.fit import Fit
from audit.formula.lookup import all_columns, columns_named
from audit.formula.writing import Written
from audit.records.findings import Fix
from audit.records.plan import Plan
from audit.records.report import ColumnSummary
from audit.sampling.data import Data
from audit.scoring.holdout import Tested
from audit.scoring.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Fitted(Subject):
    fit: Fit  # with its weights on their natural scale
    stated_fit: Fit  # with the weights as given, as the tables show it
    peers: Sequence[Fit]  # the other candidates

    @classmethod
    def of(
        cls,
        fit: Fit,
        plan: Plan,
        data: Data,
        test: Tested | None = None,
        peers: Sequence[Fit] = (),
        columns: Sequence[ColumnSummary] = (),
    ) -> Fitted:
        return cls(plan, data, fit.stated_model, fit.held_out, fit.naive, test, fit, fit, peers, columns=columns)

    def refitted(self, fit: Fit) -> Fitted:
        """Another fit under the same plan, to see what a change would clear."""
        return Fitted.of(fit, self.plan, self.data, peers=self.peers)

    def remedy(self, trial: Trial, *, partly: bool = False, change: str = "") -> Remedy[Fitted]:
        base = trial_fit(self.fit)
        spec = trial.fit.model.spec
        before, after = prose.told_apart(trial.before, trial.after)
        result = f"cuts the held-out {trial.loss_name} by {prose.percent(trial.gain)}, from {before} to {after}"
        if trial.gain < 0.001:
            result = f"takes the held-out {trial.loss_name} from {before} to {after}"
        where = "" if base is self.fit else f" on a seeded sample of {base.n:,} rows"
        return Remedy(
            after=self.refitted(trial.fit),
            condition="once that is fixed",
            before=None if base is self.fit else self.refitted(base),
            fix=Fix(
                formula=spec.formula,
                family=trial.fit.family.name,
                link=trial.fit.family.link.name,
                power=spec.power,
                penalty=spec.penalty,
            ),
            advice=f"{prose.capitalised(change or trial.formula.changes_from(written(self.fit)))} {result}{where}",
            partly=partly,
        )

    def tried(self, changes: Sequence[Written]) -> list[Trial]:
        return try_changes(self.fit, changes, self.plan, self.data)

    def with_term(self, text: str) -> Remedy[Fitted] | None:
        trials = self.tried([written(self.fit).adding(text)])
        return next((self.remedy(trial, partly=True) for trial in trials if trial.gain > 0), None)

    @property
    def in_sample(self) -> Predictions:
        return self.fit.in_sample

    @property
    def is_converged(self) -> bool:
        return self.fit.converged

    @property
    def fitted_rows(self) -> float:
        return self.fit.n

    def leverage_of(self, block: Floats) -> Floats:
        return super().leverage_of(block) if self.fit.absorber else self.fit.span.leverage_of(block)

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
    def overall_p(self) -> float:
        return self.fit.inference.test_columns(all_columns(self.fit.design.terms), "classical")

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
