import math
from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.checks.mechanism import Check, Judgement, Thresholds, table
from audit.checks.subject import Subject
from audit.fitting.distributions import two_sided
from audit.formula.completeness import MISSING


@dataclass(frozen=True)
class Loss:
    in_scope: int
    reasons: dict[str, int]
    kept_mean: float = math.nan
    lost_mean: float = math.nan
    difference: float = 0.0  # in standard deviations of the response
    p_value: float = 1.0


def measure(subject: Subject) -> Loss:
    fit, model = subject.fit, subject.fit.problem.model
    reasons = {reason: rows for reason, rows in model.usable.dropped.items() if reason.startswith(MISSING)}
    loss = Loss(fit.n + sum(reasons.values()), reasons)
    lost = model.y[model.usable.incomplete & np.isfinite(model.y)] if reasons else np.zeros(0)
    if len(lost) < 5:
        return loss
    kept = fit.problem.y
    difference = float((lost.mean() - kept.mean()) / kept.std())
    p_value = float(two_sided(difference / math.sqrt(1 / len(lost) + 1 / len(kept)), len(lost) - 1))
    return Loss(loss.in_scope, reasons, float(kept.mean()), float(lost.mean()), abs(difference), p_value)


def judge(loss: Loss, thresholds: Thresholds) -> Judgement:
    lost = sum(loss.reasons.values())
    share = lost / loss.in_scope
    if not lost:
        return Judgement("pass", "No row is lost to missing values.", value=0)
    ranked = sorted(loss.reasons.items(), key=lambda item: -item[1])
    consequence = (
        f"{lost:,} of {loss.in_scope:,} rows ({prose.percent(share)}) {'is' if lost == 1 else 'are'} left out: "
        f"{prose.listing((f'{rows:,} {reason}' for reason, rows in ranked), 4)}."
    )
    differs = loss.p_value < thresholds["p"] and loss.difference >= thresholds["difference"]
    if differs:
        consequence += (
            f" Their mean response is {prose.number(loss.lost_mean)}, against {prose.number(loss.kept_mean)} in the "
            "rows used, which are therefore not a fair sample."
        )
    numbers = {"rows": lost, "p_value": loss.p_value}
    evidence = table("Rows lost", {"Reason": "text", "Rows": "count"}, ranked) if len(ranked) > 3 else None
    if share > thresholds["warn"] or (differs and share >= 0.01):
        return Judgement("warn", consequence, CHECK.remedy, share, numbers, evidence)
    return Judgement("info", consequence, "", share, numbers, evidence)


CHECK: Check[Subject, Loss] = Check(
    name="missing-rows",
    question="Do missing values change who is in the model?",
    rule="Warns when over {warn:.0%} of the rows are lost, or when 1% are and their mean response differs by "
    "{difference:g} standard deviations at p < {p:g}.",
    remedy="Recover or impute the values, or state that the model covers only complete rows.",
    value="the share of rows lost",
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.05, "difference": 0.2, "p": 0.005},
)
