"""The tables of a monitoring report."""

import numpy as np

from audit.monitoring.signed_loss import baseline_loss
from audit.monitoring.window import RefreshedRows
from audit.plots.outcomes import outcome_figures
from audit.records.monitoring import CoefficientChange, Score
from audit.records.outcomes import Outcomes
from audit.scoring.outcomes import in_original_units, outcomes_of


def score_of(window: RefreshedRows, label: str) -> Score:
    sums = window.sums
    return Score(
        label=label,
        rows=window.n,
        predicted=sums.predicted,
        scored=sums.scored,
        mean_prediction=sums.predictions / sums.predicted if sums.predicted else None,
        loss=window.loss,
        ratio=window.loss / baseline_loss(window.baseline),
    )


def coefficient_changes(window: RefreshedRows) -> list[CoefficientChange]:
    if window.lacks_outcomes() or not window.baseline.model.coefficients or (refit := window.refit) is None:
        return []
    shares = (refit.estimates - refit.frozen) / np.where(refit.frozen == 0, np.nan, np.abs(refit.frozen))
    return [
        CoefficientChange(name=name, baseline=frozen, refit=estimate, change=share, p_value=p_value)
        for name, frozen, estimate, share, p_value in zip(
            refit.names, refit.frozen, refit.estimates, shares, refit.p_values, strict=True
        )
    ][bool(window.baseline.model.encoding.absorbed) :]


def outcomes_in(window: RefreshedRows) -> Outcomes | None:
    if window.lacks_outcomes():
        return None
    scored = window.scored
    response, original = in_original_units(scored.predictions, scored.model, window.baseline.model.smearing)
    outcomes = outcomes_of(original, response, scored.design, window.plan)
    where = "in this run" if window.rows_held == window.n else "in a seeded sample of this run"
    return outcomes.model_copy(update={"figures": outcome_figures(original, outcomes.deciles, where)})
