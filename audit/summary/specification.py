"""A fit as a Specification record."""

import math
from typing import Any

import numpy as np

from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.residual_tests import residual_tests
from audit.fitting.fit import Fit
from audit.models.loss import RMSE
from audit.numerics.order_statistics import extremes
from audit.plots.classification import classification_figures
from audit.plots.paths import path_figure
from audit.plots.residuals import residual_figures
from audit.records.specification import (
    FitSummary,
    Influence,
    InfluentialRow,
    PenaltySummary,
    Specification,
    TermSummary,
    TestScore,
    Validation,
)
from audit.scoring.new_rows import Scored
from audit.scoring.predictions import Predictions
from audit.summary.coefficients import coefficients
from audit.summary.interpretations import interpretations


def summarise(subject: Fitted) -> Specification:
    fit = subject.fit
    model = subject.fit.model
    figures = residual_figures(fit)
    if fit.family.binary:
        figures += classification_figures(fit.held_out)
    if fit.penalised:
        figures.append(path_figure(fit))
    listed = coefficients(fit)
    return Specification(
        name=model.spec.name,
        formula=model.spec.formula,
        family=fit.family.name,
        link=fit.family.link.name,
        se_type=fit.se_type,
        description=_description(subject),
        ratio_name=fit.family.ratio_name,
        fit=_fit_summary(fit),
        coefficients=listed,
        terms=[
            TermSummary(
                name=term.name,
                df=int(np.count_nonzero(~fit.aliased[term.columns] | fit.penalised)),
                gvif=fit.span.inflation.gvif(term.columns),
                p_value=fit.term_p_values[term.name],
                p_classical=fit.inference.test_columns(term.columns, "classical"),
                focal=bool(subject.focal[term.columns].any()),
            )
            for term in fit.design.terms
        ],
        interpretations=interpretations(fit),
        tests=residual_tests(subject.fit),
        influence=_influence(subject),
        validation=_validation(fit, subject.test),
        penalty=_penalty(fit),
        dropped=model.usable.in_words,
        notes=[*(model.terms.notes if model.terms else ()), *_notes(fit)],
        figures=figures,
        encoding=model.encoding,
    )


def _description(subject: Fitted) -> str:
    fit = subject.fit
    plan = subject.plan
    encoding = subject.fit.model.encoding
    words = fit.family.title + (f", weighted by {plan.weights}" if plan.weights else "")
    words += ", with a penalty." if fit.penalised else "."
    if encoding.classes:
        words += f" It models {encoding.response} = {encoding.classes[1]} (the event) against {encoding.classes[0]}."
    if fit.family.binary and not (subject.spec.family or plan.family):
        words += " The binomial family was chosen because the response has two values."
    return words


def _fit_summary(fit: Fit) -> FitSummary:
    inference = fit.inference
    r2, adjusted = fit.r2(centred=fit.spans_constant)
    aic, bic = fit.information_criteria()
    return FitSummary(
        n=fit.n,
        rank=fit.rank,
        df_resid=round(fit.df_resid),
        r2=r2,
        adj_r2=adjusted,
        r2_centred=fit.spans_constant,
        sigma=math.sqrt(inference.dispersion) if fit.family.least_squares else None,
        log_likelihood=fit.log_likelihood,
        aic=aic,
        bic=bic,
        deviance=(0.0 if fit.exact else fit.deviance) if fit.converged else None,
        dispersion=inference.dispersion if fit.family.free_dispersion else None,
        condition_number=fit.span.condition_number,
        converged=fit.converged,
        events=int(fit.y.sum()) if fit.family.binary else None,
        clusters=inference.clusters,
        hac_lags=inference.hac_lags,
        df_inference=inference.df(fit.se_type),
    )


def _influence(subject: Fitted) -> Influence:
    fit = subject.fit
    if not fit.converged:
        return Influence()
    worst = extremes(fit.residuals.cooks_distance, 5) if fit.regular else np.zeros(0, dtype=int)
    rows = [
        InfluentialRow(
            row=subject.sample.label(int(row)),
            leverage=fit.residuals.leverage[row],
            residual=residual,
            cooks_distance=fit.residuals.cooks_distance[row],
        )
        for row, residual in zip(worst, fit.residuals.studentised(worst) if len(worst) else [], strict=True)
    ]
    largest = rows[0].cooks_distance if rows else None
    return Influence(max_leverage=fit.residuals.leverage.max(), max_cooks_distance=largest, rows=rows)


