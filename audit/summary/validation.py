"""A model's error and outcomes, on held-out rows and on the test file."""

from typing import Any

import numpy as np

from audit.checks.framework.fitted import Fitted
from audit.checks.framework.subject import Subject
from audit.models.loss import RMSE
from audit.models.model import Model
from audit.plots.outcomes import outcome_figures
from audit.plots.over_time import actual_and_fitted
from audit.records.outcomes import Forecast, Outcomes, OutcomesBySample
from audit.records.specification import TestScore, Validation
from audit.scoring.holdout import Tested
from audit.scoring.outcomes import in_original_units, outcomes_of
from audit.scoring.predictions import Predictions
from audit.summary.intervals import predict_with_intervals

_MOST_FORECASTS = 500


def validation(subject: Subject) -> Validation:
    held_out = subject.held_out
    naive = subject.naive_held_out
    errors = _errors(held_out, naive.where(np.isfinite(naive.predicted)))
    if subject.family.binary:
        errors |= {"brier": held_out.squared_error, "gini": 2 * held_out.auc - 1, "ks": held_out.concordance.widest_gap}
    fitted = subject if isinstance(subject, Fitted) else None
    return Validation(
        folds=subject.naive.folds.description if fitted else "the audited rows",
        rows_scored=held_out.n,
        loo_rmse=fitted.fit.residuals.leave_one_out_rmse if fitted else None,
        loss=held_out.loss.name,
        **_mean_loss(held_out),
        test=_test_score(subject, subject.test) if subject.test else None,
        **{key if key.startswith("baseline") else f"cv_{key}": value for key, value in errors.items()},
    )


def _mean_loss(predictions: Predictions) -> dict[str, Any]:
    return {
        "mean_loss": predictions.mean_loss,
        "mean_loss_se": predictions.standard_error(predictions.losses, predictions.groups),
    }


def _errors(own: Predictions, naive: Predictions) -> dict[str, Any]:
    if own.family.binary:
        return {"log_loss": own.error, "baseline_log_loss": naive.error, "auc": own.auc}
    squared = {"rmse": own.under(RMSE).error, "baseline_rmse": naive.under(RMSE).error}
    deviances = {} if own.family.least_squares else {"deviance": own.error, "baseline_deviance": naive.error}
    return {**squared, **deviances, "mae": own.absolute_error, "r2": own.r2}


def _test_score(subject: Subject, test: Tested) -> TestScore:
    scored = test.scored
    own = scored.predictions
    if not subject.is_converged:
        return TestScore(n=own.n, unscored=scored.unscored)
    offset = None if scored.offset is None else scored.sample.take(scored.offset)
    awaited = np.flatnonzero(test.continued[0].predictable.mask & ~scored.model.usable.mask)
    inference = subject.fit.inference if isinstance(subject, Fitted) else None
    forecasts = predict_with_intervals(test, awaited[:_MOST_FORECASTS], subject.smearing, inference)
    everything = scored.data.sample(np.ones(scored.data.table.rows, dtype=bool))
    return TestScore(
        n=own.n,
        unscored=scored.unscored,
        **_errors(own, own.instead(subject.naive.for_new_rows(scored.sample.n, offset))),
        **_mean_loss(own),
        dynamic_rmse=test.dynamic.predictions.under(RMSE).error if test.dynamic else None,
        repeated=test.file.repeated,
        drift=subject.new_and_old.changes if test.file.rows else [],
        forecasts=[
            Forecast(row=everything.label(int(row)), predicted=predicted, low=low, high=high)
            for row, (predicted, low, high) in zip(awaited, forecasts, strict=False)
        ],
        without_outcome=len(awaited),
    )


def outcomes_by_sample(subject: Subject) -> OutcomesBySample:
    model = subject.model
    tested = subject.test.scored if subject.test and subject.is_converged else None
    # The residual plots already show how a linear fit follows its own rows.
    drawn = model.is_given or not model.family.least_squares
    development = _outcomes(
        subject, model, subject.held_out, "on the audited rows" if model.is_given else "held out", drawn=drawn
    )
    if development and subject.plan.time and subject.is_converged:
        dynamic = subject.test.dynamic if subject.test else None
        later = tested.predictions if tested and tested.predictions.n else None
        over_time = actual_and_fitted(
            subject.in_sample or subject.held_out,
            later,
            dynamic.predictions if dynamic and later else None,
            model.encoding.response,
        )
        development = development.model_copy(update={"figures": [*development.figures, over_time]})
    test = _outcomes(subject, tested.model, tested.predictions, "on the test file", drawn=True) if tested else None
    return OutcomesBySample(development=development, test=test)


def _outcomes(subject: Subject, model: Model, predictions: Predictions, sample: str, *, drawn: bool) -> Outcomes | None:
    if not predictions.n:
        return None
    response, original = in_original_units(predictions, model, subject.smearing)
    outcomes = outcomes_of(original, response, model.design, subject.plan)
    return outcomes.model_copy(update={"figures": outcome_figures(original, outcomes.deciles, sample) if drawn else []})
