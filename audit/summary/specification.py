"""A fit as a Specification record."""

import math
from typing import Any

import numpy as np

from audit.checks.framework.fitted import Fitted
from audit.checks.framework.given import Given
from audit.checks.framework.subject import Subject
from audit.common import limits, prose
from audit.common.arrays import Floats
from audit.diagnostics.residual_tests import residual_tests
from audit.fitting.fit import Fit
from audit.formula import woe
from audit.formula.terms import parse_formula
from audit.formula.writing import Written
from audit.models.families import Family
from audit.numerics.negative_binomial import LARGEST_THETA
from audit.numerics.whole_numbers import has_fractions
from audit.plots.partial import added_variable_figures
from audit.plots.paths import path_figure
from audit.plots.residuals import residual_figures
from audit.records.specification import (
    Coefficient,
    FitSummary,
    Influence,
    InfluentialRow,
    PenaltySummary,
    Specification,
    TermSummary,
    Tests,
)
from audit.sampling.sample import Sample
from audit.summary.coefficients import coefficients
from audit.summary.evidence import weights_of_evidence_tables
from audit.summary.interpretations import interpretations
from audit.summary.validation import outcomes_by_sample, validation


def summarise(subject: Subject) -> Specification:
    model = subject.model
    own = _fitted(subject) if isinstance(subject, Fitted) else _given(subject)
    return Specification(
        name=model.spec.name,
        formula=model.spec.formula,
        expanded_formula=str(Written.of(model.terms))
        if model.terms and parse_formula(model.spec.formula).has_dot
        else None,
        family=model.family.name,
        link=model.family.link.name,
        se_type=subject.plan.se_type,
        description=_description(subject),
        ratio_name=model.family.ratio_name,
        validation=validation(subject),
        outcomes=outcomes_by_sample(subject),
        woe=weights_of_evidence_tables(subject),
        dropped=model.usable.in_words,
        encoding=(subject.fit.predicting_model(limits.LEVELS) if isinstance(subject, Fitted) else model).encoding,
        **own,
    )


def _fitted(subject: Fitted) -> dict[str, Any]:
    fit = subject.fit
    terms = [
        TermSummary(
            name=term.name,
            df=int(np.count_nonzero(~fit.aliased[term.columns] | fit.penalised)),
            gvif=fit.span.inflation.gvif(term.columns),
            p_value=fit.term_p_values[term.name],
            p_classical=fit.inference.test_columns(term.columns, "classical"),
            focal=bool(subject.focal[term.columns].any()),
        )
        for term in fit.design.terms
    ]
    has_focus = subject.declared_focal.any() or subject.plan.purpose == "inference"
    return {
        "fit": _fit_summary(fit).model_copy(update={"smearing": subject.smearing}),
        "coefficients": coefficients(fit),
        "terms": terms,
        "interpretations": interpretations(fit),
        "tests": residual_tests(fit),
        "influence": _influence(subject),
        "penalty": _penalty(fit),
        "notes": [*(fit.model.terms.notes if fit.model.terms else ()), *_notes(fit)],
        "figures": [
            *residual_figures(fit),
            *(added_variable_figures(fit, subject.focal) if has_focus else []),
            *([path_figure(fit)] if fit.penalised else []),
        ],
    }


def _given(subject: Subject) -> dict[str, Any]:
    model = subject.model
    given = model.given_coefficients
    n = subject.sample.n
    events = _events(model.family, subject.held_out.y, subject.sample)
    term_of = {name: piece.term for piece in model.design.pieces for name in piece.names}
    unknown = dict.fromkeys(("standardized", "p_value", "p_classical", "vif"))
    return {
        "fit": FitSummary(
            n=n, rank=len(given), df_resid=n, events=events, smearing=subject.smearing, **_parameter(model.family)
        ),
        "coefficients": [
            Coefficient(name=name, term=term_of[name], estimate=value, se={}, ci=(None, None), **unknown)
            for name, value in given.items()
        ],
        "terms": [],
        "interpretations": [],
        "tests": Tests(),
        "influence": Influence(),
        "notes": [*(model.terms.notes if model.terms else ()), _what_is_judged(subject)],
        "figures": [],
    }


