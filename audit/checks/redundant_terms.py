import math
from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.arrays import Floats
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds, table
from audit.checks.subject import Subject
from audit.fitting.algebra import inverse_root, solve_gram
from audit.fitting.distributions import cautious_p
from audit.fitting.fit import Fit
from audit.formula.design import Term


@dataclass(frozen=True)
class Dropped:
    name: str
    p_value: float
    vif: float
    partial_r2: float
    loss_change: float  # relative, held out


def measure(subject: Subject) -> list[Dropped] | Skip:
    fit = subject.fit
    if skip := subject.lacks_inference():
        return skip
    p_values = {term: _p_value(fit, term) for term in fit.design.terms if _removable(term, fit)}
    terms = [term for term in p_values if p_values[term] >= 0]
    if not terms:
        return Skip("No term can be tested on its own.")
    weak = [term for term in terms if p_values[term] >= 0.01][:60]
    changes = dict(zip(weak, _held_out_changes(fit, weak), strict=True))
    return [
        Dropped(
            term.name,
            p_values[term],
            fit.inflation.per_column(term.columns),
            fit.partial_r2(term.columns),
            changes.get(term, math.nan),
        )
        for term in terms
    ]


def _p_value(fit: Fit, term: Term) -> float:
    robust = fit.term_p_values[term.name]
    if len(term.columns) == 1 or math.isnan(robust):
        return robust
    return cautious_p(fit.inference.test_columns(term.columns, "classical"), robust, len(term.columns))


def _removable(term: Term, fit: Fit) -> bool:
    """A part of an interaction stays, and so does a variable beside its powers."""
    terms = fit.design.terms
    later = terms[terms.index(term) + 1 :]
    return not any(term.sources <= other.sources for other in later) and all(fit.solution.estimated[term.columns])


def _held_out_changes(fit: Fit, terms: list[Term]) -> Floats:
    """From the folds' quadratic deviances, at no cost per row."""
    solution, moments = fit.solution, fit.solution.descent.moments
    losses = np.zeros(1 + len(terms))
    for training, fold in fit.problem.folds.splits() if terms else []:
        inside = moments.of(training)
        root = inverse_root(inside.gram, 1e-12 * np.trace(inside.gram))
        step = root @ (root.T @ inside.score)
        moves = [step]
        for term in terms:
            rows = solution.basis.inverse[term.columns]
            lengths = np.linalg.norm(rows, axis=1)
            spread = rows / lengths[:, None] @ root
            estimate = (solution.beta[term.columns] + rows @ step) / lengths
            moves.append(step - root @ (spread.T @ solve_gram(spread @ spread.T, estimate)))
        move = np.array(moves)
        losses += moments.deviances[fold] + ((move @ moments.grams[fold] - 2 * moments.scores[fold]) * move).sum(axis=1)
    ratios = losses[1:] / losses[0] if losses[0] > 0 else np.full(len(terms), np.nan)
    return np.asarray((ratios if fit.family.binary else np.sqrt(ratios.clip(0))) - 1)


def judge(terms: list[Dropped], thresholds: Thresholds) -> Judgement:
    weak = sorted((term for term in terms if term.p_value >= thresholds["p"]), key=lambda term: -term.p_value)
    if not weak:
        return Judgement("pass", "Every term adds to the others.", value=0)
    masked = [term for term in weak if term.vif >= thresholds["vif"]]
    redundant = [term for term in weak if term not in masked]
    sentences = []
    if len(redundant) == 1:
        term = redundant[0]
        aside = "" if math.isnan(term.vif) else f", and collinearity is not the reason (VIF {term.vif:.2f})"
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
    evidence = table(
        "Dropping one term at a time",
        {"Term": "text", "p": "p", "VIF": "number", "Partial R²": "percent", "Held-out loss change": "percent"},
        [(term.name, term.p_value, term.vif, term.partial_r2, term.loss_change) for term in weak],
    )
    action = CHECK.remedy if redundant else "Judge such terms together with those that they overlap."
    return Judgement("info", " ".join(sentences), action, len(weak), evidence=evidence)


CHECK: Check[Subject, list[Dropped]] = Check(
    name="redundant-terms",
    question="Does each term add anything?",
    rule="Each term is dropped in turn. One with p of {p:g} or more is called masked by collinearity if its VIF is "
    "{vif:g} or more, and redundant otherwise. It only informs.",
    remedy="Try dropping one term at a time, but keep any that is there as a control.",
    value="the number of such terms",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.05, "vif": 5},
)
