import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import advice, moved_coefficients, needs
from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.departures import departures
from audit.diagnostics.moves import Move, moves_without
from audit.diagnostics.unusual_rows import (
    DOMINANT_LEVERAGE,
    GROUP_P,
    MOST_GROUP_SHARE,
    columns_carried,
    dominant_rows,
    regular_without_unusual_rows,
    unusual_rows,
)
from audit.fitting.fit import Fit
from audit.formula.lookup import all_columns

_EXPOSED_LEVERAGE = 0.25
# In a small file, any long tail would multiply the residual SD; it takes the equal of one row this far out.
_GROSS_T = 7
_FEW_ROWS = 3


@dataclass(frozen=True)
class SoleSupport:
    """Coefficients that a row of leverage near 1 decides."""

    rows: list[str]
    columns: list[str]
    leverage: float
    grave: bool  # a plain slope, or a declared focal term, has no estimate without it


@dataclass(frozen=True)
class Deletion:
    rows: list[str]
    largest_cook: float
    moves: list[Move]
    residual_sds: tuple[float, float] | None  # with the rows and without them, for least squares
    sole_support: SoleSupport | None
    df: float
    only_curve: str = ""  # a departure from the formula that these rows alone make


def measure(subject: Fitted) -> Deletion | Skip:
    fit = subject.fit
    if fit.df_resid < 3:
        return Skip("There are too few residual degrees of freedom to delete rows.", "inconclusive")
    unusual = unusual_rows(fit)
    without = unusual.without
    labels = _labels(subject, unusual.positions)
    largest = float(np.fmax.reduce(fit.residuals.cooks_distance(fit.residuals.by_influence), initial=np.nan))
    if without is None or not without.converged:
        return Deletion(labels, largest, [], None, _sole_support(subject, []), fit.df_resid)
    moves = moves_without(fit, without, subject.focal)
    sds = [math.sqrt(each.deviance / each.df_resid) for each in (fit, without)]
    return Deletion(
        labels,
        largest,
        moves,
        (sds[0], sds[1]) if fit.family.least_squares else None,
        _sole_support(subject, moves),
        fit.df_resid,
        _only_curve(fit),
    )


def _only_curve(fit: Fit) -> str:
    without = regular_without_unusual_rows(fit)
    clear = [each for each in departures(fit) if each.p_value < 0.005 and fit.subsample.gain(each.saving) >= 0.02]
    if not clear or without is None or fit.n - without.n > _FEW_ROWS:
        return ""
    return "" if any(each.p_value < 0.05 for each in departures(without)) else clear[0].what


def _labels(subject: Fitted, positions: Iterable[int]) -> list[str]:
    return [subject.sample.label(int(position)) for position in positions]


def _sole_support(subject: Fitted, moves: list[Move]) -> SoleSupport | None:
    """Where the estimate exists only by that row, or is significant only by it."""
    fit = subject.fit
    pinned = np.flatnonzero(fit.residuals.pinned)
    carried = {row: columns & subject.focal for row, columns in dominant_rows(fit).items()}
    for row, columns in zip(pinned, columns_carried(fit, pinned) & subject.declared_focal, strict=True):
        carried[int(row)] = carried.get(int(row), columns) | columns
    without = unusual_rows(fit).without
    estimable = np.isin(np.arange(fit.design.width), [move.column for move in moves]) if without else np.False_
    flipped = np.isin(np.arange(fit.design.width), [move.column for move in moves if move.flips])
    # Without the row, a slope either changes its sign or cannot be estimated.
    lost = {row: columns & (flipped | (~estimable & fit.residuals.pinned[row])) for row, columns in carried.items()}
    if not (rows := [row for row, columns in lost.items() if columns.any()]):
        return None
    columns = np.any([lost[row] for row in rows], axis=0)
    plain = all_columns([term for term in fit.design.terms if len(term.parts) == 1])
    central = np.isin(np.arange(fit.design.width), plain) | subject.declared_focal
    names = [fit.design.names[column] for column in np.flatnonzero(columns)]
    leverage = float(fit.residuals.leverage[rows].min())
    return SoleSupport(_labels(subject, rows), names, leverage, bool((columns & central & ~estimable).any()))


