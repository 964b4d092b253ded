"""What the comparison keeps of a fit: one vector of predictions, and nothing else per row."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from audit.common.arrays import Floats
from audit.diagnostics.units import Units, log_jacobian, restore
from audit.fitting.fit import Fit
from audit.fitting.inference.covariance import Inference
from audit.numerics.inflation import Inflation


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    fit: Fit  # with nothing computed
    inference: Inference
    inflation: Inflation
    r2: float
    adj_r2: float
    aic: float
    bic: float
    held_out: Floats  # in the common units; NaN where there is no prediction
    hidden: Mapping[str, str]  # the terms that only seem to add nothing, each with what hides it


def contender_of(fit: Fit, units: Units, hidden: Mapping[str, str] | None = None) -> Contender:
    name = fit.model.spec.name
    steps = units.steps[name]
    held_out = restore(fit.held_out_mean, fit.sample.in_table(slice(None)), steps, fit)
    # An R squared of log(y) does not belong in a column beside one of y.
    comparable = len({tuple(step.kind for step in chain) for chain in units.steps.values()}) == 1 or not steps
    r2, adj_r2 = fit.r2(centred=True) if comparable else (math.nan, math.nan)
    aic, bic = fit.information_criteria(log_jacobian(steps, fit))
    return Contender(
        name, fit.afresh(), fit.inference, fit.span.inflation, r2, adj_r2, aic, bic, held_out, hidden or {}
    )
