import numpy as np

from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.common import prose
from audit.common.arrays import Mask
from audit.monitoring.refit import Refit
from audit.monitoring.window import RefreshedRows
from audit.records.findings import Status

_DISCERNIBLE = 4  # standard errors


def measure(window: RefreshedRows) -> Refit | Skip:
    if skip := window.lacks_outcomes():
        return skip
    if not window.baseline.model.coefficients:
        return Skip("The model was not fitted here.")
    if not window.scored.design.terms:
        return Skip("The model has no coefficient but its intercept.")
    if window.refit is None or np.isnan(window.refit.p_values).all():
        return Skip("These rows cannot estimate the coefficients with a standard error.", "inconclusive")
    return window.refit


def judge(refit: Refit, thresholds: Thresholds) -> Judgement:
    tested = ~np.isnan(refit.p_values)
    p_values = np.where(tested, refit.p_values * tested.sum(), 1.0)
    moves = np.abs(refit.estimates - refit.frozen) * refit.scales
    sizes = np.abs(refit.frozen) * refit.scales
    # A coefficient near zero moves by any multiple of itself, so its size has a floor.
    shares = np.where(tested, moves / np.maximum(sizes, max(thresholds["standardised"], 1e-9)), 0.0)

    def beyond(share: float, p: float) -> Mask:
        return np.asarray((shares >= share) & (p_values < p) & (moves >= thresholds["standardised"]) & refit.focal)

    levels: dict[Status, Mask] = {
        "fail": beyond(thresholds["fail"], thresholds["p_fail"]),
        "warn": beyond(thresholds["warn"], thresholds["p"]),
        "info": p_values < thresholds["p"],
    }
    status = next((status for status, moved in levels.items() if moved.any()), None)
    if status is None:
        return _quiet(refit, tested)
    worst = min(np.flatnonzero(levels[status]), key=lambda j: (p_values[j], -shares[j]))
    consequence = (
        f"Refitted on {refit.rows:,} rows, the coefficient of {refit.names[worst]} is "
        f"{prose.number(refit.estimates[worst])}, against {prose.number(refit.frozen[worst])} at sign-off "
        f"(adjusted {prose.p_value(min(p_values[worst], 1))})."
    )
    evidence = evidence_table(
        "Coefficients at sign-off and refitted",
        {"Coefficient": "text", "At sign-off": "number", "Refitted": "number", "Adjusted p": "p"},
        [
            (refit.names[j], refit.frozen[j], refit.estimates[j], min(p_values[j], 1))
            for j in np.argsort(p_values)
            if tested[j]
        ],
    )
    value = float(shares[levels["warn"] | levels[status]].max())
    if status == "info":
        why = "The move is too small to matter." if refit.focal[worst] else "It is not a focal term."
        return Judgement(status, f"{consequence} {why}", "", value, evidence=evidence)
    return Judgement(status, consequence, CHECK.remedy, value, evidence=evidence)


def _quiet(refit: Refit, tested: Mask) -> Judgement:
    compared = prose.count(int(tested.sum()), "coefficient")
    consequence = f"Refitted on {refit.rows:,} rows, no slope moves beyond chance ({compared} compared)."
    if (np.abs(refit.frozen) >= _DISCERNIBLE * refit.errors)[tested & refit.focal].any():
        return Judgement("pass", consequence, "", 0)
    return Judgement("inconclusive", f"{consequence} On these rows, even a doubling could go unseen.", "", 0)


CHECK: Check[RefreshedRows, Refit] = Check(
    name="coefficient-drift",
    question="Would a refit give the signed coefficients?",
    fault="a refit gives different coefficients",
    rule="Refits the signed formula on the new rows, and tests whether each coefficient has changed. Warns "
    "when a focal coefficient moves by {warn:.0%}, at a Bonferroni-adjusted p < {p:g}. Fails when it "
    "moves by {fail:.0%}, at p < {p_fail:g}. A move of under {standardised:g} in standardised units is "
    "ignored.",
    remedy="If the inputs and outcomes are sound, the association has changed: audit and sign the model again.",
    value="the largest such move, as a share of the signed coefficient",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.001, "warn": 0.20, "p_fail": 0.001, "fail": 0.50, "standardised": 0.02},
    may_follow=("input-drift",),
)