def _what_is_judged(subject: Subject) -> str:
    if not (isinstance(subject, Given) and subject.is_cloned):
        return "If it was trained on these rows, its figures on them flatter it."
    if subject.as_given is None:
        return "Its own predictions are judged, as they are no better than those of a clone refitted in the folds."
    return "It may have been trained on these rows, so there it is judged by a clone that was refitted in the folds."


def _description(subject: Subject) -> str:
    plan = subject.plan
    spec = subject.spec
    encoding = subject.model.encoding
    words = subject.family.title + (" with given coefficients" if spec.coefficients else "")
    if encoding.is_score:
        words = f"The predictions of a fitted {spec.estimator}" if spec.estimator else "A score that was made elsewhere"
    words += f", weighted by {plan.weights}" if plan.weights else ""
    words += ", with a penalty." if spec.penalty else "."
    if parameter := subject.family.parameter:
        how = "estimated as" if parameter.estimated else "set to"
        words += f" Its {parameter.name} is {how} {prose.number(parameter.value, 4)}."
    if factors := [f"{each.name} ({each.count:,} levels)" for each in encoding.absorbed]:
        words += f" It absorbs the effects of {prose.listing(factors)}."
    if encoding.classes:
        words += f" It models {encoding.response} = {encoding.classes[1]} (the event) against {encoding.classes[0]}."
    if subject.family.binary and not (subject.spec.family or plan.family):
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
        **_parameter(fit.family),
        within_r2=fit.within_r2,
        absorbed_df=fit.absorber.df if fit.absorber else None,
        converged=fit.converged,
        events=_events(fit.family, fit.y, fit.sample),
        clusters=inference.clusters,
        hac_lags=inference.hac_lags,
        df_inference=inference.df(fit.se_type),
    )


def _parameter(family: Family) -> dict[str, Any]:
    return {family.parameter.name: family.parameter.value} if family.parameter else {}


def _events(family: Family, y: Floats, sample: Sample) -> int | None:
    return round(float(sample.trials @ y if family.grouped else y.sum())) if family.events else None


def _influence(subject: Fitted) -> Influence:
    fit = subject.fit
    if not fit.converged:
        return Influence()
    worst = fit.residuals.by_influence[:5] if fit.regular else np.zeros(0, dtype=int)
    rows = [
        InfluentialRow(
            row=subject.sample.label(int(row)),
            leverage=fit.residuals.leverage[row],
            residual=residual,
            cooks_distance=fit.residuals.cooks_distance(np.array([row]))[0],
        )
        for row, residual in zip(worst, fit.residuals.studentised(worst) if len(worst) else [], strict=True)
    ]
    largest = rows[0].cooks_distance if rows else None
    return Influence(max_leverage=fit.residuals.leverage.max(), max_cooks_distance=largest, rows=rows)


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
        "With so many absorbed levels, leverage is approximated, and with it the HC2 and HC3 errors and the "
        "leave-one-out error.": bool(fit.absorber and not fit.absorber.has_exact_leverage),
        "Theta is so large that the model is Poisson in all but name.": bool(
            fit.family.counts and fit.family.parameter and fit.family.parameter.value >= LARGEST_THETA
        ),
        "A fraction has no likelihood, and so no AIC. Its classical errors use the Pearson "
        "dispersion.": fit.family.proportion and fit.family.free_dispersion,
        "Each fold learns its own weights of evidence. The standard errors and p-values take them as known, and so are "
        "too small.": bool(woe.calls_in(fit.model.encoding)),
        f"Leave-one-out error leaves out {prose.count(pinned, 'row')} of leverage 1.": (
            pinned and math.isfinite(fit.residuals.leave_one_out_rmse)
        ),
        "The response is not whole numbers, so the likelihood and AIC are nominal. Robust errors hold.": (
            fit.family.counts and has_fractions(fit.y)
        ),
        "Rows share times, so HAC errors first sum the scores of each period (Driscoll and Kraay).": (
            inference.periods is not None and inference.periods < fit.n and "HAC" in inference.types
        ),
        f"There are too few groups for {fit.se_type} standard errors, so p-values and intervals are undefined.": (
            bool(inference.types) and fit.se_type not in inference.types
        ),
    }
    return [note for note, applies in applicable.items() if applies]
