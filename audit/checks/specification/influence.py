import math
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.diagnostics.contrasts import readings
from audit.diagnostics.root_causes import reshaped_residuals, shape_gain_kept
from audit.diagnostics.unusual_rows import MOST_SHARE, unusual_rows
from audit.fitting.fit import Fit
from audit.numerics.distributions import two_sided
from audit.records.findings import Status


@dataclass(frozen=True)
class Move:
    name: str
    before: float
    after: float
    in_errors: float  # robust standard errors of the fit without the rows
    standardised: float
    flips: bool
    significant: bool  # with the rows, or without them

    @property
    def relative(self) -> float:
        return abs(self.after - self.before) / max(abs(self.before), 1e-300)


@dataclass(frozen=True)
class Deletion:
    rows: list[str]
    count: int
    largest_cook: float
    moves: list[Move]
    due_to_shape: bool  # the rows are unusual only because the formula misses a shape


@dataclass(frozen=True)
class Inferred:
    value: float
    error: float  # the larger of the reported and the classical one
    p_value: float
    least_p: float  # or the classical one if smaller, where rows are independent


def measure(subject: Fitted) -> Deletion | Skip:
    fit = subject.fit
    if fit.df_resid < 5:
        return Skip("There are too few residual degrees of freedom to delete rows.", "inconclusive")
    unusual = unusual_rows(subject.fit)
    labels = [subject.sample.label(int(row)) for row in unusual.positions]
    largest = float(np.fmax.reduce(fit.residuals.cooks_distance))
    if unusual.without is None:
        return Deletion(labels, len(unusual.positions), largest, [], False)
    moves = _moves(subject, unusual.without)
    return Deletion(labels, len(unusual.positions), largest, moves, _due_to_shape(subject, unusual.positions))


def _moves(subject: Fitted, without: Fit) -> list[Move]:
    fit = subject.fit
    every = readings(without)
    # A wild value inflates its column's spread, or the response's, so the larger of the two views counts.
    per_unit = np.maximum(*(f.span.sds / (f.span.response_sd or math.inf) for f in (fit, without)))
    moves = []
    for column in np.flatnonzero(subject.focal & without.estimated):
        reading = every[column]
        before = _estimate(fit, reading.combination)
        after = _estimate(without, reading.combination)
        change = abs(after.value - before.value)
        flips = (before.least_p < 0.05 and after.p_value > 0.10) or (after.p_value < 0.05 and before.least_p > 0.10)
        significant = before.least_p < 0.05 or after.least_p < 0.05
        if after.error > 0:
            sizes = change / after.error, change * per_unit[column]
            moves.append(Move(reading.name, before.value, after.value, *sizes, flips, significant))
    return sorted(moves, key=lambda move: -move.in_errors)


def _estimate(fit: Fit, combination: Floats) -> Inferred:
    inference = fit.inference
    value = float(combination @ fit.beta)
    reported = inference.se_of(combination)
    classical = inference.classical_se_of(combination)
    if not fit.regular:  # the other rows fit exactly: any move is beyond their noise
        reported = classical = 1e-9 * abs(value)
    p_value, classical_p = (
        float(two_sided(value / error, inference.df(se_type))) if error > 0 else math.nan
        for error, se_type in ((reported, fit.se_type), (classical, "classical"))
    )
    least_p = (
        float(np.fmin(p_value, classical_p)) if fit.sample.dependence_groups is None or math.isnan(p_value) else p_value
    )
    return Inferred(value, float(np.fmax(reported, classical)), p_value, least_p)


def _due_to_shape(subject: Fitted, positions: Ints) -> bool:
    reshaped = reshaped_residuals(subject.fit)
    subsample = subject.fit.subsample
    if reshaped is None or shape_gain_kept(subject.fit) < 0.5:
        return False
    rows = np.isin(subsample.positions, positions)
    return bool(np.linalg.norm(reshaped[rows]) < 0.5 * np.linalg.norm(subsample.working.residuals[rows]))


def judge(deletion: Deletion, thresholds: Thresholds) -> Judgement:
    numbers = {"rows": deletion.count, "max_cooks_distance": deletion.largest_cook}
    value = max((move.in_errors for move in deletion.moves), default=0.0)
    if not deletion.count:
        consequence = f"No row stands out; the largest Cook's distance is {prose.number(deletion.largest_cook, 2)}."
        return Judgement("pass", consequence, value=0, numbers=numbers)
    rows = prose.count(deletion.count, "unusual row")
    material = [
        move
        for move in deletion.moves
        if move.in_errors >= thresholds["errors"]
        and move.relative >= thresholds["warn"]
        and move.standardised >= thresholds["standardised"]
    ]
    if not material:
        return Judgement(
            "info", f"Deleting {rows} changes no focal coefficient materially.", "", value, numbers, rows=deletion.rows
        )
    grave = [move for move in material if move.flips or (move.significant and move.relative >= thresholds["fail"])]
    shown = (grave or material)[0]
    errors = prose.number(shown.in_errors, 2) if shown.in_errors < 1_000 else "over 1,000"
    consequence = (
        f"Without {rows}, the coefficient of {shown.name} moves from {prose.number(shown.before)} to "
        f"{prose.number(shown.after)}, a shift of {errors} standard errors"
        f"{', and its significance changes' if shown.flips else ''}."
    )
    evidence = evidence_table(
        "With and without the rows",
        {"Coefficient": "text", "With": "number", "Without": "number", "Move in SE": "number"},
        [(move.name, move.before, move.after, move.in_errors) for move in material[:5]],
    )
    cause = prose.count(deletion.count, "unusual row")
    cured = {"linearity": deletion.due_to_shape}
    status: Status = "fail" if grave and not deletion.due_to_shape else "warn"
    return Judgement(status, consequence, CHECK.remedy, value, numbers, evidence, (), cause, cured, deletion.rows)


CHECK: Check[Fitted, Deletion] = Check(
    name="influence",
    question="Do conclusions rest on a few rows?",
    rule=f"Of the top {MOST_SHARE:.0%} by Cook's distance, these are deleted together: the Bonferroni outliers, those "
    "with a distance above 1, and rows far out in a numeric column that the others contradict or cannot check. Warns "
    "when a focal coefficient, averaged over what it interacts with, moves by {errors:g} robust standard errors, by "
    "{warn:.0%} and by {standardised:g} standardised. Fails when its significance also changes, or a significant one "
    "moves by {fail:.0%}, unless a missed curve is what makes the rows unusual.",
    remedy="Check the data at its source. If it is right, report both fits.",
    value="the largest move, in standard errors",
    needs=(needs.inference,),
    measure=measure,
    judge=judge,
    thresholds={"errors": 2, "standardised": 0.02, "warn": 0.10, "fail": 0.50},
    may_follow=("linearity",),
)
