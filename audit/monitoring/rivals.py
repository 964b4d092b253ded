"""Which candidate the refreshed rows would recommend. It only advises."""

from dataclasses import dataclass

import numpy as np

from audit.comparison.contender import contender_of
from audit.comparison.ranking import Ranking, rank
from audit.comparison.units import common_units
from audit.fitting.fit import Fit
from audit.fitting.model import Model
from audit.fitting.solution import pose, solve
from audit.formula.design import Design
from audit.formula.scoring import scorable
from audit.monitoring.arrival import Arrival
from audit.monitoring.encoded import at_most, model_on
from audit.records.monitoring import Baseline, Encoded
from audit.records.plan import Plan, Spec
from audit.study import Data, under_plan

COMPARED_ROWS = 20_000
_ROWS_PER_COLUMN = 5


@dataclass(frozen=True, eq=False)
class Rematch:
    ranking: Ranking
    rows: int
    absent: list[str]  # the candidates whose columns these rows lack


def rematch(baseline: Baseline, arrival: Arrival) -> Rematch | None:
    """Among the candidates that were eligible at sign-off. None without a rival, or with too few rows."""
    plan = baseline.plan
    able = {each.name: each for each in (baseline.model, *baseline.rivals) if arrival.can_fit(each.encoding)}
    if len(able) < 2 or baseline.model.name not in able:
        return None
    # lag() needs each row's predecessor; without time, the rows beyond the sample need not be encoded at all.
    data = arrival.data if plan.time else _thinned(arrival.data, plan)
    models = [_model(data, able[spec.name], spec) for spec in plan.spec if spec.name in able]
    sample = data.sample(at_most(np.logical_and.reduce([m.usable.mask for m in models]), COMPARED_ROWS, plan.seed))
    if sample.n < _ROWS_PER_COLUMN * max(m.design.width for m in models) or np.ptp(sample.take(models[0].y)) == 0:
        return None
    posed = pose(models, sample)
    if not all(reduced.x.any() for _, reduced in posed):
        return None
    units = common_units(models, data.frame)
    contenders = [contender_of(Fit(solve(*problem), "classical", plan.hac_lags), units) for problem in posed]
    absent = [rival.name for rival in baseline.rivals if rival.name not in able]
    return Rematch(rank(contenders, units, dict.fromkeys(able, ())), sample.n, absent)


def _model(data: Data, encoded: Encoded, spec: Spec) -> Model:
    design = Design.of(encoded.encoding, data.frame)
    return model_on(data.frame, encoded, spec, design, scorable(encoded.encoding, design, data.frame, data.usable))


def _thinned(data: Data, plan: Plan) -> Data:
    """A seeded sample, with room for rows that prove incomplete."""
    rows = np.flatnonzero(at_most(data.usable.mask, 3 * COMPARED_ROWS, plan.seed))
    return under_plan(data.table.take(rows), plan, training=False)
