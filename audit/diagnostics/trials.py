"""Other formulas, fitted on a fit's own rows and folds."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from audit.common.errors import AuditError
from audit.diagnostics.changes import written
from audit.fitting.fit import Fit, fit_together, once_per_fit
from audit.formula.terms import parse_formula
from audit.formula.writing import Written
from audit.models.building import build_model
from audit.models.families import likelihood_loss
from audit.records.base import FamilyName
from audit.records.plan import Plan, Spec
from audit.sampling.data import Data
from audit.scoring.predictions import Predictions
from audit.scoring.units import common_units, restore, smearing


@dataclass(frozen=True, eq=False)
class Trial:
    formula: Written
    fit: Fit
    loss_name: str
    before: float  # the held-out loss of the fit that it is tried against
    after: float

    @property
    def gain(self) -> float:
        """Minus infinity if it cannot be told."""
        return 1 - self.after / self.before if math.isfinite(self.after) and self.before > 0 else -math.inf


@once_per_fit
def trial_fit(fit: Fit) -> Fit:
    """The fit itself; for a large file, the same model on its seeded sample."""
    return fit if fit.subsample.whole else fit.refit.on(fit.sample.only(fit.subsample.positions))


def try_changes(fit: Fit, changes: Sequence[Written], plan: Plan, data: Data) -> list[Trial]:
    """Those that can be fitted on the same rows, with every coefficient finite. Lags may cost a row."""
    base = trial_fit(fit)
    models = {}
    for change in changes:
        spec = Spec(
            name=f"{fit.model.spec.name}, changed",
            formula=str(change),
            family=fit.family.name,
            link=fit.family.link.name,
            power=_power(fit),
            penalty=fit.model.spec.penalty,
        )
        with suppress(AuditError):  # such as a spline with too few distinct values
            models[build_model(spec, parse_formula(spec.formula), plan, data)] = change
    if not models or not base.regular:
        return []
    rows = np.logical_and.reduce([base.sample.mask, *(model.usable.mask for model in models)])
    sample = base.sample if np.array_equal(rows, base.sample.mask) else replace(base.sample, mask=rows)
    try:
        own, *others = fit_together([base.model, *models], sample, fit.se_type, fit.hac_lags)
    except AuditError:
        return []
    own = base if sample is base.sample and np.array_equal(own.folds.of_row, base.folds.of_row) else own
    aliased = own.design.width - own.rank
    sound = [
        each for each in others if each.converged and not each.separation and each.design.width - each.rank <= aliased
    ]
    changed = dict(zip(others, models.values(), strict=True))
    return [_trial(changed[each], own, each) for each in sound]


def _power(fit: Fit) -> float | None:
    parameter = fit.family.parameter
    return parameter.value if parameter and parameter.name == "power" else None


def try_family(fit: Fit, family: FamilyName, plan: Plan, data: Data) -> Trial | None:
    """The same formula for counts of another distribution, judged by the likelihood of held-out rows."""
    base = trial_fit(fit)
    formula = written(fit)
    spec = Spec(name=f"{fit.model.spec.name}, changed", formula=str(formula), family=family)
    other = base.refit.on(base.sample, build_model(spec, parse_formula(spec.formula), plan, data))
    if not (base.regular and other.regular) or other.separation:
        return None
    before, after = (each.held_out.under(likelihood_loss(each.family)) for each in (base, other))
    return Trial(formula, other, before.loss.name, before.error, after.error)


def _trial(change: Written, own: Fit, other: Fit) -> Trial:
    y = own.y
    before = own.held_out_mean
    after = other.held_out_mean
    name = own.family.loss.name
    if own.model.encoding.response_expression != other.model.encoding.response_expression:
        try:
            units = common_units([own.model, other.model], own.sample.frame)
        except AuditError:  # the new response cannot be undone
            return Trial(change, other, name, math.nan, math.nan)
        rows = own.sample.in_table(slice(None))
        y = own.sample.take(units.y)
        before, after = (
            restore(each.held_out_mean, rows, steps, smearing(steps, each.in_sample))
            for each, steps in zip((own, other), units.steps.values(), strict=True)
        )
    elif own.family.least_squares and own.model.encoding.response not in own.model.encoding.response_columns:
        name += f" of {own.model.encoding.response}"
    scored = Predictions.of(own.sample, np.where(np.isnan(after), np.nan, y), before, own.family, own.family.loss)
    return Trial(change, other, name, scored.error, scored.instead(after).error)
