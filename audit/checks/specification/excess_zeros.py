from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.counts import zero_excess, zeros_explain_more
from audit.diagnostics.weights import as_counts


@dataclass(frozen=True)
class Zeros:
    rows: int
    seen: int
    expected: float
    z: float
    explain_the_spread: bool


def measure(subject: Fitted) -> Zeros | Skip:
    fit = subject.fit
    if (counts := as_counts(fit)) is None:
        return Skip("The response is not a count of events.")
    expected, z = zero_excess(fit, *counts)
    return Zeros(fit.n, int(np.count_nonzero(counts[0] == 0)), expected, z, z > 2 and zeros_explain_more(fit))


def judge(zeros: Zeros, thresholds: Thresholds) -> Judgement:
    p_value = float(special.ndtr(-zeros.z))
    excess = max(zeros.seen - zeros.expected, 0) / zeros.rows
    numbers = {"zeros": zeros.seen, "expected": zeros.expected, "p_value": p_value}
    consequence = (
        f"The response has {prose.count(zeros.seen, 'zero')}, where the model expects {prose.number(zeros.expected, 2)}"
    )
    if p_value >= thresholds["p"] or zeros.seen < 3:
        return Judgement("pass", f"{consequence}, which could be chance.", "", excess, numbers)
    if excess < thresholds["warn"] or zeros.seen < thresholds["ratio"] * zeros.expected:
        return Judgement("info", f"{consequence}: a real excess, but a small one.", "", excess, numbers)
    consequence += f" ({prose.p_value(p_value)}), so it understates the chance of a zero."
    explains = ("overdispersion",) if zeros.explain_the_spread else ()
    return Judgement("warn", consequence, CHECK.remedy, excess, numbers, cause="extra zeros", explains=explains)


CHECK: Check[Fitted, Zeros] = Check(
    name="excess-zeros",
    question="Are there more zeros than the model expects?",
    fault="there are more zeros than the model expects",
    rule="Compares the zeros with their expected number, at p < {p:g}. Warns when they are {ratio:g} times as many, "
    "and the excess is {warn:.0%} of the rows. Where counts are also overdispersed, the cause is whichever of zero "
    "inflation and a negative binomial has the larger likelihood.",
    remedy="Look for rows that cannot have an event. Leave them out, or model whether there is any event apart.",
    value="the excess zeros, as a share of the rows",
    needs=(needs.counts, needs.refitting),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.002, "ratio": 1.1, "warn": 0.02},
    may_follow=("linearity", "influence", "structural-break", "weak-segments"),
)
