import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats, Mask
from audit.fitting.fit import Fit
from audit.formula.design import Design
from audit.numerics.blocks import slices
from audit.sampling.sample import Sample
from audit.scoring.predictions import Predictions


@dataclass(frozen=True)
class Reach:
    rows: int
    outside: int
    p_value: float  # that so many would lie outside if both files came from one population
    far: int  # outside by more than the training range itself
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


def measure(subject: Fitted) -> Reach | Skip:
    fit = subject.fit
    assert subject.test is not None
    test = subject.test.predictions
    design = subject.test.design
    new_levels = sum(subject.test.predictable.lost_to("new level").values())
    n = test.n
    rows = subject.test.data.sample(subject.test.model.usable.mask)
    spans = list(_spans(fit, design, rows))
    excess = np.max([np.zeros(n), *(span.excess for span in spans)], axis=0)
    largest = _leverage(fit, fit.design, fit.sample).max()
    unusual = (_leverage(fit, design, rows) > largest * (1 + 1e-9)) & (excess <= 0)
    outside = (excess > 0) | unusual
    count = int(outside.sum()) + new_levels
    return Reach(
        rows=n + new_levels,
        outside=count,
        p_value=_chance(spans, count, n + new_levels, fit.n),
        far=int((excess > 1).sum()),
        ranges=[(span.name, *span.limits) for span in spans if span.excess.max() > 0],
        combinations=int(unusual.sum()),
        new_levels=new_levels,
        loss_name=test.loss.name,
        inside_loss=test.where(~outside).error,
        outside_loss=test.where(outside).error,
        error_ratio=_error_ratio(test, outside),
        farthest=[test.label(int(excess.argmax()))] if excess.any() else [],
        example=_farthest(test, excess) if excess.any() else "",
    )


def _spans(fit: Fit, design: Design, rows: Sample) -> Iterator[Ranges]:
    for seen, new in zip(fit.design.parts, design.parts, strict=True):
        if not seen.variable.levels and rows.n:
            x = fit.sample.take(seen.values)
            there = rows.take(new.values)
            low = float(x.min())
            high = float(x.max())
            excess = np.maximum(there - high, low - there) / ((high - low) or 1)
            limits = low, high, float(there.min()), float(there.max())
            yield Ranges(seen.variable.name, limits, excess, {int(x.argmin()), int(x.argmax())})


def _chance(spans: list[Ranges], outside: int, rows: int, training_rows: int) -> float:
    """Of so many rows outside in all, or outside on any one variable."""
    edges = len({row for span in spans for row in span.edge_rows}) + 1
    most = max((int((span.excess > 0).sum()) for span in spans), default=0)
    on_one = max(len(spans), 1) * _exchangeable_p(most, rows, 2, training_rows)
    return min(1.0, 2 * _exchangeable_p(outside, rows, edges, training_rows), 2 * on_one)


def _leverage(fit: Fit, design: Design, sample: Sample) -> Floats:
    blocks = (design.block(sample.in_table(rows)) for rows in slices(sample.n, design.width))
    return np.concatenate([[], *map(fit.span.leverage_of, blocks)])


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


def _farthest(test: Predictions, excess: Floats) -> str:
    row = int(excess.argmax())
    place = test.label(row)
    predicted, actual = (prose.number(float(values[row]), 5) for values in (test.predicted, test.y))
    return f"At the farthest ({place}) it predicts {predicted} for an actual {actual}."


def judge(reach: Reach, thresholds: Thresholds) -> Judgement:
    if not reach.rows:
        return Judgement("inconclusive", "No row of the test file is complete.")
    share = reach.outside / reach.rows
    numbers = {"rows": reach.outside, "inside_loss": reach.inside_loss}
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
    beyond_chance = reach.p_value < thresholds["p"] or (reach.far and reach.error_ratio > 3)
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


CHECK: Check[Fitted, Reach] = Check(
    name="extrapolation",
    question="Do the test rows lie within the training data?",
    rule="Counts test rows outside a variable's range, beyond the training rows' largest leverage, or with a new "
    "level. Warns when they are {warn:.0%} of the rows, and either more than chance allows (p < {p:g}) or far out "
    "with three times the error.",
    remedy="Restrict the model's use to the training range, or refit on data that covers these rows.",
    value="the share of test rows outside",
    needs=(
        needs.test_file,
        needs.refitting,
    ),
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.01, "p": 0.005},
)
