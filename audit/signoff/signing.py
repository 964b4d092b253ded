"""Freezing the approved specification of an audit as a baseline."""

import os
from pathlib import Path

from audit.checks.framework.verdict import decide_again
from audit.common import prose
from audit.common.clock import timestamp, today
from audit.common.errors import AuditError
from audit.common.files import write_whole
from audit.records.findings import Verdict
from audit.records.monitoring import Baseline, Encoded, FrozenCoefficient, FrozenModel
from audit.records.plan import DELIVERY_KEYS, Plan
from audit.records.privacy import with_coarse_ends
from audit.records.provenance import estimates_sha256, plan_sha256
from audit.records.report import Audit, ColumnSummary
from audit.records.specification import Coefficient, Specification
from audit.records.stored import Stored
from audit.signoff.saved import Saved, stored_audit
from audit.tables.column_names import BIRTH_NAME, TIME_NAME
from audit.tables.table import loose
lazy from audit.signoff.verification import verify

_NOT_SIGNED = (*DELIVERY_KEYS, "id")  # row labels are never needed
_FEWEST_TEST_ROWS = 100
_FEWEST_CHECKS = 31  # that any release has run on a specification
# Absorbed effects take the place of the intercept, whose column stays in the design.
_SWEPT_INTERCEPT = FrozenCoefficient(
    name="Intercept", estimate=0, state="estimated", se=None, se_classical=None, focal=False
)


def sign(
    report: Saved, *, by: str, out: str | os.PathLike[str], force: bool = False, data: object | None = None
) -> Baseline:
    """Write the baseline of a saved report.json or a `Result`. With `data`, the report is verified on it first.

    An audit that fails, or that has been edited, raises `AuditError`.
    """
    if not by.strip():
        raise AuditError("A baseline needs the name of whoever signs it. Give it with --by.")
    stored = stored_audit(report)
    baseline = freeze(stored.as_record(Audit), stored.sha256, by.strip())
    path = Path(out)
    if os.path.lexists(path):
        if not _is_baseline(path):
            raise AuditError(f"{path} exists, and is not a baseline. Choose another --out.")
        if not force:
            raise AuditError(f"{path} exists. Choose another --out, or replace it with --force.")
    if data is not None and not (outcome := verify(report, data)):
        raise AuditError(f"The report does not follow from the data, so it is not signed. {outcome.differences[0]}")
    write_whole(path, baseline.model_dump_json(indent=1).encode() + b"\n")
    return baseline


def _is_baseline(path: Path) -> bool:
    try:
        return Stored.read(path, "a baseline").kind == "baseline"
    except AuditError:
        return False


def freeze(audit: Audit, sha256: str, by: str) -> Baseline:
    verdict, reason = _verdict_today(audit)
    specifications = {each.name: each for each in audit.specifications}
    rivals = [specifications[c.name] for c in audit.comparison.candidates if c.eligible and c.name != audit.proposed]
    model = _frozen(specifications[audit.proposed])
    has_stand_ins = any(each.state == "separated" for each in model.coefficients)
    encodings = [model.encoding, *(rival.encoding for rival in rivals)]
    read = {name for each in encodings for name in each.predictor_columns}
    # A level's mean response is one row's outcome where the level has one row.
    columns = [
        with_coarse_ends(
            column, time=column.name if _tells_time(column, audit.plan) else None, cuts_too=audit.seal is None
        ).model_copy(update={"levels": [each.model_copy(update={"mean_response": None}) for each in column.levels]})
        for column in audit.data.columns
        if column.name in read or _serves_the_plan(column, audit.plan)
    ]
    return Baseline(
        signed_by=by,
        signed=timestamp(),
        title=audit.title,
        verdict=verdict,
        reason=reason + (" Separated coefficients are frozen at their penalised estimates." if has_stand_ins else ""),
        report_sha256=sha256,
        provenance=audit.provenance,
        plan=_signed_plan(audit),
        model=model,
        rivals=list(map(_encoded, rivals)),
        recommended=audit.recommended,
        data_sha256=audit.data.sha256,
        rows=audit.data.rows_in_scope,
        columns=columns,
        reference=audit.reference,
    ).sealed()


def _tells_time(column: ColumnSummary, plan: Plan) -> bool:
    """Without a time in the plan, a night may still name one."""
    if plan.time:
        return loose(column.name) == loose(plan.time)
    return (column.type == "date" or bool(TIME_NAME.search(column.name))) and not BIRTH_NAME.search(column.name)


