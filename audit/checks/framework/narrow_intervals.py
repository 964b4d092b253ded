"""The judgement that heteroscedasticity, cluster dependence and serial dependence share."""

from dataclasses import dataclass

import numpy as np

from audit.checks.framework.check import Judgement, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats
from audit.fitting.inference.covariance import Inference
from audit.records.base import SeType
from audit.records.figures import Figure
from audit.records.findings import Evidence, Status

# An interval that is 1.2 times too narrow covers 90% of the time, not 95%.
THRESHOLDS = {"warn": 1.2, "fail": 2.0}
IMPLIED = " On a small file, the ratio is also estimated from the pattern of the residuals."
RULE = (
    "Warns when a focal coefficient's {robust} standard error is {{warn:g}} times the classical one. It is only info "
    "if the plan chooses errors that allow for this, by `se`, `cluster` or `time`. Fails if its `se` does not, and the "
    "ratio reaches {{fail:g}} or a p-value under 0.05 rises above 0.10."
)


@dataclass(frozen=True)
class Understatement:
    """How far classical intervals fall short of the robust ones that a fault calls for."""

    robust: SeType
    reported: SeType
    covered: bool  # the report's own intervals allow for the fault
    declared: bool  # by the type itself, or by the column that it needs
    named: bool  # by the type itself
    name: str
    ratio: float
    flipped: list[str]
    evidence: Evidence
    # The ratio that the residuals' smoothed pattern implies. A sandwich is noisy, and can fall short of it by chance.
    implied: float = 0.0
    undeclared: str = ""  # the option that the plan lacks; the ratio is then to the reported errors


def understatement(
    subject: Fitted,
    robust: SeType,
    adequate: tuple[SeType, ...],
    among: np.typing.ArrayLike = True,
    undeclared: str = "",
    inference: Inference | None = None,
) -> Understatement | None:
    inference = inference or subject.fit.inference
    names = subject.fit.design.names
    base: SeType = inference.se_type if undeclared else "classical"
    base_se = inference.trusted_se(base)
    wider = inference.trusted_se(robust)
    ratios = np.where(subject.focal, wider / base_se, np.nan)
    worst = subject.largest(np.where(among, ratios, np.nan))
    worst = subject.largest(ratios) if worst is None else worst
    if worst is None:
        return None
    flips = (inference.p_values(base) < 0.05) & (inference.p_values(robust) > 0.10) & subject.focal
    evidence = evidence_table(
        "Standard errors",
        {"Coefficient": "text", prose.capitalised(base): "number", robust: "number", "Ratio": "number"},
        [(names[j], base_se[j], wider[j], ratios[j]) for j in np.argsort(-ratios)[:5] if np.isfinite(ratios[j])],
    )
    flipped = [names[column] for column in np.flatnonzero(flips)]
    covered = inference.se_type in adequate
    return Understatement(
        robust=robust,
        reported=inference.se_type,
        covered=covered and not undeclared,
        declared=subject.plan.declares_errors or (robust == "HC3" and subject.family.is_quasi),
        named=subject.plan.se is not None,
        name=names[worst],
        ratio=float(ratios[worst]),
        flipped=flipped,
        evidence=evidence,
        undeclared=undeclared,
    )


def pull_of(subject: Fitted, name: str) -> Floats:
    """Each row's weight in a coefficient, in the sample's order and of unit length. It needs a whole subsample."""
    subsample = subject.fit.subsample
    pull = np.empty(subject.fit.n)
    pull[subsample.positions] = subsample.to_coefficients[subject.fit.design.names.index(name)] @ subsample.working.q
    return np.asarray(pull / np.linalg.norm(pull))


def judge_understatement(
    short: Understatement, found: str, thresholds: Thresholds, numbers: dict[str, float], figures: list[Figure]
) -> Judgement:
    """For a fault that is beyond chance. `found` says what it is."""
    status, action = _verdict(short, thresholds)
    base = "reported" if short.undeclared else "classical"
    if short.ratio >= thresholds["warn"]:
        consequence = f"The {base} interval on {short.name} is {prose.number(short.ratio, 3)} times too narrow."
    elif short.implied >= thresholds["warn"]:
        consequence = (
            f"That implies the classical interval on {short.name} is about {prose.number(short.implied, 2)} times too "
            f"narrow, though the ratio of {short.robust} to classical errors is only {short.ratio:.2f}."
        )
    elif short.ratio >= 1.005:
        excess = f"{short.ratio - 1:.0%}"
        consequence = f"It matters little: {short.robust} errors widen the interval on {short.name} by {excess}."
    else:
        consequence = f"It does not make {base} intervals too narrow."
    if short.flipped and status != "info":
        consequence += f" With {short.robust} standard errors, significance is lost for {prose.listing(short.flipped)}."
    cause = "errors that differ in spread" if short.robust == "HC3" else "errors that depend on each other"
    value = short.implied if short.ratio < thresholds["warn"] <= short.implied else short.ratio
    return Judgement(status, f"{found} {consequence}", action, value, numbers, short.evidence, figures, cause)


def _verdict(short: Understatement, thresholds: Thresholds) -> tuple[Status, str]:
    if max(short.ratio, short.implied) < thresholds["warn"]:
        return "info", ""
    if short.undeclared:
        return "warn", f"Declare it with {short.undeclared}."
    if short.covered and short.declared:
        return "info", f"The reported {short.reported} standard errors allow for it."
    if short.covered:
        return (
            "warn",
            f'Use this report\'s {short.reported} intervals, and declare se = "{short.reported}" in the plan.',
        )
    grave = short.named and (short.ratio >= thresholds["fail"] or short.flipped)
    return "fail" if grave else "warn", f"Use {short.robust} standard errors."
