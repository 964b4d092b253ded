from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import limits, prose
from audit.common.arrays import Floats
from audit.tables.table import Column, Labels, matches
from audit.tables.unused import MOST_CELLS, is_row_number

_MOST_LEVELS = 30
_MOST_BLANK = 0.5
_ROWS = 5_000


@dataclass(frozen=True)
class Explained:
    column: str
    share: float  # of the residual variance, less what chance would give
    p_value: float


def measure(subject: Fitted) -> list[Explained] | Skip:
    fit = subject.fit
    working = fit.subsample.working.on_first(_ROWS)
    rows = fit.sample.in_table(fit.subsample.positions[: len(working.residuals)])
    found = []
    for name, column in fit.sample.frame.table.unused.items():
        known_in_time = not any(matches(each, [name]) for each in subject.plan.unavailable or ())
        if known_in_time and not is_row_number(column) and (columns := _encoded(column.take(rows))) is not None:
            added = working.add(columns)
            if added.df and added.df_resid > 3:
                left = (working.sum_of_squares - float(added.effects @ added.effects)) / added.df_resid
                share = 1 - left * (added.df_resid + added.df) / working.sum_of_squares
                found.append(Explained(name, share, added.p_value))
    return found or Skip("No unused column could be a predictor, or the file is too large to read them.")


def _encoded(column: Column) -> Floats | None:
    """(k, rows), with blanks at the mean."""
    known = ~column.missing
    if known.mean() < 1 - _MOST_BLANK:
        return None
    if isinstance(column, Labels):
        levels = np.unique(column.codes[known])
        fits = len(levels) <= min(_MOST_LEVELS, known.sum() / 4)
        return (column.codes == levels[:, None]).astype(float) if fits else None
    values = column.values.clip(-limits.MAGNITUDE, limits.MAGNITUDE)
    return np.where(known, values - values[known].mean(), 0)[None]


def judge(found: list[Explained], thresholds: Thresholds) -> Judgement:
    clear = [
        each for each in found if each.p_value * len(found) < thresholds["p"] and each.share >= thresholds["share"]
    ]
    clear.sort(key=lambda each: -each.share)
    if not clear:
        tried = (
            "The one unused column does not explain"
            if len(found) == 1
            else f"None of {len(found)} unused columns explains"
        )
        return Judgement("pass", f"{tried} much of what the model leaves.", value=0)
    named = prose.listing((f"{each.column} ({prose.percent(each.share)})" for each in clear), 4)
    subject = "A column that no formula uses explains" if len(clear) == 1 else "Columns that no formula uses explain"
    consequence = f"{subject} much of what the model leaves: {named}."
    return Judgement("info", consequence, CHECK.remedy, clear[0].share)


CHECK: Check[Fitted, list[Explained]] = Check(
    name="unused-columns",
    question="Does a column that no formula uses explain what the model leaves?",
    fault="an unused column explains much of the error",
    rule=f"Adds each unused column in turn, on a seeded sample of {_ROWS:,} rows (more with absorbed effects). Reports "
    "those that explain "
    "{share:.0%} of the residual variance, at Bonferroni p < {p:g}. It never warns. Where the unused columns have over "
    f"{MOST_CELLS:,} cells, only evident ids and dates are read.",
    remedy="If such a column is known before the outcome, and is no part of it, try adding it.",
    value="the largest such share",
    needs=(needs.refitting,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "share": 0.10},
)
