import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from audit.checks.framework.check import Check, Judgement, Thresholds, evidence_table
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.numerics.distributions import two_sided


@dataclass(frozen=True)
class LostRows:
    in_scope: int
    reasons: dict[str, int]
    kept_mean: float = math.nan
    lost_mean: float = math.nan
    difference: float = 0.0  # in standard deviations of the response
    p_value: float = 1.0


def measure(subject: Subject) -> LostRows:
    model = subject.model
    reasons = {str(reason): rows for reason, rows in Counter(model.usable.lost_to("missing")).most_common()}
    missing = LostRows(subject.sample.n + sum(reasons.values()), reasons)
    lost = model.y[model.usable.incomplete & np.isfinite(model.y)] if reasons else np.zeros(0)
    if len(lost) < 5:
        return missing
    kept = subject.sample.take(model.y)
    difference = float((lost.mean() - kept.mean()) / kept.std())
    p_value = float(two_sided(difference / math.sqrt(1 / len(lost) + 1 / len(kept)), len(lost) - 1))
    return LostRows(missing.in_scope, reasons, float(kept.mean()), float(lost.mean()), abs(difference), p_value)


def judge(missing: LostRows, thresholds: Thresholds) -> Judgement:
    lost = sum(missing.reasons.values())
    share = lost / missing.in_scope
    if not lost:
        return Judgement("pass", "No row is lost to missing values.", value=0)
    consequence = (
        f"{lost:,} of {missing.in_scope:,} rows ({prose.percent(share)}) {'is' if lost == 1 else 'are'} left out: "
        f"{prose.listing((f'{rows:,} {reason}' for reason, rows in missing.reasons.items()), 4)}."
    )
    differs = missing.p_value < thresholds["p"] and missing.difference >= thresholds["difference"]
    if differs:
        consequence += (
            f" Their mean response is {prose.number(missing.lost_mean)}, against {prose.number(missing.kept_mean)} in "
            "the rows used, which are therefore not a fair sample."
        )
    numbers = {"rows": lost, "p_value": missing.p_value}
    evidence = (
        evidence_table("Rows lost", {"Reason": "text", "Rows": "count"}, list(missing.reasons.items()))
        if len(missing.reasons) > 3
        else None
    )
    if share > thresholds["warn"] or (differs and share >= 0.01):
        return Judgement("warn", consequence, CHECK.remedy, share, numbers, evidence)
    return Judgement("info", consequence, "", share, numbers, evidence)


CHECK: Check[Subject, LostRows] = Check(
    name="missing-rows",
    question="Do missing values change who is in the model?",
    fault="missing values leave out too many rows",
    rule="Warns when over {warn:.0%} of the rows are lost, or when 1% are and their mean response differs by "
    "{difference:g} standard deviations at p < {p:g}.",
    remedy="Recover or impute the values, or state that the model covers only complete rows.",
    value="the share of rows lost",
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.05, "difference": 0.2, "p": 0.005},
)
