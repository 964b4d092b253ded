"""The signed specification fitted afresh, beside its frozen coefficients."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Mask
from audit.common.errors import EmptyDesignError
from audit.drift import dependence
from audit.fitting.fit import Fit, fit_together
from audit.models.model import Model
from audit.records.monitoring import Baseline, FrozenModel
from audit.records.plan import Penalty
from audit.records.reference import ByGrouping
from audit.sampling.sample import Sample

REFIT_ROWS = 50_000
_FEWEST_SPARE_ROWS = 10
_FEWEST_GROUPS = 20
_SKEWED = 1.1


@dataclass(frozen=True, eq=False)
class Refit:
    """One entry for each design column."""

    names: list[str]
    frozen: Floats
    estimates: Floats  # NaN where these rows cannot estimate the same thing
    errors: Floats  # of the difference
    p_values: Floats  # NaN for the intercept, and where a standard error is lacking
    scales: Floats  # from a coefficient to its standardised form
    focal: Mask
    rows: int


def refit(model: Model, sample: Sample, baseline: Baseline) -> Refit | None:
    """None if the rows are too few, or the fit finds no maximum."""
    frozen = baseline.model
    if sample.n < model.design.width + _FEWEST_SPARE_ROWS or np.ptp(sample.take(model.y)) == 0:
        return None
    penalties = [None, _same_per_row(frozen, sample.n)] if frozen.penalty else [None]
    models = [replace(model, spec=model.spec.model_copy(update={"penalty": each})) for each in penalties]
    try:
        fits = fit_together(models, sample, frozen.se_type, baseline.plan.hac_lags)
    except EmptyDesignError:
        return None
    # A penalised fit has no standard errors; those of the plain fit are larger, and stand in.
    plain = fits[0]
    if not plain.regular:
        return None
    before = np.array([each.estimate for each in frozen.coefficients])
    estimates = np.where(_comparable(plain, frozen), fits[-1].estimates, np.nan)
    errors, df = _noise(plain, baseline)
    p_values = 2 * special.stdtr(df, -np.abs(estimates - before) / errors)
    p_values[: int(model.design.has_intercept)] = np.nan
    scales = plain.span.sds / plain.span.response_sd
    focal = np.array([each.focal for each in frozen.coefficients])
    return Refit(model.design.names, before, estimates, errors, p_values, scales, focal, sample.n)


def _same_per_row(frozen: FrozenModel, rows: int) -> Penalty:
    """Ridge's alpha and C act on the summed loss, so the same setting would shrink a small file more."""
    assert frozen.penalty is not None
    penalty = frozen.penalty
    growth = rows / frozen.rows
    alpha = penalty.alpha and penalty.alpha * (1 if penalty.l1_ratio else growth)
    return Penalty(l1_ratio=penalty.l1_ratio, alpha=alpha, C=penalty.C and penalty.C / growth)


def _comparable(fit: Fit, frozen: FrozenModel) -> Mask:
    """A new dependency, as when the reference level is absent, changes what each of its coefficients means."""
    states = np.array([each.state for each in frozen.coefficients])
    new = fit.span.dependencies[:, states[fit.aliased] != "aliased"]
    # Where the audit had a dependency that these rows lack, any coefficient may mean something else.
    same_span = not (~fit.aliased & (states == "aliased")).any()
    return np.asarray((states == "estimated") & ~new.any(axis=1) & same_span)


def _noise(plain: Fit, baseline: Baseline) -> tuple[Floats, Floats]:
    """Each difference's standard error, and Welch's degrees of freedom.

    Each side takes the largest of its standard errors, as robust ones run small on few rows or groups.
    """
    frozen = baseline.model
    inference = plain.inference
    reference = baseline.reference
    others = dependence.companions(dependence.groupings(plain.sample, reference.stretch))
    before, before_classical = np.array([(each.se, each.se_classical) for each in frozen.coefficients], dtype=float).T
    classical = inference.se["classical"]
    df_before = frozen.df_inference or math.inf
    now = np.maximum(inference.se["HC3"], classical * _moulton(plain, baseline, others))
    groups = {"cluster": inference.clusters, "HAC": inference.periods}.get(frozen.se_type)
    if groups is None or groups >= _FEWEST_GROUPS:
        now = np.maximum(now, inference.se[frozen.se_type])
        df_now = inference.df(frozen.se_type)
    else:
        # A week of days is too few groups for a sandwich, so the widening seen at sign-off stands in.
        now = np.maximum(now, classical * np.fmax(before / before_classical, 1))
        df_now = min(df_before, inference.df("classical"))
    if frozen.penalty:
        before = now * math.sqrt(plain.n / frozen.rows)
    else:
        before = np.maximum(before, before_classical * _moulton(plain, baseline, reference.companions))
    share = now**2 / (now**2 + before**2)
    # Amounts are skewed, so a sample's errors run small just when its estimate runs low.
    skewed = plain.family.free_dispersion and not plain.family.least_squares
    return np.hypot(now, before) * (_SKEWED if skewed else 1), 1 / np.maximum(
        share**2 / df_now + (1 - share) ** 2 / df_before, 1e-9
    )


def _moulton(plain: Fit, baseline: Baseline, others: ByGrouping) -> Floats:
    """By how much dependence widens each classical standard error."""
    reference = baseline.reference
    factors = np.ones(plain.design.width)
    for term in plain.design.terms:
        likeness = dependence.strongest(reference.values[name] for name in term.sources & reference.values.keys())
        factors[term.columns] = math.sqrt(dependence.inflation(others, likeness, reference.residuals))
    return factors
