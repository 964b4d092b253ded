from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose


@dataclass(frozen=True)
class Rank:
    rows: int
    columns: int
    rank: int
    exact: bool
    dependencies: list[str]


def measure(subject: Fitted) -> Rank | Skip:
    fit = subject.fit
    names = fit.design.names
    if fit.penalised:
        return Skip("The penalty gives every column a coefficient, whatever the rank.")
    dependencies = []
    for column, dependency in zip(np.flatnonzero(fit.aliased)[:4], fit.span.dependencies.T, strict=False):
        others = [other for other in np.flatnonzero(dependency) if other != column]
        parts = [_multiple(-dependency[other], names[other]) for other in others[:6]]
        total = " ".join([*parts, *([f"and {len(others) - 6} more"] if others[6:] else [])]).removeprefix("+ ")
        dependencies.append(f"{names[column]} = {total or 0}")
    return Rank(subject.fit.n, len(names), fit.rank, fit.exact, dependencies)


def _multiple(times: float, name: str) -> str:
    size = prose.exact(abs(times))
    return f"{'-' if times < 0 else '+'} " + (
        size if name == "Intercept" else name if size == "1" else f"{size} × {name}"
    )


def judge(rank: Rank, _: Thresholds) -> Judgement:
    aliased = rank.columns - rank.rank
    numbers = {"columns": rank.columns, "rank": rank.rank, "df_resid": rank.rows - rank.rank}
    if rank.rows == rank.rank:
        consequence = (
            f"The fit is saturated: {rank.columns:,} coefficients on {rank.rows:,} rows leave no residual degrees "
            "of freedom, so standard errors, p-values, adjusted R² and AIC are undefined."
        )
        return Judgement("fail", consequence, "Use fewer terms, or more rows.", aliased + 1, numbers)
    exact = "The fit is exact, so standard errors, p-values and AIC would be rounding noise and are left undefined."
    if aliased:
        consequence = (
            f"{prose.count(aliased, 'column is', 'columns are')} aliased, and so without an estimate: "
            f"{'; '.join(rank.dependencies)}. The other columns of such a dependency absorb it."
        )
        action = "Remove one term of each dependency."
        return Judgement("fail", f"{consequence} {exact}" if rank.exact else consequence, action, aliased, numbers)
    if rank.exact:
        return Judgement("fail", exact, "Check whether the response was computed from the predictors.", 1, numbers)
    consequence = f"The design has full rank, with {rank.rows - rank.rank:,} residual degrees of freedom."
    return Judgement("pass", consequence, value=0, numbers=numbers)


CHECK: Check[Fitted, Rank] = Check(
    name="rank",
    question="Can every coefficient be estimated?",
    rule="Fails when a column is a linear combination of earlier ones, when no residual degrees of freedom remain, "
    "or when the fit is exact.",
    remedy="Remove one term of each dependency, or use fewer terms.",
    value="the number of aliased columns, or 1 for an exact fit",
    needs=(needs.a_fit,),
    measure=measure,
    judge=judge,
    disqualifies=True,
)
