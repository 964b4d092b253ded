"""A fit as a Specification record."""

import math

import numpy as np

from audit import prose
from audit.checks.subject import Subject
from audit.fitting.fit import Fit
from audit.fitting.heldout import naive_levels, naive_prediction
from audit.fitting.inflation import condition_number
from audit.fitting.prediction import Holdout
from audit.plots.classification import classification_figures
from audit.plots.marks import extremes
from audit.plots.paths import path_figure
from audit.plots.residuals import residual_figures
from audit.records.specification import (
    FitSummary,
    Influence,
    InfluentialRow,
    PenaltySummary,
    Specification,
    Term,
    TestScore,
    Validation,
)
from audit.summary.coefficients import coefficients
from audit.summary.interpretations import interpretations


def summarise(subject: Subject) -> Specification:
    fit, model, penalised = subject.fit, subject.fit.problem.model, subject.fit.solution.penalised
    figures = residual_figures(fit, subject.row_label)
    if fit.family.binary:
        figures += classification_figures(fit.held_out)
    if penalised:
        figures.append(path_figure(fit.solution, penalised.shrinkage, penalised.strength))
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
            Term(
                name=term.name,
                df=int(np.count_nonzero(~fit.solution.basis.aliased[term.columns] | bool(penalised))),
                gvif=fit.inflation.gvif(term.columns),
                p_value=fit.term_p_values[term.name],
                p_classical=fit.inference.test_columns(term.columns, "classical"),
                focal=bool(subject.focal[term.columns].any()),
            )
            for term in fit.design.terms
        ],
        interpretations=interpretations(fit),
        tests=subject.tests,
        influence=_influence(subject),
        validation=_validation(fit, subject.test),
        penalty=_penalty(fit),
        dropped=model.usable.dropped,
        notes=[*model.notes, *_notes(fit)],
        figures=figures,
        encoding=model.encoding,
    )


def _description(subject: Subject) -> str:
    fit, plan, encoding = subject.fit, subject.plan, subject.fit.problem.model.encoding
    words = fit.family.title + (f", weighted by {plan.weights}" if plan.weights else "")
    words += ", with a penalty." if fit.solution.penalised else "."
    if encoding.classes:
        words += f" It models {encoding.response} = {encoding.classes[1]} (the event) against {encoding.classes[0]}."
    if fit.family.binary and not (subject.spec.family or plan.family):
        words += " The binomial family was chosen because the response has two values."
    return words


def _fit_summary(fit: Fit) -> FitSummary:
    solution, inference = fit.solution, fit.inference
    r2, adjusted = fit.r2(centred=solution.spans_constant)
    aic, bic = fit.information_criteria()
    return FitSummary(
        n=fit.n,
        rank=solution.basis.rank,
        df_resid=round(solution.df_resid),
        r2=r2,
        adj_r2=adjusted,
        r2_centred=solution.spans_constant,
        sigma=math.sqrt(inference.dispersion) if fit.family.least_squares else None,
        log_likelihood=fit.log_likelihood,
        aic=aic,
        bic=bic,
        deviance=(0.0 if solution.exact else solution.deviance) if solution.converged else None,
        dispersion=inference.dispersion if fit.family.free_dispersion else None,
        condition_number=condition_number(solution.basis.r),
        converged=solution.converged,
        events=int(fit.problem.y.sum()) if fit.family.binary else None,
        clusters=inference.clusters,
        hac_lags=inference.hac_lags,
        df_inference=inference.df(fit.se_type),
    )


def _influence(subject: Subject) -> Influence:
    fit = subject.fit
    if not fit.solution.converged:
        return Influence()
    worst = extremes(fit.cooks_distance, 5) if fit.solution.regular else np.zeros(0, dtype=int)
    rows = [
        InfluentialRow(
            row=subject.row_label(int(row)),
            leverage=fit.rows.leverage[row],
            residual=residual,
            cooks_distance=fit.cooks_distance[row],
        )
        for row, residual in zip(worst, fit.studentised(worst) if len(worst) else [], strict=True)
    ]
    largest = rows[0].cooks_distance if rows else None
    return Influence(max_leverage=fit.rows.leverage.max(), max_cooks_distance=largest, rows=rows)


