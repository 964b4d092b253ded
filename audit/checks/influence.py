from dataclasses import dataclass, replace

import numpy as np

from audit import prose
from audit.arrays import Floats, Ints
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds, table
from audit.checks.subject import Subject
from audit.fitting.algebra import solve_gram
from audit.fitting.distributions import two_sided
from audit.fitting.fit import Fit
from audit.fitting.scan import whiten
from audit.fitting.solution import pose, solve
from audit.plots.marks import extremes

# Smaller standardised moves than this are not worth a refit of every row.
_NEGLIGIBLE = 0.005


@dataclass(frozen=True)
class Move:
    name: str
    before: float
    after: float
    in_errors: float  # robust standard errors of the fit without the rows
    standardised: float
    flips: bool

    @property
    def relative(self) -> float:
        return abs(self.after - self.before) / max(abs(self.before), 1e-300)


@dataclass(frozen=True)
class Deletion:
    rows: list[str]
    count: int
    largest_cook: float
    moves: list[Move]


def measure(subject: Subject) -> Deletion | Skip:
    fit = subject.fit
    if skip := subject.lacks_inference():
        return skip
    if fit.solution.df_resid < 5:
        return Skip("There are too few residual degrees of freedom to delete rows.", "inconclusive")
    suspects = _suspects(fit)
    labels = [subject.row_label(int(row)) for row in suspects[:5]]
    unmoved = Deletion(labels, len(suspects), float(np.nanmax(fit.cooks_distance)), [])
    if not len(suspects):
        return unmoved
    per_unit = fit.solution.reduced.spreads / fit.link_spread
    if (np.abs(_one_step_change(fit, suspects)) * per_unit)[subject.focal].max(initial=0) < _NEGLIGIBLE:
        return unmoved

    without = _refit(fit, suspects)
    before, after = fit.solution.estimates, without.solution.estimates
    errors = np.fmax(without.inference.trusted_se(), without.inference.se["classical"])
    p_before = np.fmin(fit.p_values, fit.inference.p_values("classical"))
    flips = ((p_before < 0.05) & (without.p_values > 0.10)) | ((without.p_values < 0.05) & (p_before > 0.10))
    change = np.abs(after - before)
    moves = [
        Move(fit.design.names[j], before[j], after[j], change[j] / errors[j], change[j] * per_unit[j], bool(flips[j]))
        for j in np.flatnonzero(subject.focal & np.isfinite(change / errors))
    ]
    return replace(unmoved, moves=sorted(moves, key=lambda move: -move.in_errors))


def _suspects(fit: Fit) -> Ints:
    """Of the top 1% by Cook's distance: the Bonferroni outliers, and those with a distance above 1."""
    top = extremes(fit.cooks_distance, min(max(3, fit.n // 100), 5_000, int(fit.solution.df_resid) // 3))
    if fit.family.least_squares:
        p_values = two_sided(fit.studentised(top), fit.solution.df_resid - 1)
    else:
        low, high = fit.chance_below(top)
        p_values = 2 * np.minimum(high, 1 - low)
    return top[(p_values * fit.n < 0.05) | (fit.cooks_distance[top] > 1)]


def _one_step_change(fit: Fit, rows: Ints) -> Floats:
    q, _, residuals = whiten(fit.solution, rows)
    return np.asarray(fit.solution.whitener @ solve_gram(np.eye(len(q)) - q @ q.T, q @ residuals))


def _refit(fit: Fit, rows: Ints) -> Fit:
    mask = fit.sample.mask.copy()
    mask[fit.sample.in_table(rows)] = False
    return replace(fit, solution=solve(*pose([fit.problem.model], replace(fit.sample, mask=mask))[0]))


def judge(deletion: Deletion, thresholds: Thresholds) -> Judgement:
    numbers = {"rows": deletion.count, "max_cooks_distance": deletion.largest_cook}
    value = max((move.in_errors for move in deletion.moves), default=0.0)
    if not deletion.count:
        consequence = f"No row stands out; the largest Cook's distance is {prose.number(deletion.largest_cook, 2)}."
        return Judgement("pass", consequence, value=0, numbers=numbers)
    named = prose.listing([*deletion.rows, *[""] * (deletion.count - len(deletion.rows))], 4)
    rows = f"{prose.count(deletion.count, 'unusual row')} ({named})"
    material = [
        move
        for move in deletion.moves
        if move.in_errors >= thresholds["errors"]
        and move.relative >= thresholds["warn"]
        and move.standardised >= thresholds["standardised"]
    ]
    if not material:
        return Judgement("info", f"Deleting {rows} changes no focal coefficient materially.", "", value, numbers)
    grave = [move for move in material if move.flips or move.relative >= thresholds["fail"]]
    shown = (grave or material)[0]
    consequence = (
        f"Without {rows}, the coefficient of {shown.name} moves from {prose.number(shown.before)} to "
        f"{prose.number(shown.after)}, or {prose.number(shown.in_errors, 2)} standard errors"
        f"{', and its significance changes' if shown.flips else ''}."
    )
    evidence = table(
        "With and without the rows",
        {"Coefficient": "text", "With": "number", "Without": "number", "Move in SE": "number"},
        [(move.name, move.before, move.after, move.in_errors) for move in material[:5]],
    )
    cause = prose.count(deletion.count, "unusual row")
    return Judgement("fail" if grave else "warn", consequence, CHECK.remedy, value, numbers, evidence, cause=cause)


CHECK: Check[Subject, Deletion] = Check(
    name="influence",
    question="Do conclusions rest on a few rows?",
    rule="Of the top 1% by Cook's distance, the Bonferroni outliers and those with a distance above 1 are deleted "
    "together. Warns when a focal coefficient moves by {errors:g} robust standard errors, by {warn:.0%} and by "
    "{standardised:g} standardised. Fails when it also moves by {fail:.0%} or its significance changes.",
    remedy="Check those rows at their source. If they are right, report the fit with and without them.",
    value="the largest move, in standard errors",
    measure=measure,
    judge=judge,
    thresholds={"errors": 2, "standardised": 0.02, "warn": 0.10, "fail": 0.50},
    may_follow=("linearity",),
)
