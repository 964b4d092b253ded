import math
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.fitting.fit import Fit
from audit.formula.design import Term
from audit.formula.lookup import simple_terms
from audit.numerics.distributions import two_sided

_EXPLAINED = 4


@dataclass(frozen=True)
class Reversal:
    name: str
    declared: bool
    spread: float
    estimate: float
    other: float
    elsewhere: str  # where `other` comes from
    p_value: float  # the larger of the two estimates'
    shares: dict[str, float]  # each term's part of the change


def measure(subject: Fitted) -> list[Reversal] | Skip:
    fit = subject.fit
    terms = [term for term in simple_terms(fit.design) if subject.focal[term.columns[0]] and _varies(fit, term)]
    if not terms or not fit.spans_constant:
        return Skip("No focal term has one slope that can be read by itself.")
    terms.sort(key=lambda term: (not subject.declared_focal[term.columns[0]], fit.p_values[term.columns[0]]))
    reversals: list[Reversal] = []
    for term in terms:
        found = _against_itself_alone(subject, term) or _against_peers(subject, term)
        if found and len(reversals := [*reversals, found]) == _EXPLAINED:
            break
    return reversals


def _varies(fit: Fit, term: Term) -> bool:
    """Without an intercept, a constant column stands in for one."""
    return fit.design.has_intercept or bool(np.ptp(fit.subsample.x[term.columns[0]]))


def _p_value(fit: Fit, column: int) -> float:
    return float(np.fmin(fit.p_values[column], fit.inference.p_values("classical")[column]))


def _against_itself_alone(subject: Fitted, term: Term) -> Reversal | None:
    fit = subject.fit
    column = int(term.columns[0])
    correlation = fit.span.correlation_with_response(column)
    if fit.offset is not None and not fit.family.least_squares:
        correlation = math.copysign(correlation, sum(_carried(fit, column).values()))
    alone_p = float(two_sided(correlation * math.sqrt((fit.n - 2) / max(1 - correlation**2, 1e-16)), fit.n - 2))
    p_value = max(alone_p, _p_value(fit, column))
    if correlation * fit.beta[column] >= 0 or not p_value < 0.2:
        return None
    alone = fit.refit.slope_alone(column)
    shares = {name: -part for name, part in _carried(fit, column).items() if name != term.name}
    return _reversal(subject, term, alone, "alone", p_value, shares) if alone * fit.beta[column] < 0 else None


def _carried(fit: Fit, column: int) -> dict[str, float]:
    """The slope on this column alone, split among the terms: each one's coefficients times its own slope on it."""
    parts = fit.span.slopes_on(column) * fit.beta
    return {term.name: float(parts[term.columns].sum()) for term in fit.design.terms}


def _against_peers(subject: Fitted, term: Term) -> Reversal | None:
    fit = subject.fit
    column = int(term.columns[0])
    name = fit.design.names[column]
    own = {term.name for term in fit.design.terms}
    for peer in subject.peers:
        design = peer.design
        if name not in design.names or peer.penalised or not peer.regular:
            continue
        there = design.names.index(name)
        if not peer.estimates[there] * fit.beta[column] < 0:
            continue
        twin = [other for other in simple_terms(design) if other.name == term.name]
        noise = math.sqrt(peer.deviance / peer.df_resid) if peer.family.free_dispersion else 1.0
        peer_p = float(two_sided(peer.beta[there] / (noise * peer.span.unit_se[there])))
        if twin and (p_value := max(peer_p, _p_value(fit, column))) < 0.2:
            differing = dict.fromkeys(own ^ {other.name for other in design.terms}, math.nan)
            where = f"in {peer.model.spec.name}"
            return _reversal(subject, term, float(peer.beta[there]), where, p_value, dict(sorted(differing.items())))
    return None


def _reversal(subject: Fitted, term: Term, other: float, where: str, p: float, shares: dict[str, float]) -> Reversal:
    fit = subject.fit
    column = int(term.columns[0])
    declared = bool(subject.declared_focal[column])
    spread = float(fit.span.sds[column])
    return Reversal(subject.fit.design.names[column], declared, spread, fit.beta[column], other, where, p, shares)


def _account(reversal: Reversal) -> str:
    if reversal.elsewhere != "alone":
        return f"The two models differ in {prose.listing(reversal.shares) or 'their response or rows'}."
    change = sum(reversal.shares.values())
    ranked = sorted(reversal.shares, key=lambda name: -reversal.shares[name] / change)
    reached = np.cumsum([reversal.shares[name] / change for name in ranked])
    main = ranked[: int(np.argmax(reached >= 0.8)) + 1]
    return f"Adding {prose.listing(main)} accounts for the reversal."


def judge(reversals: list[Reversal], thresholds: Thresholds) -> Judgement:
    clear = [reversal for reversal in reversals if reversal.p_value < thresholds["p"]]
    if not clear:
        return Judgement("pass", "No focal term clearly changes sign, alone or across the candidates.", value=0)

    def slope(reversal: Reversal, value: float) -> str:
        return f"{prose.number(value, 4, signed=True)} ({prose.number(value * reversal.spread, 4, signed=True)} per SD)"

    clear.sort(key=lambda r: (not r.declared, -min(abs(r.other), abs(r.estimate)) * r.spread))
    sentences = [
        f"The coefficient of {r.name} is {slope(r, r.other)} {r.elsewhere}, "
        f"but {slope(r, r.estimate)} here. {_account(r)}"
        for r in clear[:2]
    ]
    if clear[2:]:
        sentences.append(f"The sign also changes for {prose.listing(reversal.name for reversal in clear[2:])}.")
    parts = [(r.name, name, part) for r in clear for name, part in r.shares.items() if abs(part) > 0.1 * abs(r.other)]
    evidence = evidence_table(
        "What moves each coefficient from its value alone",
        {"Coefficient": "text", "Added term": "text", "Part of the change": "number"},
        parts,
    )
    numbers = {"estimate": clear[0].estimate, "other_estimate": clear[0].other}
    declared = clear[0].declared
    consequence = " ".join(sentences)
    return Judgement(
        "warn" if declared else "info", consequence, CHECK.remedy, len(clear), numbers, evidence if parts else None
    )


CHECK: Check[Fitted, list[Reversal]] = Check(
    name="sign-reversal",
    question="Does a coefficient's sign depend on what else is in the model?",
    fault="the sign of a coefficient depends on the other terms",
    rule="Compares each focal slope with the same slope alone and in the other candidates, where both have "
    "p < {p:g}. The omitted-variable formula, exact for least squares, names the terms that account for a change. "
    "Warns for a declared focal term, and is otherwise only info.",
    remedy="Say which terms are held fixed whenever you quote it: each sign answers a different question.",
    value="the number of coefficients that change sign",
    needs=(needs.inference,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.05},
)
