from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.absorbed import absorbed_columns


@dataclass(frozen=True)
class Rank:
    rows: int
    columns: int
    rank: int
    exact: bool
    dependencies: list[str]
    absorbed: list[str]  # the terms that absorbed effects leave nothing of
    absorbed_columns: int
    effects: list[str]
    df_resid: int


def measure(subject: Fitted) -> Rank | Skip:
    fit = subject.fit
    names = fit.design.names
    if fit.penalised:
        return Skip("The penalty gives every column a coefficient, whatever the rank.")
    dependencies = []
    swept = absorbed_columns(fit)
    aliased = [
        each for each in zip(np.flatnonzero(fit.aliased), fit.span.dependencies.T, strict=True) if not swept[each[0]]
    ]
    for column, dependency in aliased[:4]:
        others = [other for other in np.flatnonzero(dependency) if other != column]
        parts = [_multiple(-dependency[other], names[other]) for other in others[:6]]
        total = " ".join([*parts, *([f"and {len(others) - 6} more"] if others[6:] else [])]).removeprefix("+ ")
        dependencies.append(f"{names[column]} = {total or 0}")
    absorbed = [
        name
        for term in fit.design.terms
        for name in ([term.name] if swept[term.columns].all() else [names[j] for j in term.columns if swept[j]])
    ]
    effects = [each.name for each in fit.model.encoding.absorbed]
    return Rank(
        fit.n, len(names), fit.rank, fit.exact, dependencies, absorbed, int(swept.sum()), effects, round(fit.df_resid)
    )


def _multiple(times: float, name: str) -> str:
    size = prose.exact(abs(times))
    return f"{'-' if times < 0 else '+'} " + (
        size if name == "Intercept" else name if size == "1" else f"{size} × {name}"
    )


def judge(rank: Rank, _: Thresholds) -> Judgement:
    aliased = rank.columns - rank.rank
    numbers = {"columns": rank.columns, "rank": rank.rank, "df_resid": rank.df_resid}
    if rank.df_resid <= 0:
        consequence = (
            f"The fit is saturated: {rank.columns:,} coefficients{' and the absorbed effects' * bool(rank.effects)} on "
            f"{rank.rows:,} rows leave no residual degrees of freedom, so standard errors, p-values, adjusted R² and "
            "AIC are undefined."
        )
        return Judgement("fail", consequence, "Use fewer terms, or more rows.", aliased + 1, numbers)
    exact = "The fit is exact, so standard errors, p-values and AIC would be rounding noise and are left undefined."
    one = len(rank.absorbed) == 1
    swept = (
        f"{prose.listing(rank.absorbed)} {'is' if one else 'are'} absorbed by the effects of "
        f"{prose.listing(rank.effects)}: {'it has' if one else 'they have'} no variation left, and so no estimate."
    )
    if rank.absorbed and aliased == rank.absorbed_columns and not rank.exact:
        return Judgement("warn", swept, f"Remove {'it' if one else 'them'}, or absorb fewer effects.", aliased, numbers)
    if aliased:
        aliased_words = f" {swept}" if rank.absorbed else ""
        consequence = (
            f"{prose.count(aliased, 'column is', 'columns are')} aliased, and so without an estimate: "
            f"{'; '.join(rank.dependencies)}. The other columns of such a dependency absorb it.{aliased_words}"
        )
        action = "Remove one term of each dependency."
        return Judgement("fail", f"{consequence} {exact}" if rank.exact else consequence, action, aliased, numbers)
    if rank.exact:
        return Judgement("fail", exact, "Check whether the response was computed from the predictors.", 1, numbers)
    consequence = f"The design has full rank, with {rank.df_resid:,} residual degrees of freedom."
    return Judgement("pass", consequence, value=0, numbers=numbers)


CHECK: Check[Fitted, Rank] = Check(
    name="rank",
    question="Can every coefficient be estimated?",
    fault="some coefficients cannot be estimated",
    rule="Fails when a column is a linear combination of earlier ones, when no residual degrees of freedom remain, "
    "or when the fit is exact. Warns when absorbed effects leave nothing of a term.",
    remedy="Remove one term of each dependency, or use fewer terms.",
    value="the number of aliased columns, or 1 for an exact fit",
    needs=(needs.a_fit,),
    measure=measure,
    judge=judge,
    disqualifies=True,
)
