import math
from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.hidden_terms import hidden_terms
from audit.fitting.fit import Fit
from audit.formula.design import Term


@dataclass(frozen=True)
class Dropped:
    name: str
    p_value: float
    vif: float
    partial_r2: float
    loss_change: float  # relative, held out
    columns: int
    hidden_by: str | None


def measure(subject: Fitted) -> list[Dropped] | Skip:
    fit = subject.fit
    p_values = {term: fit.term_p_values[term.name] for term in fit.design.terms if _removable(term, fit)}
    terms = [term for term in p_values if p_values[term] >= 0]
    if not terms:
        return Skip("No term can be tested on its own.")
    weak = [term for term in terms if p_values[term] >= 0.01][:60]
    changes = dict(zip(weak, _held_out_changes(fit, weak), strict=True))
    hidden = hidden_terms(fit)
    return [
        Dropped(
            term.name,
            p_values[term],
            fit.span.inflation.per_column(term.columns),
            fit.inference.partial_r2(term.columns),
            changes.get(term, math.nan),
            len(term.columns),
            hidden.get(term.name),
        )
        for term in terms
    ]


def _removable(term: Term, fit: Fit) -> bool:
    """A part of an interaction stays, and so does a variable beside its powers."""
    terms = fit.design.terms
    later = terms[terms.index(term) + 1 :]
    return not any(term.sources <= other.sources for other in later) and all(fit.estimated[term.columns])


def _held_out_changes(fit: Fit, terms: list[Term]) -> list[float]:
    ratios = fit.refit.held_out_without([term.columns for term in terms])
    return [fit.family.loss.reported(ratio) - 1 for ratio in ratios]


def judge(terms: list[Dropped], thresholds: Thresholds) -> Judgement:
    weak = sorted((term for term in terms if term.p_value >= thresholds["p"]), key=lambda term: -term.p_value)
    if not weak:
        return Judgement("pass", "Every term adds to the others.", value=0)
    masked = [term for term in weak if term.vif >= thresholds["vif"] and not term.hidden_by]
    redundant = [term for term in weak if term not in masked and not term.hidden_by]
    sentences = [
        f"{term.name} is not significant ({prose.p_value(term.p_value)}), but may matter: {term.hidden_by} it."
        for term in weak
        if term.hidden_by
    ][:3]
    if len(redundant) == 1:
        term = redundant[0]
        aside = (
            ""
            if math.isnan(term.vif)
            else f", and collinearity is not the reason (VIF {term.vif:.2f}{' per column' if term.columns > 1 else ''})"
        )
        sentences.append(
            f"{term.name} is redundant: it adds little to the other terms ({prose.p_value(term.p_value)}){aside}."
        )
    elif redundant:
        sentences.append(f"{prose.listing(t.name for t in redundant)} are redundant: each adds little to the rest.")
    if masked:
        verb = "is" if len(masked) == 1 else "are"
        sentences.append(
            f"{prose.listing(t.name for t in masked)} {verb} masked by collinearity, and may still matter."
        )
    evidence = evidence_table(
        "Dropping one term at a time",
        {"Term": "text", "p": "p", "VIF": "number", "Partial R²": "percent", "Held-out loss change": "percent"},
        [(term.name, term.p_value, term.vif, term.partial_r2, term.loss_change) for term in weak],
    )
    action = CHECK.remedy if redundant else "Judge such terms together with those that they overlap." if masked else ""
    return Judgement("info", " ".join(sentences), action, len(weak), evidence=evidence)


CHECK: Check[Fitted, list[Dropped]] = Check(
    name="redundant-terms",
    question="Does each term add anything?",
    fault="some terms add nothing",
    rule="Each term is dropped in turn. One with p of {p:g} or more is called masked by collinearity if its VIF is "
    "{vif:g} or more, and redundant otherwise. A term that unusual rows, a curve or an interaction hide is called "
    "neither. It is only info.",
    remedy="Try dropping one term at a time, but keep any that is there as a control.",
    value="the number of such terms",
    needs=(needs.inference,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.05, "vif": 5},
)
