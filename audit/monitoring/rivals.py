"""Which candidate the refreshed rows would recommend. It only advises."""

from dataclasses import dataclass

import numpy as np

from audit.common.errors import EmptyDesignError
from audit.comparison.common_rows import in_the_folds
from audit.comparison.contender import fitted_contender, given_contender
from audit.comparison.ranking import Ranking, rank
from audit.fitting.fit import fit_together
from audit.models.families import stored_family
from audit.models.model import Model
from audit.monitoring.arrival import Arrival
from audit.records.monitoring import Baseline, Encoded
from audit.records.plan import Plan, Spec
from audit.sampling.data import Data
from audit.scoring.effects import sample_to_fit
from audit.scoring.folding import folds_for
from audit.scoring.new_rows import NewRows
from audit.scoring.units import common_units
from audit.study.scope import under_plan

COMPARED_ROWS = 20_000
_ROWS_PER_COLUMN = 5


@dataclass(frozen=True, eq=False)
class Reranking:
    ranking: Ranking
    rows: int
    absent: list[str]  # the candidates whose columns these rows lack


def reranking(baseline: Baseline, arrival: Arrival) -> Reranking | None:
    """Among the candidates that were eligible at sign-off. None without a rival, or with too few rows."""
    plan = baseline.plan
    able = {each.name: each for each in (baseline.model, *baseline.rivals) if arrival.can_fit(each.encoding)}
    if len(able) < 2 or baseline.model.name not in able:
        return None
    # lag() needs each row's predecessor; without time, the rows beyond the sample need not be encoded at all.
    data = (
        arrival.data
        if plan.time or any(each.encoding.absorbed for each in able.values())
        else _thinned(arrival.data, plan)
    )
    models = [_model(data, able[spec.name], spec) for spec in plan.spec if spec.name in able]
    sample = sample_to_fit(models, data.sample(np.logical_and.reduce([m.usable.mask for m in models])), COMPARED_ROWS)
    if sample.n < _ROWS_PER_COLUMN * max(m.design.width for m in models) or np.ptp(sample.take(models[0].y)) == 0:
        return None
    refitted = [model for model in models if not model.is_given]
    se_type = plan.se_type if plan.purpose == "inference" else "classical"
    try:
        fits = dict(
            zip(refitted, fit_together(refitted, sample, se_type, plan.hac_lags) if refitted else [], strict=True)
        )
    except EmptyDesignError:
        return None
    units = common_units(models, data.frame)
    folds = folds_for(models, sample)
    contenders = [
        fitted_contender(fits[model], units)
        if model in fits
        else given_contender(model, data, sample, folds, units, may_be_flattered=False)
        for model in models
    ]
    absent = [rival.name for rival in baseline.rivals if rival.name not in able]
    return Reranking(rank(contenders, in_the_folds(contenders, units), dict.fromkeys(able, ()), plan), sample.n, absent)


def _model(data: Data, encoded: Encoded, spec: Spec) -> Model:
    return NewRows(data, data.usable, spec, stored_family(encoded), encoded.encoding).model


def _thinned(data: Data, plan: Plan) -> Data:
    """A seeded sample, with room for rows that prove incomplete."""
    rows = np.flatnonzero(data.sample(data.usable.mask).at_most(3 * COMPARED_ROWS).mask)
    return under_plan(data.table.take(rows), plan.model_copy(update={"frequency": None}), training=False)
