"""The stages of an audit, in order."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from itertools import count
from pathlib import Path

import numpy as np

from audit.checks.battery import CHECKS, DATA_CHECKS, SPECIFICATION_CHECKS
from audit.checks.data.data_quality import Dataset
from audit.checks.data.traced_to_codes import traced_to_codes
from audit.checks.framework.fitted import Fitted
from audit.checks.framework.given import Given
from audit.checks.framework.running import run_checks
from audit.checks.framework.verdict import apply_waivers, decide, with_comments
from audit.common import clock
from audit.common.arrays import Floats, Mask
from audit.common.errors import AuditError, did_you_mean
from audit.common.files import file_sha256
from audit.comparison.compare import compare
from audit.comparison.contender import Contender, fitted_contender, given_contender
from audit.diagnostics.hidden_terms import hidden_terms
from audit.diagnostics.weights import with_natural_weights
from audit.drift.columns import summarise_columns
from audit.drift.reference import reference_of
from audit.fitting.fit import Fit, fit_together
from audit.formula.lookup import columns_named
from audit.models.model import Model
from audit.numerics.blocks import largest_first
from audit.plots.overview import overview_figures
from audit.records.findings import Finding, Override
from audit.records.privacy import without_rows
from audit.records.provenance import TEST_FRAME, as_recorded, base_names, provenance
from audit.records.report import Audit, ColumnSummary, Comparison, DataSummary, Role
from audit.records.specification import Specification
from audit.sampling.sample import Sample
from audit.scoring.folding import folds_for
from audit.scoring.holdout import Holdout
from audit.scoring.naive import Naive
from audit.scoring.new_rows import Scored
from audit.scoring.units import Units, common_units
from audit.study.holdout import read_holdout, score_holdout
from audit.study.models import Study
from audit.summary.data import summarise_data
from audit.summary.methods import methods, not_assessed
from audit.summary.specification import summarise

Progress = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class _Examined:
    specification: Specification
    findings: list[Finding]
    contender: Contender | None  # if its own rows are the common rows
    beta: Floats


def audit_study(
    study: Study,
    *,
    test: object | None,
    overrides: Sequence[Override],
    command: str,
    files: Mapping[str, str],
    progress: Progress,
    today: date | None = None,
) -> Audit:
    """`today` is the day on which waivers are judged."""
    plan = study.plan
    models = study.models
    _check_named_terms(study)
    units = common_units(models, study.data.frame)
    common = np.logical_and.reduce([model.usable.mask for model in models])
    if (shared_rows := int(common.sum())) < 3:
        raise AuditError(f"Too few rows: {shared_rows} are complete for every specification. Audit them separately.")
    if all(
        model.design.width > model.usable.mask.sum() and not (model.spec.penalty or model.is_given) for model in models
    ):
        fewest = min(model.design.width for model in models)
        raise AuditError(
            f"Too few rows: {shared_rows:,} cannot fit {fewest:,} coefficients. Use fewer terms, or a penalty."
        )
    holdout = None if test is None else read_holdout(test, study)

    progress(f"Fitting {study.data.table.rows:,} rows")
    # Ordering the rows takes one core, so the columns are summarised meanwhile.
    with ThreadPoolExecutor(1) as aside:
        summarised = aside.submit(
            summarise_columns, study.data.table, study.data.in_scope, column_roles(study), units.y, study.data.weights
        )
        fits, on_common = _fit(study, common)
    columns = summarised.result()
    begun = count(1)

    def examine(model: Model) -> _Examined:
        progress(f"Checking {model.spec.name} ({next(begun)} of {len(models)})")
        if model.is_given:
            return _examine_given(study, model, holdout, columns)
        return _examine(study, fits, model, holdout, columns, units if on_common[model] is fits[model] else None)

    widths = [model.design.width for model in models]
    examined = dict(zip(models, largest_first(examine, models, widths, study.data.table.rows), strict=True))
    progress("Comparing")
    contenders = _contenders(study, examined, on_common, common, units)
    today = today or clock.today()
    findings = [finding for each in examined.values() for finding in each.findings]
    barred = _barred(apply_waivers(findings, plan.waiver, today)[0])
    comparison, recommended = compare(
        contenders, units, barred, plan, holdout.data if holdout and holdout.is_fresh else None
    )

    proposed = plan.proposed or recommended or models[0].spec.name
    model = study.model_named(proposed)
    sample = fits[model].sample if model in fits else study.data.sample(model.usable.mask)
    data, findings = _describe_data(study, model, sample, units, columns, findings)
    findings, waivers = apply_waivers(findings, plan.waiver, today)
    findings = with_comments(findings, plan.comment)
    comparison = _with_verdicts(comparison, findings)
    verdict, reason = decide(findings, proposed, any_eligible=recommended is not None)
    specifications = [each.specification for each in examined.values()]
    inputs = {**files, **{path: file_sha256(Path(path)) for spec in plan.spec for path in spec.files.values()}}
    if holdout is not None:
        inputs[plan.test or TEST_FRAME] = holdout.data.table.sha256
    names = base_names(inputs)
    recorded = as_recorded(study.stated, names)
    report = Audit(
        verdict=verdict,
        reason=reason,
        title=plan.title
        or f"Regression audit of {models[0].encoding.response if models[0].encoding.classes else units.name}",
        owner=plan.owner,
        intended_use=plan.intended_use,
        limitations=list(plan.limitations),
        recommended=recommended,
        proposed=proposed,
        findings=findings,
        not_assessed=not_assessed(plan, holdout is not None, examined[model].specification),
        waivers=waivers,
        overrides=list(overrides),
        data=data,
        provenance=provenance(
            recorded, command, {names[path]: sha256 for path, sha256 in inputs.items()}, specifications
        ),
        specifications=specifications,
        comparison=comparison,
        methods=methods(plan, specifications, comparison),
        plan=recorded,
        reference=reference_of(model, examined[model].beta, study.data, columns),
    )
    return (without_rows(report, plan.time) if plan.private else report).sealed()


def _check_named_terms(study: Study) -> None:
    """A misspelt name would otherwise switch a check off in silence."""
    wanted = [("focal", name, study.models) for name in study.plan.focal]
    for model in study.models:
        wanted += [(f"expected_signs of {model.spec.name}", name, [model]) for name in model.spec.expected_signs]
    for key, name, models in wanted:
        if not any(columns_named(name, model.design) for model in models):
            known = [word for m in models for word in (*m.design.names, *(term.name for term in m.design.terms))]
            raise AuditError(f"'{name}' in {key} is no term or coefficient.{did_you_mean(name, known)}")


def _fit(study: Study, common: Mask) -> tuple[dict[Model, Fit], dict[Model, Fit]]:
    """Each model on its own rows, and on the common rows. Models with the same rows share one pass."""

    def fitted(models: Sequence[Model], rows: Mask) -> dict[Model, Fit]:
        fits = fit_together(models, study.data.sample(rows), study.plan.se_type, study.plan.hac_lags) if models else []
        return dict(zip(models, fits, strict=True))

    models = [model for model in study.models if not model.is_given]
    on_common = fitted(models, common)
    own = {model: fit for model, fit in on_common.items() if np.array_equal(model.usable.mask, common)}
    for model in models:
        if model not in own:
            alike = [other for other in models if np.array_equal(other.usable.mask, model.usable.mask)]
            own |= fitted(alike, model.usable.mask)
    return {model: own[model] for model in models}, on_common


def _examine(
    study: Study,
    fits: Mapping[Model, Fit],
    model: Model,
    holdout: Holdout | None,
    columns: Sequence[ColumnSummary],
    units: Units | None,
) -> _Examined:
    """Everything that needs the fit's rows happens here, so that they can be let go."""
    fit = fits[model].afresh()
    test = None if holdout is None else score_holdout(fit.predicting_model(), fit.beta, holdout)
    peers = [other for other in fits.values() if other is not fits[model]]
    subject = Fitted.of(fit, study.plan, study.data, test, peers, columns)
    natural = with_natural_weights(fit)
    checked = subject if natural is fit else replace(subject, fit=natural)
    findings = run_checks(SPECIFICATION_CHECKS, checked, subject.spec.name, fit.n, study.plan.thresholds)
    contender = None if units is None else fitted_contender(fit, units, hidden_terms(natural))
    specification = summarise(subject)
    frozen = np.array([each.for_prediction or 0.0 for each in specification.coefficients])
    return _Examined(specification, findings, contender, fit.beta if fit.absorber else frozen)


