"""The judgement that heteroscedasticity, cluster dependence and serial dependence share."""

from dataclasses import dataclass

import numpy as np

from audit.checks.framework.check import Judgement, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats
from audit.records.base import SeType
from audit.records.figures import Figure
from audit.records.findings import Evidence, Status

# An interval that is 1.2 times too narrow covers 90% of the time, not 95%.
THRESHOLDS = {"warn": 1.2, "fail": 2.0}
IMPLIED = " On a small file, the ratio that the residuals' smoothed pattern implies also counts."
RULE = (
    "Warns when a focal coefficient's {robust} standard error is {{warn:g}} times the classical one. Only informs if "
    "the plan itself declares a type that allows for this. Fails if the plan declares one that does not, and the "
    "ratio reaches {{fail:g}} or a p-value under 0.05 rises above 0.10."
)


@dataclass(frozen=True)
class Understatement:
    """How far classical intervals fall short of the robust ones that a fault calls for."""

    robust: SeType
    reported: SeType
    covered: bool  # the report's own intervals allow for the fault
    declared: bool
    name: str
    ratio: float
    flipped: list[str]
    evidence: Evidence
    # The ratio that the residuals' smoothed pattern implies. A sandwich is noisy, and can fall short of it by chance.
    implied: float = 0.0


def understatement(
    subject: Fitted, robust: SeType, adequate: tuple[SeType, ...], among: np.typing.ArrayLike = True
) -> Understatement | None:
    inference = subject.fit.inference
    names = subject.fit.design.names
    classical = inference.se["classical"]
    wider = inference.trusted_se(robust)
    ratios = np.where(subject.focal, wider / classical, np.nan)
    worst = subject.largest(np.where(among, ratios, np.nan))
    worst = subject.largest(ratios) if worst is None else worst
    if worst is None:
        return None
    flips = (inference.p_values("classical") < 0.05) & (inference.p_values(robust) > 0.10) & subject.focal
    evidence = evidence_table(
        "Standard errors",
        {"Coefficient": "text", "Classical": "number", robust: "number", "Ratio": "number"},
        [(names[j], classical[j], wider[j], ratios[j]) for j in np.argsort(-ratios)[:5] if np.isfinite(ratios[j])],
    )
    flipped = [names[column] for column in np.flatnonzero(flips)]
    covered = inference.se_type in adequate
    declared = subject.plan.se is not None
    ratio = float(ratios[worst])
    return Understatement(robust, inference.se_type, covered, declared, names[worst], ratio, flipped, evidence)


def pull_of(subject: Fitted, name: str) -> Floats:
    """Each row's weight in a coefficient, in the sample's order and of unit length. It needs a whole subsample."""
    subsample = subject.fit.subsample
    pull = np.empty(subject.fit.n)
    pull[subsample.positions] = subsample.to_coefficients[subject.fit.design.names.index(name)] @ subsample.working.q
    return np.asarray(pull / np.linalg.norm(pull))


def judge_understatement(
    short: Understatement, found: str, thresholds: Thresholds, numbers: dict[str, float], figures: list[Figure]
) -> Judgement:
    """For a fault that passed its significance gate. `found` says what it is."""
    status, action = _verdict(short, thresholds)
    if short.ratio >= thresholds["warn"]:
        consequence = f"The classical interval on {short.name} is {prose.number(short.ratio, 3)} times too narrow."
    elif short.implied >= thresholds["warn"]:
        consequence = (
            f"That implies the classical interval on {short.name} is about {prose.number(short.implied, 2)} times too "
            f"narrow, though the ratio of {short.robust} to classical errors is only {short.ratio:.2f}."
        )
    elif short.ratio >= 1.005:
        excess = f"{short.ratio - 1:.0%}"
        consequence = f"It matters little: {short.robust} errors widen the interval on {short.name} by {excess}."
    else:
        consequence = "It does not make classical intervals too narrow."
    if short.flipped and status != "info":
        consequence += f" With {short.robust} standard errors, significance is lost for {prose.listing(short.flipped)}."
    cause = "errors that differ in spread" if short.robust == "HC3" else "errors that depend on each other"
    value = short.implied if short.ratio < thresholds["warn"] <= short.implied else short.ratio
    return Judgement(status, f"{found} {consequence}", action, value, numbers, short.evidence, figures, cause)


def _verdict(short: Understatement, thresholds: Thresholds) -> tuple[Status, str]:
    if max(short.ratio, short.implied) < thresholds["warn"]:
        return "info", ""
    if short.covered and short.declared:
        return "info", f"The declared {short.reported} standard errors allow for it."
    if short.covered:
        return (
            "warn",
            f'Use this report\'s {short.reported} intervals, and declare se = "{short.reported}" in the plan.',
        )
    grave = short.declared and (short.ratio >= thresholds["fail"] or short.flipped)
    return "fail" if grave else "warn", f"Use {short.robust} standard errors."
