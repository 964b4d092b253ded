import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.common.arrays import Floats, Mask
from audit.formula.design import Design
from audit.numerics.blocks import slices
from audit.sampling.sample import Sample
from audit.scoring.new_rows import Scored
from audit.scoring.predictions import Predictions
from audit.tables.table import Numbers

_WELL_OUTSIDE = 0.25  # of the training range


@dataclass(frozen=True)
class Reach:
    rows: int
    outside: int
    p_value: float  # that so many would lie outside if both files came from one population
    far: int  # outside by more than the training range itself
    unchecked: int  # well outside, with no outcome to show whether that matters
    ranges: list[tuple[str, float, float, float, float]]  # training and test range of the variables exceeded
    combinations: int
    new_levels: int
    loss_name: str
    inside_loss: float
    outside_loss: float
    error_ratio: float  # of root mean deviance outside to inside
    farthest: list[str]
    example: str


@dataclass(frozen=True, eq=False)
class Ranges:
    """One numeric variable in both files."""

    name: str
    limits: tuple[float, float, float, float]
    excess: Floats  # how far each test row lies outside, in training ranges
    edge_rows: set[int]


def measure(subject: Subject) -> Reach | Skip:
    assert subject.test is not None
    scored, _ = subject.test.continued
    rows = scored.sample
    new_levels = sum(scored.predictable.lost_to("new level").values())
    spans = list(_spans(subject, scored))
    excess = np.max([np.zeros(rows.n), *(span.excess for span in spans)], axis=0)
    unusual = _beyond_the_leverage(subject, scored) & (excess <= 0)
    outside = (excess > 0) | unusual
    count = int(outside.sum()) + new_levels
    test = subject.test.scored.predictions
    known = rows.take(subject.test.scored.model.usable.mask)
    return Reach(
        rows=rows.n + new_levels,
        outside=count,
        p_value=_chance(spans, count, rows.n + new_levels, subject.sample.n),
        far=int((excess > 1).sum()),
        unchecked=int((excess[~known] > _WELL_OUTSIDE).sum()),
        ranges=[(span.name, *span.limits) for span in spans if span.excess.max() > 0],
        combinations=int(unusual.sum()),
        new_levels=new_levels,
        loss_name=test.loss.name,
        inside_loss=test.where(~outside[known]).error,
        outside_loss=test.where(outside[known]).error,
        error_ratio=_error_ratio(test, outside[known]),
        farthest=[rows.label(int(excess.argmax()))] if excess.any() else [],
        example=_farthest(scored, int(excess.argmax()), known) if excess.any() else "",
    )


def _spans(subject: Subject, scored: Scored) -> Iterator[Ranges]:
    pairs = zip(subject.model.design.parts, scored.design.parts, strict=True)
    numeric = {seen.variable.name: (seen.values, new.values) for seen, new in pairs if not seen.variable.levels}
    for name in subject.model.encoding.inputs:
        before, after = (data.table.columns.get(name) for data in (subject.data, scored.data))
        if isinstance(before, Numbers) and isinstance(after, Numbers):
            numeric[name] = before.values, after.values
    for name, (before_values, after_values) in numeric.items():
        x = subject.sample.take(before_values)
        there = scored.sample.take(after_values)
        if not (np.isnan(x).all() or np.isnan(there).all()):
            low = float(np.nanmin(x))
            high = float(np.nanmax(x))
            excess = np.nan_to_num(np.maximum(there - high, low - there) / ((high - low) or 1))
            limits = low, high, float(np.nanmin(there)), float(np.nanmax(there))
            yield Ranges(name, limits, excess, {int(np.nanargmin(x)), int(np.nanargmax(x))})


def _chance(spans: list[Ranges], outside: int, rows: int, training_rows: int) -> float:
    """Of so many rows outside in all, or outside on any one variable."""
    edges = len({row for span in spans for row in span.edge_rows}) + 1
    most = max((int((span.excess > 0).sum()) for span in spans), default=0)
    on_one = max(len(spans), 1) * _exchangeable_p(most, rows, 2, training_rows)
    return min(1.0, 2 * _exchangeable_p(outside, rows, edges, training_rows), 2 * on_one)


