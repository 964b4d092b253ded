"""Held-out loss on the same rows and folds, and the choice that follows from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audit.comparison.common_rows import TEST_FILE, CommonRows
from audit.comparison.contender import Contender
from audit.comparison.controls import Controls, controls_to_keep, lacking_focal_terms
from audit.numerics.blocks import parallel_map
from audit.records.plan import Plan

# A gain is too small to matter when it is under both of these shares: of the loss, and of what the best model explains.
NEGLIGIBLE = 0.01
NEGLIGIBLE_SKILL = 0.05
# One wild prediction inflates a paired standard error until any gap fits inside it.
WIDEST_TIE = 0.10


@dataclass(frozen=True, eq=False)
class Standing:
    contender: Contender
    barred_by: Sequence[str]  # the disqualifying checks that it fails
    lacks: Sequence[str]  # the focal terms that it leaves out, for inference
    loss: float = math.nan
    gap_se: float = math.nan  # of its loss less the best one's
    tied: bool = False

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def parameters(self) -> float:
        return self.contender.parameters

    @property
    def eligible(self) -> bool:
        return not (self.barred_by or self.lacks)


@dataclass(frozen=True, eq=False)
class Ranking:
    standings: list[Standing]  # in the plan's order
    best: Standing | None
    recommended: Standing | None
    runner_up: Standing | None
    controls: Controls | None  # why a larger candidate than the runner-up is recommended, for inference
    deciding_row: tuple[str, str] | None  # a row, and the candidate that would be recommended but for its error
    rows_scored: int
    loss_name: str
    baseline: str
    baseline_loss: float
    on_the_test_file: bool

    @property
    def loss_in_words(self) -> str:
        if self.on_the_test_file:
            return f"test-file {self.loss_name}"
        held_out = not any(each.contender.may_be_flattered for each in self.standings)
        return f"held-out {self.loss_name}" if held_out else self.loss_name


def rank(
    contenders: Sequence[Contender], common: CommonRows, barred_by: Mapping[str, Sequence[str]], plan: Plan
) -> Ranking:
    baselines = common.baselines
    lacking = lacking_focal_terms(contenders, plan)
    unscored = [Standing(each, barred_by[each.name], lacking[each.name]) for each in contenders]
    standings = _scored(unscored, common)
    order = _preferred(standings)
    controls = None
    if plan.purpose == "inference" and order:
        while kept := controls_to_keep(order[0].contender, [each.contender for each in order[1:]], plan):
            controls = kept
            order.sort(key=lambda standing: standing.name != kept.larger)
    rivals = sorted(order[1:], key=lambda each: (not (controls and each.name == controls.smaller), _rounded(each.loss)))
    baseline = min(baselines, key=lambda name: _rounded(baselines[name].error))
    return Ranking(
        standings=standings,
        best=_best(standings),
        recommended=order[0] if order else None,
        runner_up=rivals[0] if rivals else None,
        controls=controls,
        deciding_row=_deciding_row(order[0], rivals[0], unscored, common) if rivals and not controls else None,
        rows_scored=common.mean.n,
        loss_name=common.mean.loss.name,
        baseline=baseline,
        baseline_loss=baselines[baseline].error,
        on_the_test_file=common.description == TEST_FILE,
    )


def _best(standings: Sequence[Standing]) -> Standing | None:
    able = [each for each in standings if each.eligible and math.isfinite(each.loss)]
    return min(able, key=lambda standing: standing.loss, default=None)


def _scored(unscored: Sequence[Standing], common: CommonRows) -> list[Standing]:
    scored = common.scored
    rows = common.mean.n
    standings = list(parallel_map(lambda each: replace(each, loss=scored[each.name].error), unscored, rows))
    if (best := _best(standings)) is None:
        return standings
    leader = scored[best.name]
    negligible = min(NEGLIGIBLE * best.loss, NEGLIGIBLE_SKILL * max(common.mean.error - best.loss, 0))

    def against_the_best(standing: Standing) -> Standing:
        if not math.isfinite(standing.loss):
            return standing
        gap = _rounded(standing.loss) - _rounded(best.loss)
        gap_se = leader.standard_error(scored[standing.name].losses - leader.losses, common.groups)
        gap_se /= max(standing.loss + best.loss, 1e-300) if leader.loss.rooted else 1
        tied = gap <= negligible or (gap <= gap_se and gap <= WIDEST_TIE * best.loss)
        return replace(standing, gap_se=gap_se, tied=tied and standing.eligible)

    return list(map(against_the_best, standings))


def _preferred(standings: Sequence[Standing]) -> list[Standing]:
    """The eligible ones: the smallest of those that are tied comes first."""
    by_size_alone = _best(standings) is None
    return sorted(
        (each for each in standings if each.eligible),
        key=lambda each: (not each.tied, each.parameters if each.tied or by_size_alone else 0, _rounded(each.loss)),
    )


def _rounded(loss: float) -> float:
    """So that two spellings of one model are parted by the plan's order, not by noise."""
    return float(f"{loss:.9e}") if math.isfinite(loss) else math.inf


def _deciding_row(
    chosen: Standing,
    rival: Standing,
    unscored: Sequence[Standing],
    common: CommonRows,
) -> tuple[str, str] | None:
    """A row that outweighs all others in the gap between the two, and without whose error the choice changes."""
    if not math.isfinite(chosen.loss + rival.loss):
        return None
    mean = common.mean
    gaps = np.abs(common.scored[chosen.name].losses - common.scored[rival.name].losses)
    gaps *= mean.weights
    place = int(gaps.argmax())
    gaps /= gaps[place] or 1
    if not gaps[place] or gaps @ gaps >= 2:
        return None
    otherwise = _preferred(_scored(unscored, common.without(place)))[0]
    return None if otherwise.name == chosen.name else (mean.label(place), otherwise.name)
