import math
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.formula.lookup import columns_named

_WORDS = {"+": "positive", "-": "negative"}


@dataclass(frozen=True)
class Sign:
    name: str
    expected: str
    estimate: float
    p_value: float


def measure(subject: Subject) -> list[Sign]:
    design = subject.model.design
    if isinstance(subject, Fitted):
        fit = subject.fit
        estimates = fit.estimates
        p_values = fit.p_values
    else:
        estimates = np.array(subject.model.encoding.fixed)
        p_values = np.full(design.width, np.nan)
    return [
        Sign(design.names[column], expected, estimates[column], p_values[column])
        for name, expected in subject.spec.expected_signs.items()
        for column in columns_named(name, design)
    ]


def judge(signs: list[Sign], thresholds: Thresholds) -> Judgement:
    wrong = [sign for sign in signs if (sign.estimate < 0 if sign.expected == "+" else sign.estimate > 0)]
    unknown = [sign.name for sign in signs if math.isnan(sign.estimate)]
    if unknown and not wrong:
        return Judgement("inconclusive", f"There is no estimate, and so no sign, for {prose.listing(unknown)}.")
    if not wrong:
        return Judgement("pass", "Every sign agrees with the plan.", value=0)
    consequence = " ".join(
        f"The coefficient of {sign.name} is {prose.number(sign.estimate, signed=True)}"
        f"{'' if math.isnan(sign.p_value) else f' ({prose.p_value(sign.p_value)})'}, "
        f"but the plan expects a {_WORDS[sign.expected]} one."
        for sign in sorted(wrong, key=lambda sign: sign.p_value)[:3]
    )
    significant = any(sign.p_value < thresholds["p"] for sign in wrong)
    return Judgement("fail" if significant else "warn", consequence, CHECK.remedy, len(wrong))


CHECK: Check[Subject, list[Sign]] = Check(
    name="expected-signs",
    question="Do the signs agree with what the plan expects?",
    fault="a coefficient has the wrong sign",
    rule="Warns on a wrong sign, and fails when it is also significant at p < {p:g}.",
    remedy="Check the column's coding, and look for a missing or overlapping term.",
    value="the number of wrong signs",
    needs=(
        needs.that(lambda subject: subject.spec.expected_signs, "No expected signs were declared."),
        needs.coefficients,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.05},
)
