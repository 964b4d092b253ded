"""The judgement that heteroscedasticity, cluster dependence and serial dependence share."""

import math
from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.checks.mechanism import Judgement, Thresholds, table
from audit.checks.subject import Subject
from audit.records.base import SeType
from audit.records.figures import Figure
from audit.records.findings import Evidence, Status

THRESHOLDS = {"warn": 1.25, "fail": 2.0}
RULE = (
    "Warns when a focal coefficient's {robust} standard error is {{warn:g}} times the classical one. Only informs if "
    "the plan itself declares a type that allows for this. Fails if the plan declares one that does not, and the "
    "ratio reaches {{fail:g}} or a p-value under 0.05 rises above 0.10."
)


@dataclass(frozen=True)
class Understatement:
    """How far classical intervals fall short of the robust ones that a fault calls for."""

    robust: SeType
    covered: bool  # the report's own intervals allow for the fault
    declared: SeType | None
    name: str
    ratio: float
    flipped: list[str]
    evidence: Evidence


def understatement(
    subject: Subject, robust: SeType, adequate: tuple[SeType, ...], among: np.typing.ArrayLike = True
) -> Understatement | None:
    inference, names = subject.fit.inference, subject.fit.design.names
    classical, wider = inference.se["classical"], inference.trusted_se(robust)
    ratios = np.where(subject.focal, wider / classical, np.nan)
    worst = subject.largest(np.where(among, ratios, np.nan))
    worst = subject.largest(ratios) if worst is None else worst
    if worst is None:
        return None
    flips = (inference.p_values("classical") < 0.05) & (inference.p_values(robust) > 0.10) & subject.focal
    evidence = table(
        "Standard errors",
        {"Coefficient": "text", "Classical": "number", robust: "number", "Ratio": "number"},
        [(names[j], classical[j], wider[j], ratios[j]) for j in np.argsort(-ratios)[:5] if np.isfinite(ratios[j])],
    )
    flipped = [names[column] for column in np.flatnonzero(flips)]
    covered = inference.se_type in adequate
    return Understatement(robust, covered, subject.plan.se, names[worst], float(ratios[worst]), flipped, evidence)


def judge_understatement(
    short: Understatement, found: str, thresholds: Thresholds, numbers: dict[str, float], figures: list[Figure]
) -> Judgement:
    """For a fault that passed its significance gate. `found` says what it is."""
    status: Status = "warn"
    consequence = f"{found} The classical interval on {short.name} is {prose.number(short.ratio, 3)} times too narrow."
    action = f"Use {short.robust} standard errors."
    if short.ratio < thresholds["warn"]:
        status, action = "info", ""
        excess = max(short.ratio - 1, 0) if math.isfinite(short.ratio) else 0
        consequence = (
            f"{found} It matters little: {short.robust} standard errors exceed classical ones by at most {excess:.0%}."
        )
    elif short.declared and short.covered:
        status, action = "info", f"The declared {short.declared} standard errors allow for it."
    elif short.covered:
        action = f'This report\'s intervals allow for it; publish those, and declare se = "{short.robust}" in the plan.'
    elif short.declared and (short.ratio >= thresholds["fail"] or short.flipped):
        status = "fail"
    if short.flipped and status != "info":
        consequence += f" With {short.robust} standard errors, significance is lost for {prose.listing(short.flipped)}."
    cause = "errors that differ in spread" if short.robust == "HC3" else "errors that depend on each other"
    return Judgement(status, consequence, action, short.ratio, numbers, short.evidence, figures, cause)
