from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, grade
from audit.checks.framework.fitted import Fitted
from audit.common import prose


@dataclass(frozen=True)
class Separated:
    rows: int
    of: int
    columns: list[str]


def measure(subject: Fitted) -> Separated | Skip:
    fit = subject.fit
    if not fit.family.separation_direction(np.zeros(1)).any():
        return Skip("Only two-valued responses and counts can be separated.")
    if fit.penalised:
        return Skip("The penalty keeps every estimate finite.")
    found = fit.separation
    if not fit.converged:
        return Skip("The fit did not converge, and separation cannot be ruled out as the cause.", "inconclusive")
    if found is None:
        return Separated(0, fit.n, [])
    return Separated(found.rows, fit.n, [fit.design.names[column] for column in np.flatnonzero(found.culprits)])


def judge(separated: Separated, thresholds: Thresholds) -> Judgement:
    share = separated.rows / separated.of
    if not separated.rows:
        return Judgement("pass", "No combination of columns predicts any rows perfectly.", value=0)
    consequence = (
        f"The data is {'completely ' if share == 1 else 'quasi-'}separated by {prose.listing(separated.columns)}: "
        f"{prose.count(separated.rows, 'row is', 'rows are')} predicted perfectly ({prose.percent(share)}), so no "
        "finite estimate or Wald p-value exists there."
    )
    return Judgement(
        grade(share, thresholds),
        consequence,
        CHECK.remedy,
        share,
        {"rows": separated.rows},
        cause="rows predicted perfectly",
    )


CHECK: Check[Fitted, Separated] = Check(
    name="separation",
    question="Does a finite estimate exist?",
    fault="some rows are predicted perfectly, so a coefficient is infinite",
    rule="A linear programme looks for a combination of columns that predicts some rows perfectly. Any such rows "
    "warn; a share of {fail:.0%} fails.",
    remedy="Check that the column does not record the outcome; then merge rare levels, drop it, or add a penalty.",
    value="the share of rows predicted perfectly",
    needs=(needs.a_fit,),
    measure=measure,
    judge=judge,
    thresholds={"warn": 0, "fail": 0.05},
    disqualifies=True,
    voids=("penalty-sensitivity", "leakage"),
)