def judge(deletion: Deletion, thresholds: Thresholds) -> Judgement:
    numbers = {"rows": len(deletion.rows), "max_cooks_distance": deletion.largest_cook}
    value = max((move.in_errors for move in deletion.moves), default=0.0)
    rows = prose.count(len(deletion.rows), "unusual row")
    material = moved_coefficients.material(deletion.moves, thresholds)
    if (sole := deletion.sole_support) and (sole.grave or not material):
        return _judge_sole_support(sole, numbers, max(value, thresholds["errors"]))
    if not deletion.rows:
        return Judgement("pass", "No row, and no small group of rows, stands out.", value=0, numbers=numbers)
    before, after = deletion.residual_sds or (1.0, 1.0)
    sentences = [str(move) for move in material[:1]]
    if before >= max(thresholds["spread"], math.sqrt(1 + _GROSS_T**2 / deletion.df)) * after:
        sentences.append(
            f"the residual SD falls from {prose.number(before)} to "
            f"{prose.number(after if after > 1e-9 * before else 0)}"
        )
    if not sentences and deletion.only_curve:
        sentences.append(f"there is no longer {deletion.only_curve}")
    if not sentences:
        consequence = f"Deleting {rows} changes no focal coefficient materially."
        return Judgement("info", consequence, "", value, numbers, rows=deletion.rows)
    grave = bool(material) and moved_coefficients.is_grave(material[0], thresholds)
    return Judgement(
        "fail" if grave else "warn",
        f"Without {rows}, {'; and '.join(sentences)}.",
        CHECK.remedy,
        value,
        numbers,
        moved_coefficients.evidence_of("With and without the rows", material or deletion.moves),
        cause=rows,
        rows=deletion.rows,
    )


def _judge_sole_support(sole: SoleSupport, numbers: Mapping[str, float], value: float) -> Judgement:
    rows = "one row" if len(sole.rows) == 1 else f"{len(sole.rows):,} rows, each"
    subject = "coefficient of {} rests" if len(sole.columns) == 1 else "coefficients of {} rest"
    loss = "no estimate" if sole.leverage > 1 - 1e-6 else "no clear association"
    consequence = (
        f"The {subject.format(prose.listing(sole.columns, 4))} on {rows} of leverage {sole.leverage:.2f}. The other "
        f"rows give {loss}, so they cannot confirm it."
    )
    action = "Check that data at its source. If it is right, drop the term or gather more rows like it."
    return Judgement(
        "fail" if sole.grave else "warn",
        consequence,
        action,
        value,
        numbers,
        cause=rows.removesuffix(", each"),
        rows=sole.rows,
        is_root=True,
    )


def isolate(subject: Fitted, _: Deletion, thresholds: Thresholds) -> Remedy[Fitted] | None:
    """Deleting a remote group can leave one row as remote, which would make a curve by itself."""
    if (without := unusual_rows(subject.fit).without) is None:
        return None
    leverage = np.where(without.residuals.pinned, 0, without.residuals.leverage) if without.converged else np.zeros(0)
    exposed = np.flatnonzero(leverage > max(_EXPOSED_LEVERAGE, 6 * without.parameters / without.n))
    if not len(exposed):
        return Remedy(subject.refitted(without), "without those rows")
    condition = f"without those rows and {prose.count(len(exposed), 'more remote one')}"
    return Remedy(subject.refitted(without.refit.without_rows(exposed)), condition)


CHECK: Check[Fitted, Deletion] = Check(
    name="influence",
    question="Do conclusions rest on a few rows?",
    fault="a few unusual rows decide the results",
    rule="Refits without the unusual rows. These are: outliers at Bonferroni p < 0.01, or at plain p < 0.01 with a "
    "Cook's "
    "distance above 1; rows of high leverage that do not fit the other rows (Chow's predictive test, p < "
    f"{GROUP_P:g}); "
    f"and, for least squares, a group of up to {MOST_GROUP_SHARE:.0%} of the rows that stands apart from a "
    "least-trimmed-squares fit. "
    + moved_coefficients.RULE
    + " Also warns when they multiply the residual SD by {spread:g}, when up to three of them alone make a curve, or "
    f"when a slope is significant only by a row of leverage over {DOMINANT_LEVERAGE:g}. Fails when a slope has no "
    "estimate without one row.",
    remedy="Check the data at its source. If it is right, report both fits.",
    value="the largest move, in standard errors",
    needs=(needs.inference,),
    measure=measure,
    judge=judge,
    thresholds={**moved_coefficients.THRESHOLDS, "spread": 1.5},
    fixes=advice.logarithms,
    isolate=isolate,
    may_follow=("linearity", "cluster-influence", "structural-break", "heteroscedasticity", "weak-segments"),
    first_suspect=True,
)
