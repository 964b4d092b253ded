import math
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.fitting.fit import Fit
from audit.formula.design import Term
from audit.formula.lookup import all_columns
from audit.numerics.algebra import solve_gram

_EXAMINED = 12


@dataclass(frozen=True)
class Member:
    name: str
    vif: float
    p_value: float
    focal: bool
    partners: list[str]  # the few terms that nearly determine it
    joint_p: float  # of it and its partners
    strongest_pair: float


@dataclass(frozen=True)
class Overlap:
    members: list[Member]
    tabulated: tuple[str, float]  # the coefficient with the largest VIF in the table of estimates


def variable_groups(fit: Fit) -> dict[str, Ints]:
    """Powers of one variable are one group. Interactions are left out: they overlap their parts by construction."""
    terms = fit.design.terms
    grouped: dict[frozenset[str], list[Term]] = {}
    for term in terms:
        if len(term.sources) == 1 or not any(other.sources < term.sources for other in terms):
            grouped.setdefault(frozenset([term.name]) if term.is_shifted else term.sources, []).append(term)
    return {" + ".join(term.name for term in group): all_columns(group) for group in grouped.values()}


def measure(subject: Fitted) -> Overlap | Skip:
    fit = subject.fit
    groups = variable_groups(subject.fit)
    inflation = fit.span.inflation_among(np.sort(np.concatenate([[], *groups.values()])).astype(int))
    vifs = {name: inflation.per_column(columns) for name, columns in groups.items() if len(inflation.places(columns))}
    if len(vifs) < 2:
        return Skip("There is only one predictor.")
    members = []
    for name in sorted(vifs, key=lambda name: -vifs[name])[:_EXAMINED]:
        places = {other: inflation.places(groups[other]) for other in vifs} if vifs[name] > 1.5 else {}
        partners = _partners(name, places, inflation.correlations) if places else []
        together = np.concatenate([groups[member] for member in (name, *partners)])
        block = np.abs(inflation.correlations[np.ix_(*[inflation.places(together)] * 2)])
        p_value = fit.inference.test_columns(groups[name])
        joint_p = fit.inference.test_columns(together) if partners else math.nan
        focal = bool(subject.focal[groups[name]].any())
        members.append(Member(name, vifs[name], p_value, focal, partners, joint_p, float(np.triu(block, 1).max())))
    by_column = fit.span.inflation.vif(fit.design.width)
    return Overlap(members, (fit.design.names[int(np.nanargmax(by_column))], float(np.nanmax(by_column))))


def _partners(name: str, places: dict[str, Ints], correlations: Floats) -> list[str]:
    """The fewest others, strongest first, that give a group most of its inflation."""
    own = places[name]
    others = [other for other in places if other != name]

    def fit_on(names: list[str]) -> tuple[Floats, float]:
        used = np.concatenate([places[other] for other in names])
        slopes = np.zeros((len(correlations), len(own)))
        slopes[used] = solve_gram(correlations[np.ix_(used, used)], correlations[np.ix_(used, own)])
        left = correlations[np.ix_(own, own)] - correlations[own] @ slopes
        return slopes, float(np.linalg.slogdet(left).logabsdet) / len(own)

    slopes, least_left = fit_on(others)
    others.sort(key=lambda other: -float(np.linalg.norm(slopes[places[other]])))
    for size in range(1, min(len(others), 8)):
        if fit_on(others[:size])[1] <= least_left + math.log(1.5):
            return others[:size]
    return others[:8]


def judge(overlap: Overlap, thresholds: Thresholds) -> Judgement:
    members = overlap.members
    worst = members[0]
    name, largest = overlap.tabulated
    aside = ""
    if largest > 1.005 * worst.vif:
        aside = (
            f" The VIF of {prose.number(largest)} for {name} in the table of estimates also counts the overlap among "
            "one variable's own levels, powers and interactions, which does no harm."
        )
    rows = [(member.name, member.vif, member.p_value, prose.listing(member.partners)) for member in members]
    evidence = evidence_table(
        "Variance inflation", {"Term": "text", "VIF": "number", "p": "p", "Shared with": "text"}, rows
    )
    inflated = [member for member in members if member.vif >= thresholds["warn"]]
    masked = [member for member in inflated if member.focal and member.p_value > 0.05 and member.joint_p < 0.01]
    if worst.vif < min(thresholds["info"], thresholds["warn"]):
        return Judgement(
            "pass",
            f"{'Between different variables, the' if aside else 'The'} largest VIF is {worst.vif:.2f} "
            f"({worst.name}).{aside}",
            value=worst.vif,
        )

    shown = masked[0] if masked else worst
    group = worst if {shown.name, *shown.partners} <= {worst.name, *worst.partners} else shown
    consequence = _overlap(group)
    if not masked:
        consequence += f" Predictions are unharmed.{aside}"
        return Judgement("info", consequence, "Read these coefficients together.", worst.vif, evidence=evidence)
    consequence += (
        f" Together they are significant ({prose.p_value(shown.joint_p)}), but the data cannot tell "
        f"whether {shown.name} is ({prose.p_value(shown.p_value)}).{aside}"
    )
    return Judgement("warn", consequence, CHECK.remedy, worst.vif, evidence=evidence)


def _overlap(member: Member) -> str:
    partners = prose.listing(member.partners, 8) or "the other terms"
    relation = f"is nearly a combination of {partners}" if len(member.partners) > 1 else f"overlaps with {partners}"
    hidden = len(member.partners) > 1 and member.strongest_pair < 0.7
    though = f", though no two of them correlate above {member.strongest_pair:.2f}" if hidden else ""
    return (
        f"{member.name} {relation}{though}. Its VIF of {prose.number(member.vif, 4 if member.vif >= 10 else 3)} makes "
        f"its interval {prose.number(math.sqrt(member.vif), 2)} times as wide."
    )


CHECK: Check[Fitted, Overlap] = Check(
    name="collinearity",
    question="Do predictors overlap so much that their coefficients cannot be told apart?",
    fault="some predictors overlap too much to be told apart",
    rule="VIF on the design with its intercept and dummies; a factor, or the powers of one variable, count as one "
    "group, by GVIF^(1/df). It is info from {info:g}. Warns from {warn:g} when a focal member is not significant "
    "although its group is.",
    remedy="Read the group as a whole, or combine its members. A high VIF does not say which one to drop.",
    value="the largest VIF",
    needs=(needs.inference,),
    measure=measure,
    judge=judge,
    thresholds={"info": 5, "warn": 10},
)
