import math
from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.formula.lookup import columns_named

_WORDS = {"+": "positive", "-": "negative"}


@dataclass(frozen=True)
class Sign:
    name: str
    expected: str
    estimate: float
    p_value: float


def measure(subject: Fitted) -> list[Sign] | Skip:
    fit = subject.fit
    signs = [
        Sign(fit.design.names[column], expected, fit.beta[column], fit.p_values[column])
        for name, expected in subject.spec.expected_signs.items()
        for column in columns_named(name, fit.design)
        if fit.estimated[column]
    ]
    return signs or Skip("None of those coefficients has an estimate.", "inconclusive")


def judge(signs: list[Sign], thresholds: Thresholds) -> Judgement:
    wrong = [sign for sign in signs if sign.estimate and (sign.estimate > 0) != (sign.expected == "+")]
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


CHECK: Check[Fitted, list[Sign]] = Check(
    name="expected-signs",
    question="Do the signs agree with what the plan expects?",
    fault="a coefficient has the wrong sign",
    rule="Warns on a wrong sign, and fails when it is also significant at p < {p:g}.",
    remedy="Check the column's coding, and look for a missing or overlapping term.",
    value="the number of wrong signs",
    needs=(
        needs.that(lambda subject: subject.spec.expected_signs, "No expected signs were declared."),
        needs.a_fit,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.05},
)
