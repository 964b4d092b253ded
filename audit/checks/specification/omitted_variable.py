import math
from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.formula.lookup import simple_terms


@dataclass(frozen=True)
class Robustness:
    values: dict[str, float]  # by significant focal term
    partial_r2: dict[str, float]  # by term


def measure(subject: Fitted) -> Robustness | Skip:
    fit = subject.fit
    partial_r2 = {term.name: fit.inference.partial_r2(term.columns) for term in fit.design.terms}
    values = {}
    for term in simple_terms(fit.design):
        if subject.focal[term.columns[0]] and fit.p_values[term.columns[0]] < 0.05:
            # Cinelli and Hazlett (2020), from Cohen's partial f.
            f_squared = partial_r2[term.name] / max(1 - partial_r2[term.name], 1e-16)
            values[term.name] = 2 / (1 + math.sqrt(1 + 4 / f_squared))
    return (
        Robustness(values, partial_r2)
        if values
        else Skip("No focal slope is significant, so there is nothing for a missing variable to explain.")
    )


def judge(robustness: Robustness, _: Thresholds) -> Judgement:
    ranked = sorted(robustness.values, key=lambda name: robustness.values[name])
    weakest = ranked[0]
    value = robustness.values[ranked[0]]
    consequence = (
        f"To erase the association of {weakest} with the response, an unseen variable would have to explain "
        f"{prose.percent(value)} of the remaining variance of both."
    )
    if others := {name: share for name, share in robustness.partial_r2.items() if name != weakest}:
        strongest = max(others, key=lambda name: others[name])
        share = prose.percent(others[strongest])
        consequence += f" For scale, the strongest other term, {strongest}, has a partial R² of {share}."
    evidence = evidence_table(
        "Robustness values",
        {"Term": "text", "Robustness value": "percent", "Partial R²": "percent"},
        [(name, robustness.values[name], robustness.partial_r2[name]) for name in ranked[:5]],
    )
    numbers = {"robustness_value": value}
    return Judgement("info", consequence, "", 1 - value, numbers, evidence if len(ranked) > 1 else None)


CHECK: Check[Fitted, Robustness] = Check(
    name="omitted-variable",
    question="How strong would an unseen confounder have to be?",
    fault="a missing variable could explain the result",
    rule="Gives Cinelli and Hazlett's robustness value for each significant focal slope, beside the partial R² of "
    "the strongest other term. It is only info.",
    remedy="Ask whether anything that strong could be missing from the data.",
    value="1 minus the lowest robustness value, so that a more fragile result has a higher value",
    needs=(
        needs.least_squares,
        needs.inference,
    ),
    measure=measure,
    judge=judge,
)