def _validation(fit: Fit, test: Holdout | None) -> Validation:
    errors, binary = fit.held_out, fit.family.binary
    groups = None if fit.groups is None else fit.groups[fit.scored]
    return Validation(
        folds=fit.problem.folds.description,
        rows_scored=len(errors.y),
        loo_rmse=fit.leave_one_out_rmse,
        cv_rmse=None if binary else errors.loss,
        cv_mae=None if binary else errors.absolute_error,
        cv_r2=None if binary else errors.r2,
        baseline_rmse=None if binary else fit.naive.loss,
        cv_log_loss=errors.loss if binary else None,
        baseline_log_loss=fit.naive.loss if binary else None,
        cv_brier=errors.squared_error if binary else None,
        cv_auc=errors.auc if binary else None,
        cv_gini=2 * errors.auc - 1 if binary else None,
        cv_ks=errors.ks if binary else None,
        mean_loss=errors.mean_loss,
        mean_loss_se=errors.standard_error(errors.losses, groups),
        test=None if test is None else _test_score(fit, test),
    )


def _test_score(fit: Fit, test: Holdout) -> TestScore:
    errors, counts = test.errors, {"n": test.sample.n, "unscored": test.unscored}
    level = naive_levels(fit.problem, [range(fit.problem.folds.count)])
    naive = test.errors_of(naive_prediction(fit.problem, level, test.offset))
    if not fit.solution.converged:
        return TestScore(**counts)
    if fit.family.binary:
        return TestScore(**counts, log_loss=errors.loss, baseline_log_loss=naive.loss, auc=errors.auc)
    return TestScore(**counts, rmse=errors.loss, mae=errors.absolute_error, r2=errors.r2, baseline_rmse=naive.loss)


def _penalty(fit: Fit) -> PenaltySummary | None:
    penalised, penalty = fit.solution.penalised, fit.problem.model.spec.penalty
    if penalised is None or penalty is None:
        return None
    knob, setting = "C" if fit.family.binary else "alpha", penalised.shrinkage.setting(penalised.strength)
    tuned = "cv" in (penalty.alpha, penalty.C)
    kind = {0.0: "Ridge", 1.0: "Lasso"}.get(penalty.l1_ratio, f"Elastic net (l1_ratio = {penalty.l1_ratio:g})")
    estimator = "LogisticRegression" if fit.family.binary else "ElasticNet" if penalty.l1_ratio else "Ridge"
    description = (
        f"{kind} on standardised columns, with {knob} = {prose.number(setting)} as in scikit-learn's {estimator}"
        f"{', tuned within each training fold' if tuned else ''}. It uses {penalised.effective_df:.1f} degrees of "
        "freedom. Coefficients are in original units. Standard errors and p-values are withheld, because shrinkage "
        "biases the estimates and the usual formulas no longer hold."
    )
    return PenaltySummary(
        l1_ratio=penalty.l1_ratio,
        tuned=tuned,
        effective_df=penalised.effective_df,
        description=description,
        alpha=None if fit.family.binary else setting,
        C=setting if fit.family.binary else None,
    )


def _notes(fit: Fit) -> list[str]:
    inference = fit.inference
    unscored, pinned = fit.problem.folds.rows_due - int(fit.scored.sum()), int(fit.rows.pinned.sum())
    applicable = {
        "The fit passes through the origin, so R² is uncentred; the comparison uses the centred one.": (
            fit.family.least_squares and not fit.solution.spans_constant
        ),
        f"{prose.count(unscored, 'row has', 'rows have')} no held-out prediction: the training folds lack a level, "
        "or have too few rows.": unscored and fit.solution.converged,
        f"Leave-one-out error leaves out {prose.count(pinned, 'row')} of leverage 1.": (
            pinned and math.isfinite(fit.leave_one_out_rmse)
        ),
        "The response is not whole numbers, so the Poisson likelihood and AIC are nominal. Robust errors hold.": (
            fit.family.counts and bool((fit.problem.y % 1).any())
        ),
        "Rows share times, so HAC errors first sum the scores of each period (Driscoll and Kraay).": (
            inference.periods is not None and inference.periods < fit.n and "HAC" in inference.meats
        ),
        f"There are too few groups for {fit.se_type} standard errors, so p-values and intervals are undefined.": (
            bool(inference.meats) and fit.se_type not in inference.meats
        ),
    }
    return [note for note, applies in applicable.items() if applies]
