"""The approved specification of an audit, as a baseline."""

from audit.common.clock import timestamp
from audit.common.errors import AuditError
from audit.records.findings import Verdict
from audit.records.monitoring import Baseline, Encoded, FrozenCoefficient, FrozenModel
from audit.records.plan import DELIVERY_KEYS, Plan
from audit.records.privacy import with_coarse_ends
from audit.records.report import Audit, ColumnSummary
from audit.records.specification import Coefficient, Specification
from audit.tables.column_names import BIRTH_NAME, TIME_NAME
from audit.tables.table import loose

_NOT_SIGNED = (*DELIVERY_KEYS, "id")  # row labels are never needed
_FEWEST_TEST_ROWS = 100
# Absorbed effects take the place of the intercept, whose column stays in the design.
_SWEPT_INTERCEPT = FrozenCoefficient(
    name="Intercept", estimate=0, state="estimated", se=None, se_classical=None, focal=False
)


def freeze(audit: Audit, sha256: str, by: str, verdict: Verdict, reason: str) -> Baseline:
    specifications = {each.name: each for each in audit.specifications}
    rivals = [specifications[c.name] for c in audit.comparison.candidates if c.eligible and c.name != audit.proposed]
    model = _frozen(specifications[audit.proposed])
    has_stand_ins = any(each.state == "separated" for each in model.coefficients)
    encodings = [model.encoding, *(rival.encoding for rival in rivals)]
    read = {
        name for each in encodings for name in (*each.predictor_columns, *each.absorbed_columns, *each.response_columns)
    }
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
    counts_periods = bool(TIME_NAME.search(column.name)) and float(column.maximum or 0).is_integer()
    return (column.type == "date" or counts_periods) and not BIRTH_NAME.search(column.name)


def _serves_the_plan(column: ColumnSummary, plan: Plan) -> bool:
    """A rejected candidate's predictor may also group, order or select the rows."""
    selects = loose(column.name) in loose(plan.where or "")
    return column.role != "predictor" or column.name in (plan.weights, *plan.clusters, plan.time) or selects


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
    estimates = [each.for_prediction for each in fitted.coefficients]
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
        estimate=coefficient.for_prediction or 0.0,
        state="estimated" if coefficient.estimate is not None else "aliased" if stand_in is None else "separated",
        se=max(filter(None, errors)) if all(errors) else None,
        se_classical=errors[0],
        focal=focal,
    )
