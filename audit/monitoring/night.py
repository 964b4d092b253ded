"""The stages of a monitoring run, in order. Nothing here writes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from audit.checks.framework.running import run_checks
from audit.checks.framework.thresholds import overrides_of
from audit.checks.framework.verdict import apply_waivers, decide
from audit.common import prose
from audit.common.clock import today
from audit.common.errors import AuditError
from audit.formula.design import design_width
from audit.monitoring import measures, narrative
from audit.monitoring.arrival import receive
from audit.monitoring.battery import CHECKS, ROW_CHECKS
from audit.monitoring.changes import changes_since
from audit.monitoring.trends import trend_figures
from audit.monitoring.window import RefreshedRows, baseline_loss
from audit.records.findings import WORST_FIRST, Finding, WaiverOutcome
from audit.records.monitoring import Baseline, MonitorReport, Run, SignOff
from audit.records.plan import Plan
from audit.records.provenance import provenance
from audit.summary.data import summarise_data

_NAMES = {check.name for check in CHECKS}


def judge_night(
    source: object, baseline: Baseline, plan: Plan, *, sha256: str, earlier: Sequence[Run], command: str
) -> MonitorReport:
    """`plan` is the baseline's, with this run's options; `sha256` is the baseline's."""
    _check_whole(baseline)
    arrival = receive(source, baseline, plan)
    frozen = baseline.model
    whole = RefreshedRows(baseline, arrival, earlier, arrival.data.in_scope)
    newer = whole.newer
    windows = {"All rows": whole}
    with ThreadPoolExecutor(1) as aside:
        # A head start for the one measurement that uses a single core. If it fails, its check will fail again.
        aside.submit(lambda: whole.reranking)
        findings = run_checks(CHECKS, whole, frozen.name, whole.n, plan.thresholds)
    if newer and 0 < newer.n < whole.n:
        windows["Rows newer than sign-off"] = newer
        findings = _with_newer(findings, newer)
    findings, waivers = _waived(findings, baseline)
    verdict, reason = decide(findings, frozen.name)
    statuses = {finding.check: finding.status for finding in findings}

    scores = [measures.score_of(each, label) for label, each in windows.items() if arrival.predictable]
    columns = [] if statuses["input-drift"] == "error" else measures.column_changes(whole)
    coefficients = [] if statuses["coefficient-drift"] == "error" else measures.coefficient_changes(whole)
    advice = next(finding for finding in findings if finding.check == "recommendation")
    favoured = whole.reranking.ranking.recommended if advice.status == "info" and whole.reranking else None
    origin = provenance(plan, command, {})
    table = arrival.data.table
    run = Run(
        created=origin.created,
        data_name=table.name,
        data_sha256=table.sha256,
        rows=whole.n,
        verdict=verdict,
        statuses=statuses,
        loss=scores[0].loss if scores else None,
        newer_loss=scores[1].loss if scores[1:] else None,
        psi={column.name: column.psi for column in columns},
        coefficients={each.name: each.refit for each in coefficients},
    )
    loss_name = frozen.loss
    summaries = list(whole.summaries.values())
    return MonitorReport(
        verdict=verdict,
        reason=reason,
        title=baseline.title,
        owner=plan.owner,
        findings=findings,
        not_assessed=narrative.not_assessed(whole, newer),
        waivers=waivers,
        overrides=overrides_of({name: own for name, own in plan.thresholds.items() if name in _NAMES}, CHECKS),
        data=summarise_data(table, whole.rows, whole.used.in_words, plan.where, summaries, []),
        provenance=origin,
        baseline=_sign_off(baseline, sha256),
        likely_cause=narrative.likely_cause(findings),
        since_sign_off=narrative.since_sign_off(findings, newer.n if newer else None),
        previous_run=earlier[-1].created if earlier else None,
        changes=changes_since(earlier, findings),
        recommended=favoured.name if favoured else frozen.name if advice.status == "pass" else None,
        recommendation=advice.consequence if favoured else None,
        loss=loss_name,
        baseline_loss=baseline_loss(baseline),
        scores=scores,
        columns=columns,
        coefficients=coefficients,
        history=[*earlier, run],
        figures=trend_figures([*earlier, run], baseline, loss_name),
        methods=narrative.methods(whole, len(windows) > 1),
    )


def _check_whole(baseline: Baseline) -> None:
    frozen = baseline.model
    planned = [spec.name for spec in baseline.plan.spec]
    if frozen.name not in planned or design_width(frozen.encoding) != len(frozen.coefficients):
        raise AuditError("The baseline has been edited: its model and coefficients disagree. Sign the audit again.")


def _sign_off(baseline: Baseline, sha256: str) -> SignOff:
    who = {"signed_by": baseline.signed_by, "signed": baseline.signed}
    model = baseline.model
    return SignOff(sha256=sha256, spec=model.name, formula=model.formula, rows=baseline.rows, **who)


def _with_newer(findings: list[Finding], newer: RefreshedRows) -> list[Finding]:
    """For each check, the alarm of the newer rows where it is the graver."""
    baseline = newer.baseline
    lead = f"In the {prose.count(newer.n, 'row')} newer than sign-off: "
    alarms = {
        own.check: own.model_copy(update={"consequence": lead + own.consequence, "message": lead + own.message})
        for own in run_checks(ROW_CHECKS, newer, baseline.model.name, newer.n, baseline.plan.thresholds)
        if own.is_alarm
    }
    return [min(alarms.get(finding.check, finding), finding, key=_gravity) for finding in findings]


def _gravity(finding: Finding) -> tuple[int, float]:
    return WORST_FIRST.index(finding.status), -(finding.value or 0)


def _waived(findings: list[Finding], baseline: Baseline) -> tuple[list[Finding], list[WaiverOutcome]]:
    """A waiver that the audit rested on is listed once it has expired."""
    day = today()
    own = [waiver for waiver in baseline.plan.waiver if waiver.spec in (None, baseline.model.name)]
    return apply_waivers(findings, [waiver for waiver in own if waiver.check in _NAMES or waiver.expires < day], day)