def _examine_given(study: Study, model: Model, holdout: Holdout | None, columns: Sequence[ColumnSummary]) -> _Examined:
    name = model.spec.name
    beta = np.array(model.encoding.fixed)
    own = Scored.of(model, beta, study.data, model.usable).predictions
    sample = own.sample
    as_given = study.cloned.get(name)
    subject = Given(
        plan=study.plan,
        data=study.data,
        model=model,
        held_out=own,
        naive=Naive.beside(model, sample, folds_for([model], sample)),
        test=None if holdout is None else score_holdout(model, beta, holdout),
        columns=columns,
        is_cloned=name in study.cloned,
        as_given=None if as_given is None else own.instead(model.family.inside_its_range(sample.take(as_given))),
    )
    findings = run_checks(SPECIFICATION_CHECKS, subject, name, sample.n, study.plan.thresholds)
    return _Examined(summarise(subject), findings, None, beta)


def _contenders(
    study: Study, examined: Mapping[Model, _Examined], on_common: Mapping[Model, Fit], common: Mask, units: Units
) -> list[Contender]:
    first = next(iter(on_common.values()), None)
    sample = first.sample if first else study.data.sample(common)
    folds = first.folds if first else folds_for(study.models, sample)
    return [
        given_contender(model, study.data, sample, folds, units, may_be_flattered=model.spec.name not in study.cloned)
        if model.is_given
        else each.contender or fitted_contender(on_common[model].afresh(), units)
        for model, each in examined.items()
    ]


