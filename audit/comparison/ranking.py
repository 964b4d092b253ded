"""Held-out loss on the same rows and folds, and the choice that follows from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.comparison.contender import Contender
from audit.comparison.units import Units
from audit.models.families import common_loss
from audit.scoring.naive import Naive
from audit.scoring.predictions import Predictions

NEGLIGIBLE = 0.01
# One wild prediction inflates a paired standard error until any gap fits inside it.
WIDEST_TIE = 0.10


@dataclass(frozen=True, eq=False)
class Standing:
    contender: Contender
    barred_by: Sequence[str]  # the disqualifying checks that it fails
    loss: float
    gap_se: float = math.nan  # of its loss less the best one's
    tied: bool = False

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def parameters(self) -> float:
        return self.contender.fit.parameters


@dataclass(frozen=True, eq=False)
class Ranking:
    standings: list[Standing]  # in the plan's order
    best: Standing | None
    recommended: Standing | None
    runner_up: Standing | None
    rows_scored: int
    loss_name: str
    baseline: str
    baseline_loss: float


def rank(contenders: Sequence[Contender], units: Units, barred_by: Mapping[str, Sequence[str]]) -> Ranking:
    first = contenders[0].fit
    sample = first.sample
    loss = common_loss([contender.fit.family for contender in contenders])
    known = [mask for contender in contenders if (mask := ~np.isnan(contender.held_out)).any()]
    rows = np.logical_and.reduce(known) if known else np.zeros(sample.n, dtype=bool)
    y = sample.take(units.y)
    common = Predictions(sample, slice(None), y, first.y, first.family, loss).where(rows)
    groups = None if first.folds.by == "rows" else common.groups
    errors = common.instead

    standings = [Standing(each, barred_by[each.name], errors(each.held_out).error) for each in contenders]
    best = min((s for s in standings if not s.barred_by and math.isfinite(s.loss)), key=lambda s: s.loss, default=None)
    if best is not None:
        leader = errors(best.contender.held_out)
        standings = [_against(standing, errors(standing.contender.held_out), leader, groups) for standing in standings]
        best = next(standing for standing in standings if standing.name == best.name)

    eligible = [standing for standing in standings if not standing.barred_by]
    # Losses are rounded so that two spellings of one model are parted by the plan's order, not by noise.
    order = sorted(eligible, key=lambda s: (not s.tied, s.parameters if s.tied or not best else 0, _rounded(s.loss)))
    rivals = sorted(order[1:], key=lambda standing: _rounded(standing.loss))
    baseline, naive = min(_baselines(contenders, units), key=lambda entry: _rounded(errors(entry[1]).error))
    baseline_errors = errors(naive)
    return Ranking(
        standings=standings,
        best=best,
        recommended=order[0] if order else None,
        runner_up=rivals[0] if rivals else None,
        rows_scored=int(rows.sum()),
        loss_name=loss.name,
        baseline=baseline,
        baseline_loss=baseline_errors.error,
    )


def _rounded(loss: float) -> float:
    return float(f"{loss:.9e}") if math.isfinite(loss) else math.inf


def _against(standing: Standing, own: Predictions, leader: Predictions, groups: Ints | None) -> Standing:
    if not math.isfinite(standing.loss):
        return standing
    gap_se = own.standard_error(own.losses - leader.losses, groups)
    gap_se /= max(own.error + leader.error, 1e-300) if own.loss.rooted else 1
    gap = own.error - leader.error
    tied = gap <= NEGLIGIBLE * leader.error or (gap <= gap_se and gap <= WIDEST_TIE * leader.error)
    return replace(standing, gap_se=gap_se, tied=tied and not standing.barred_by)


def _baselines(contenders: Sequence[Contender], units: Units) -> list[tuple[str, Floats]]:
    first = contenders[0].fit
    offset = None if units.steps[contenders[0].name] else first.offset
    naive = Naive(first.sample, first.folds, first.family, first.sample.take(units.y), offset)
    last = naive.last_value(naive.held_out)
    name = "the offset and the training mean" if naive.uses_offset else "the training mean"
    return [(name, naive.held_out), *([] if last is None else [("the last value", last)])]