def _beyond_the_leverage(subject: Subject, scored: Scored) -> Mask:
    def leverage(design: Design, sample: Sample) -> Floats:
        blocks = (design.block(sample.in_table(rows)) for rows in slices(sample.n, design.width))
        return np.concatenate([[], *map(subject.leverage_of, blocks)])

    largest = float(leverage(subject.model.design, subject.sample).max())
    return leverage(scored.design, scored.sample) > largest * (1 + 1e-9)


def _exchangeable_p(outside: int, rows: int, edge_rows: int, training_rows: int) -> float:
    """Beta-binomial: each training row on an edge leaves one gap for a new row to fall into."""
    a = edge_rows
    b = max(training_rows + 1 - edge_rows, 1)
    k = np.arange(outside, rows + 1)
    log_mass = special.betaln(k + a, rows - k + b) - special.betaln(a, b) - special.betaln(k + 1, rows - k + 1)
    return float(np.exp(log_mass).sum() / (rows + 1))


def _error_ratio(test: Predictions, outside: Mask) -> float:
    if outside.all() or not outside.any():
        return math.nan
    there, here = (test.where(rows).mean_loss for rows in (outside, ~outside))
    return math.sqrt(max(there, 0) / max(here, 1e-100))


def _farthest(scored: Scored, row: int, known: Mask) -> str:
    actual = float(scored.sample.take(scored.model.y)[row])
    outcome = f" for an actual {prose.number(actual, 5)}" if known[row] else ""
    predicted = prose.number(float(scored.predicted[row]), 5)
    return f"At the farthest ({scored.sample.label(row)}) it predicts {predicted}{outcome}."


def judge(reach: Reach, thresholds: Thresholds) -> Judgement:
    if not reach.rows:
        return Judgement("inconclusive", "No row of the test file is complete.")
    share = reach.outside / reach.rows
    numbers = {"rows": reach.outside, **({} if math.isnan(reach.inside_loss) else {"inside_loss": reach.inside_loss})}
    if not reach.outside:
        return Judgement("pass", "Every test row lies within the training data.", "", 0, numbers)
    numbers["outside_loss"] = reach.outside_loss
    ways = [
        *([f"beyond the range of {prose.listing(name for name, *_ in reach.ranges)}"] if reach.ranges else []),
        *([f"{reach.combinations:,} in unseen combinations"] if reach.combinations else []),
        *([f"{reach.new_levels:,} with new levels, which get no prediction"] if reach.new_levels else []),
    ]
    verb = "lies" if reach.outside == 1 else "lie"
    consequence = f"{reach.outside:,} of {reach.rows:,} test rows {verb} outside the training data: {'; '.join(ways)}."
    if math.isfinite(reach.outside_loss):
        inside = f", against {prose.number(reach.inside_loss)} inside" if math.isfinite(reach.inside_loss) else ""
        where = "On those that get one" if reach.new_levels else "There"
        consequence += f" {where} the {reach.loss_name} is {prose.number(reach.outside_loss)}{inside}."
    beyond_chance = (
        reach.p_value < thresholds["p"]
        or (reach.far and reach.error_ratio > 3)
        or reach.unchecked >= thresholds["warn"] * reach.rows
    )
    if share < thresholds["warn"] or not beyond_chance:
        return Judgement("info", consequence, "", share, numbers)
    headings = dict.fromkeys(("Training low", "Training high", "Test low", "Test high"), "number")
    evidence = evidence_table("Ranges", {"Variable": "text", **headings}, reach.ranges) if reach.ranges else None
    cause = "test rows outside the training data"
    return Judgement(
        "warn",
        consequence,
        CHECK.remedy,
        share,
        numbers,
        evidence,
        (),
        cause,
        reach.farthest,
        row_details=reach.example,
    )


CHECK: Check[Subject, Reach] = Check(
    name="extrapolation",
    question="Do the test rows lie within the training data?",
    fault="the test rows lie outside the training data",
    rule="Counts test rows outside a variable's range, beyond the training rows' largest leverage, or with a new "
    "level. Warns when they are {warn:.0%} of the rows, and either more than chance allows (p < {p:g}) or far out "
    f"with three times the error. Rows with no outcome warn when they lie outside by {_WELL_OUTSIDE:.0%} of the range.",
    remedy="Restrict the model's use to the training range, or refit on data that covers these rows.",
    value="the share of test rows outside",
    needs=(
        needs.new_rows,
        needs.coefficients,
    ),
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.01, "p": 0.005},
)
