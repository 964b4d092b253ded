"""What the comparison keeps of a candidate: its predictions, and nothing else per row."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats
from audit.fitting.fit import Fit
from audit.fitting.inference.covariance import Inference
from audit.formula import woe
from audit.formula.completeness import Usable
from audit.formula.response import Step
from audit.models.model import Model
from audit.numerics.inflation import Inflation
from audit.sampling.data import Data
from audit.sampling.folds import Folds
from audit.sampling.sample import Sample
from audit.scoring.naive import Naive
from audit.scoring.new_rows import Scored
from audit.scoring.predictions import Ranked
from audit.scoring.units import Units, log_jacobian, restore, smearing


@dataclass(frozen=True, eq=False)
class Contender:
    model: Model
    naive: Naive  # it holds the common rows and their folds
    beta: Floats
    parameters: float  # infinite for a score, which may hide any number
    smearing: float | None
    held_out: Callable[[], Floats]  # in the common units; NaN where there is no prediction
    may_be_flattered: bool  # it may have been trained on these rows

    @property
    def name(self) -> str:
        return self.model.spec.name


@dataclass(frozen=True, eq=False)
class FittedContender(Contender):
    fit: Fit  # with nothing computed
    inference: Inference
    inflation: Inflation
    r2: float
    adj_r2: float
    aic: float
    bic: float
    ranking: Ranked | None  # of a binary response, on every row
    hidden: Mapping[str, str]  # the terms that only seem to add nothing, each with what hides it


def fitted_contender(fit: Fit, units: Units, hidden: Mapping[str, str] | None = None) -> FittedContender:
    steps = units.steps[fit.model.spec.name]
    correction = smearing(steps, fit.in_sample) if steps else None
    # An R squared of log(y) does not belong in a column beside one of y.
    comparable = len(set(map(_bends, units.steps.values()))) == 1 or not steps
    r2, adj_r2 = fit.r2(centred=True) if comparable else (math.nan, math.nan)
    aic, bic = fit.information_criteria(log_jacobian(steps, fit.in_sample) if steps else 0.0)
    rows = fit.sample.in_table(slice(None))
    light = fit.afresh()
    kept = fit.held_out_mean if fit.n <= limits.FRUGAL_ROWS else None
    return FittedContender(
        model=fit.stated_model,
        naive=fit.afresh().naive,
        beta=fit.beta,
        parameters=fit.parameters + woe.hidden_parameters(fit.model.encoding) + fit.family.estimates_a_parameter,
        smearing=correction,
        held_out=lambda: restore(light.afresh().held_out_mean if kept is None else kept, rows, steps, correction),
        may_be_flattered=False,
        fit=light,
        inference=fit.inference,
        inflation=fit.span.inflation,
        r2=r2,
        adj_r2=adj_r2,
        aic=aic,
        bic=bic,
        ranking=fit.held_out.ranked if fit.family.binary and kept is not None and fit.held_out.n == fit.n else None,
        hidden=hidden or {},
    )


def _bends(steps: list[Step]) -> tuple[tuple[str, float], ...]:
    return tuple((step.kind, float(np.mean(step.times)) if step.kind == "power" else 1.0) for step in steps)


def given_contender(
    model: Model, data: Data, common: Sample, folds: Folds, units: Units, *, may_be_flattered: bool
) -> Contender:
    beta = np.array(model.encoding.fixed)
    scored = Scored.of(model, beta, data, Usable(common.mask))
    steps = units.steps[model.spec.name]
    correction = smearing(steps, scored.predictions, is_given=True)
    held_out = restore(scored.predicted, common.in_table(slice(None)), steps, correction)
    parameters = math.inf if model.encoding.is_score else float(np.count_nonzero(beta))
    return Contender(
        model, Naive.beside(model, common, folds), beta, parameters, correction, lambda: held_out, may_be_flattered
    )