def _validation(fit: Fit, test: Scored | None) -> Validation:
    held_out = fit.held_out
    errors = _errors(held_out, held_out.instead(fit.naive.held_out))
    if fit.family.binary:
        errors |= {"brier": held_out.squared_error, "gini": 2 * held_out.auc - 1, "ks": held_out.ks}
    return Validation(
        folds=fit.folds.description,
        rows_scored=held_out.n,
        loo_rmse=fit.residuals.leave_one_out_rmse,
        loss=held_out.loss.name,
        mean_loss=held_out.mean_loss,
        mean_loss_se=held_out.standard_error(held_out.losses, held_out.groups),
        test=None if test is None else _test_score(fit, test),
        **{key if key.startswith("baseline") else f"cv_{key}": value for key, value in errors.items()},
    )


def _errors(own: Predictions, naive: Predictions) -> dict[str, Any]:
    if own.family.binary:
        return {"log_loss": own.error, "baseline_log_loss": naive.error, "auc": own.auc}
    squared = {"rmse": own.under(RMSE).error, "baseline_rmse": naive.under(RMSE).error}
    deviances = {} if own.family.least_squares else {"deviance": own.error, "baseline_deviance": naive.error}
    return {**squared, **deviances, "mae": own.absolute_error, "r2": own.r2}


def _test_score(fit: Fit, test: Scored) -> TestScore:
    own = test.predictions
    offset = None if test.offset is None else test.sample.take(test.offset)
    naive = own.instead(fit.naive.for_new_rows(test.sample.n, offset))
    return TestScore(n=own.n, unscored=test.unscored, **(_errors(own, naive) if fit.converged else {}))


def _penalty(fit: Fit) -> PenaltySummary | None:
    penalty = fit.model.spec.penalty
    if penalty is None:
        return None
    knob = "C" if fit.family.binary else "alpha"
    setting = fit.penalty_setting
    tuned = "cv" in (penalty.alpha, penalty.C)
    kind = {0.0: "Ridge", 1.0: "Lasso"}.get(penalty.l1_ratio, f"Elastic net (l1_ratio = {penalty.l1_ratio:g})")
    estimator = "LogisticRegression" if fit.family.binary else "ElasticNet" if penalty.l1_ratio else "Ridge"
    description = (
        f"{kind} on standardised columns, with {knob} = {prose.number(setting)} as in scikit-learn's {estimator}"
        f"{', tuned within each training fold' if tuned else ''}. It uses {fit.parameters:.1f} degrees of "
        "freedom. Coefficients are in original units. Standard errors and p-values are withheld, because shrinkage "
        "biases the estimates and the usual formulas no longer hold."
    )
    return PenaltySummary(
        l1_ratio=penalty.l1_ratio,
        tuned=tuned,
        effective_df=fit.parameters,
        description=description,
        alpha=None if fit.family.binary else setting,
        C=setting if fit.family.binary else None,
    )


def _notes(fit: Fit) -> list[str]:
    inference = fit.inference
    unscored = fit.folds.rows_due - fit.held_out.n
    pinned = int(fit.residuals.pinned.sum())
    applicable = {
        "The fit passes through the origin, so R² is uncentred; the comparison uses the centred one.": (
            fit.family.least_squares and not fit.spans_constant
        ),
        f"{prose.count(unscored, 'row has', 'rows have')} no held-out prediction: the training folds lack a level, "
        "or have too few rows.": unscored and fit.converged,
        f"Leave-one-out error leaves out {prose.count(pinned, 'row')} of leverage 1.": (
            pinned and math.isfinite(fit.residuals.leave_one_out_rmse)
        ),
        "The response is not whole numbers, so the Poisson likelihood and AIC are nominal. Robust errors hold.": (
            fit.family.counts and bool((fit.y % 1).any())
        ),
        "Rows share times, so HAC errors first sum the scores of each period (Driscoll and Kraay).": (
            inference.periods is not None and inference.periods < fit.n and "HAC" in inference.types
        ),
        f"There are too few groups for {fit.se_type} standard errors, so p-values and intervals are undefined.": (
            bool(inference.types) and fit.se_type not in inference.types
        ),
    }
    return [note for note, applies in applicable.items() if applies]