def _serves_the_plan(column: ColumnSummary, plan: Plan) -> bool:
    """A rejected candidate's predictor may also group, order or select the rows."""
    selects = loose(column.name) in loose(plan.where or "")
    return column.role != "predictor" or column.name in (plan.weights, *plan.clusters, plan.time) or selects


def _verdict_today(audit: Audit) -> tuple[Verdict, str]:
    if audit.verdict == "fail":
        raise AuditError(f"A failing audit cannot be signed. {audit.reason} Fix or waive that, and audit again.")
    names = {each.name for each in audit.specifications}
    named = {audit.proposed, *(candidate.name for candidate in audit.comparison.candidates)}
    recorded = (audit.provenance.plan_sha256, audit.provenance.estimates_sha256)
    # A report of the first release has no seal, and these are the edits that still show in one.
    is_whole = named <= names and sum(each.spec == audit.proposed for each in audit.findings) >= _FEWEST_CHECKS
    if (plan_sha256(audit.plan), estimates_sha256(audit.specifications)) != recorded or not is_whole:
        raise AuditError("The report has been edited since its audit. `audit verify` says where.")
    verdict, reason, waivers = decide_again(audit, today())
    if verdict == "fail":
        lapsed = prose.listing(waiver.check for waiver in waivers if waiver.state == "expired")
        why = f"The waiver of {lapsed} has expired." if lapsed else "Its verdict does not follow from its findings."
        raise AuditError(f"This audit fails today, and cannot be signed. {reason} {why} Audit again.")
    return verdict, reason


def _signed_plan(audit: Audit) -> Plan:
    settings = {key: Plan.model_fields[key].default for key in _NOT_SIGNED}
    # One night's dates seldom show which comes first, so what the audit's reader inferred is kept.
    settings["date_order"] = audit.plan.date_order or audit.data.date_order
    recognised = audit.data.frequency and not audit.plan.frequency
    return (audit.plan.with_weights_as_frequency() if recognised else audit.plan).model_copy(update=settings)


def _encoded(fitted: Specification) -> Encoded:
    stored = {key: getattr(fitted, key) for key in ("name", "family", "link", "encoding")}
    return Encoded(**stored, formula=fitted.full_formula, parameter=fitted.fit.theta or fitted.fit.power)


def _frozen(fitted: Specification) -> FrozenModel:
    estimates = [each.penalised_estimate if each.estimate is None else each.estimate for each in fitted.coefficients]
    if not fitted.fit.converged or sum(estimate is not None for estimate in estimates) < fitted.fit.rank - bool(
        fitted.encoding.absorbed
    ):
        raise AuditError(f"{fitted.name} has no finite coefficients to freeze. Merge rare levels, or add a penalty.")
    focal = {term.name for term in fitted.terms if term.focal}
    validation = fitted.validation
    is_given = fitted.encoding.fixed is not None
    # A given model may have been trained on the audited rows, so nights are held to its test file.
    test = validation.test
    tested = test if is_given and test and test.n >= _FEWEST_TEST_ROWS and not test.repeated else None
    outcomes = fitted.outcomes.test if tested else fitted.outcomes.development
    return FrozenModel(
        **dict(_encoded(fitted)),
        se_type=fitted.se_type,
        penalty=fitted.penalty,
        rows=fitted.fit.n,
        df_inference=fitted.fit.df_inference,
        coefficients=[]
        if is_given
        else [
            *[_SWEPT_INTERCEPT] * bool(fitted.encoding.absorbed),
            *(_coefficient(each, fitted, each.term in focal) for each in fitted.coefficients),
        ],
        rows_scored=tested.n if tested else validation.rows_scored,
        loss=validation.loss,
        mean_loss=(tested or validation).mean_loss,
        mean_loss_se=(tested or validation).mean_loss_se,
        gini=outcomes.gini if outcomes else None,
        gini_se=outcomes.gini_se if outcomes else None,
        smearing=fitted.fit.smearing,
        naive_loss=validation.baseline_deviance or validation.baseline_rmse or validation.baseline_log_loss,
    )


def _coefficient(coefficient: Coefficient, fitted: Specification, focal: bool) -> FrozenCoefficient:
    errors = [coefficient.se.get(kind) for kind in ("classical", "HC3", fitted.se_type)]
    stand_in = coefficient.penalised_estimate
    return FrozenCoefficient(
        name=coefficient.name,
        estimate=coefficient.estimate or stand_in or 0.0,
        state="estimated" if coefficient.estimate is not None else "aliased" if stand_in is None else "separated",
        se=max(filter(None, errors)) if all(errors) else None,
        se_classical=errors[0],
        focal=focal,
    )
