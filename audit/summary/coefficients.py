"""The coefficient table."""

import math

import numpy as np

from audit.diagnostics.absorbed import absorbed_columns
from audit.fitting.fit import Fit
from audit.records.specification import Coefficient, Estimate
from audit.scoring.exposure import exposure_by_level
from audit.summary.marginals import marginal_associations


def coefficients(fit: Fit) -> list[Coefficient]:
    inference = fit.inference
    design = fit.design
    estimates = fit.estimates
    (low, high) = inference.intervals()
    spreads = fit.span.sds
    vif = fit.span.inflation.vif(design.width)
    p_classical = inference.p_values("classical")
    marginals = marginal_associations(fit)
    terms = [piece.term for piece in design.pieces for _ in piece.names]
    stand_ins = np.full(design.width, np.nan)
    if fit.separation and design.has_intercept and design.terms:
        stand_ins = np.where(fit.separation.infinite, fit.refit.default_ridge(standardise=True), np.nan)
    exposures = np.full((2, design.width), np.nan)
    for term, by_level in exposure_by_level(fit.model, fit.sample).items():
        exposures[0, term.columns] = by_level[-len(term.columns) :]
        exposures[1, term.columns] = by_level[0] if len(by_level) > len(term.columns) else np.nan
    with np.errstate(over="ignore"):
        ratios = np.exp([estimates, low, high]).T
    return [
        Coefficient(
            name=design.names[j],
            term=terms[j],
            estimate=estimates[j],
            standardized=estimates[j] * spreads[j] if spreads[j] else None,
            se={se_type: errors[j] for se_type, errors in inference.se.items()},
            p_value=fit.p_values[j],
            ci=(low[j], high[j]),
            p_classical=p_classical[j],
            vif=vif[j],
            ratio=Estimate(estimate=ratios[j, 0], ci=(ratios[j, 1], ratios[j, 2])) if fit.family.ratio_name else None,
            marginal=marginals.get(j),
            exposure=exposures[0, j],
            reference_exposure=exposures[1, j],
            penalised_estimate=stand_ins[j],
            note=_note(fit, j, math.isfinite(stand_ins[j])),
        )
        for j in range(fit.absorber is not None, design.width)
    ]


def _note(fit: Fit, column: int, has_stand_in: bool) -> str | None:
    inference = fit.inference
    if not fit.converged:
        return "The fit did not converge."
    if fit.penalised:
        return None
    if absorbed_columns(fit)[column]:
        return "Absorbed by the effects."
    if fit.aliased[column]:
        return "Aliased with earlier columns."
    if not fit.estimated[column]:
        return "Separated: no finite estimate." + (" The penalised one is ridge, C = 1." if has_stand_in else "")
    if fit.se_type != "classical" and inference.rests_on_one_row[column]:
        return "Rests on one row, so it has no robust standard error."
    if fit.se_type == "cluster" and inference.absorbed[column]:
        return "Tells clusters apart, so it has no cluster standard error."
    if (
        fit.se_type == "cluster"
        and len(fit.sample.clusterings) > 1
        and "cluster" in inference.types
        and np.isnan(inference.se["cluster"][column])
    ):
        return "Its two-way variance is negative, as can happen with few clusters."
    return None