def _with_verdicts(comparison: Comparison, findings: Sequence[Finding]) -> Comparison:
    candidates = [
        each.model_copy(update=dict(zip(("verdict", "reason"), decide(findings, each.name), strict=True)))
        for each in comparison.candidates
    ]
    return comparison.model_copy(update={"candidates": candidates})


def _barred(findings: Sequence[Finding]) -> dict[str, list[str]]:
    disqualifying = {check.name for check in CHECKS if check.disqualifies}
    barred: dict[str, list[str]] = {}
    for finding in findings:
        checks = barred.setdefault(finding.spec or "", [])
        if finding.check in disqualifying and finding.status in ("fail", "error") and not finding.waived:
            checks.append(finding.check)
    return barred


def column_roles(study: Study) -> dict[str, Role]:
    """Each column in use, under the first of its roles."""
    plan = study.plan
    encodings = [model.encoding for model in study.models]
    claims: list[tuple[str | None, Role]] = [(name, "response") for e in encodings for name in e.response_columns]
    claims += [(name, "predictor") for e in encodings for v in (*e.variables, *e.offsets) for name in v.columns]
    claims += [(name, "predictor") for e in encodings for name in e.inputs]
    claims += [(plan.weights, "weights"), *((name, "cluster") for name in plan.clusters), (plan.time, "time")]
    claims += [(name, "effects") for e in encodings for name in sorted(e.absorbed_columns)]
    claims += [(name, "scope") for name in study.data.scope_columns]
    roles: dict[str, Role] = {}
    for name, role in claims:
        if name:
            roles.setdefault(name, role)
    return roles


def _describe_data(
    study: Study, model: Model, sample: Sample, units: Units, columns: list[ColumnSummary], findings: list[Finding]
) -> tuple[DataSummary, list[Finding]]:
    """The findings come back with those on the data."""
    data = study.data
    used = model.encoding.predictor_columns
    judged = [column for column in columns if column.role in ("response", "weights") or column.name in used]
    dataset = Dataset(sample, judged, model, study.plan, study.plan.frequency != study.stated.frequency)
    findings = [*findings, *run_checks(DATA_CHECKS, dataset, None, sample.n, study.plan.thresholds)]
    figures = overview_figures(sample, units.name, units.y, columns)
    encodings = [each.encoding for each in study.models]
    summary = summarise_data(
        data.table, data.in_scope, model.usable.in_words, study.plan.where, columns, figures, encodings
    )
    return summary, traced_to_codes(findings, dataset)
