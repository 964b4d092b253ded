"""The tables of a monitoring report."""

import math

import numpy as np

from audit.monitoring.window import RefreshedRows, baseline_loss
from audit.records.monitoring import CoefficientChange, ColumnChange, Score


def score_of(window: RefreshedRows, label: str) -> Score:
    errors = None if window.lacks_outcomes() else window.scored.predictions
    loss = math.nan if errors is None else errors.error
    return Score(
        label=label,
        rows=window.n,
        predicted=len(window.scored.predicted),
        scored=0 if errors is None else len(errors.y),
        mean_prediction=window.scored.predicted.mean() if len(window.scored.predicted) else None,
        loss=loss,
        ratio=loss / baseline_loss(window.baseline),
    )


def column_changes(window: RefreshedRows) -> list[ColumnChange]:
    if window.lacks_rows():
        return []
    drifts = {drift.name: drift for drift in window.drifts if drift.is_input}
    changes = []
    for before in window.inputs:
        now = window.summaries[before.name]
        drift = drifts.get(before.name)
        changes.append(
            ColumnChange(
                name=before.name,
                psi=drift.shift.psi if drift else None,
                p_value=drift.shift.p_value if drift else None,
                baseline_mean=before.mean if before.type == "number" else None,
                mean=now.mean if before.type == "number" else None,
                baseline_missing=before.missing / window.baseline.rows,
                missing=now.missing / window.n,
            )
        )
    changes += [
        ColumnChange(
            name=drift.name,
            psi=drift.shift.psi,
            p_value=drift.shift.p_value,
            baseline_mean=drift.baseline_mean,
            mean=drift.mean,
            baseline_missing=None,
            missing=None,
        )
        for drift in window.drifts
        if not drift.is_input
    ]
    return sorted(changes, key=lambda change: -(change.psi or 0))


def coefficient_changes(window: RefreshedRows) -> list[CoefficientChange]:
    if window.lacks_outcomes() or (refit := window.refit) is None:
        return []
    shares = (refit.estimates - refit.frozen) / np.where(refit.frozen == 0, np.nan, np.abs(refit.frozen))
    return [
        CoefficientChange(name=name, baseline=frozen, refit=estimate, change=share, p_value=p_value)
        for name, frozen, estimate, share, p_value in zip(
            refit.names, refit.frozen, refit.estimates, shares, refit.p_values, strict=True
        )
    ]
