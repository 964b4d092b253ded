"""The stages of a monitoring run, in order. Nothing here writes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from audit.checks.framework.running import run_checks
from audit.checks.framework.thresholds import overrides_of
from audit.checks.framework.verdict import apply_waivers, decide, with_comments
from audit.common.clock import today
from audit.common.errors import AuditError
from audit.formula.design import design_width
from audit.models.estimator import Estimator
from audit.monitoring import measures, narrative
from audit.monitoring.battery import CHECKS
from audit.monitoring.changes import changes_since, standing_after
from audit.monitoring.findings import saying_if_sampled, unless_blind, with_part
from audit.monitoring.history import is_attempt_at
from audit.monitoring.reading import windows_of
from audit.monitoring.signed_loss import baseline_loss
from audit.monitoring.trends import trend_figures
from audit.monitoring.window import RefreshedRows
from audit.records.findings import Finding, WaiverOutcome
from audit.records.monitoring import Baseline, MonitorReport, Run, SignOff
from audit.records.plan import Plan
from audit.records.privacy import without_rows
from audit.records.provenance import provenance

_NAMES = {check.name for check in CHECKS}


def judge_night(
    source: object,
    baseline: Baseline,
    plan: Plan,
    *,
    sha256: str,
    earlier: Sequence[Run],
    command: str,
    estimators: Sequence[Estimator] = (),
    may_be_retry: bool = False,
    scheduler: str | None = None,
) -> MonitorReport:
    """`plan` is the baseline's, with this run's options; `sha256` is the baseline's."""
    _check_whole(baseline)

    def runs_before(data_sha256: str) -> Sequence[Run]:
        return earlier[:-1] if may_be_retry and earlier and is_attempt_at(data_sha256, earlier[-1]) else earlier

    windows = windows_of(source, baseline, plan, runs_before, estimators, scheduler)
    whole, *parts = windows.values()
    arrival = whole.arrival
    freshness = whole.freshness
    earlier = freshness.earlier
    frozen = baseline.model
    with ThreadPoolExecutor(1) as aside:
        # A head start for the one measurement that uses a single core. If it fails, its check will fail again.
        aside.submit(lambda: whole.reranking)
        findings = run_checks(CHECKS, whole, frozen.name, whole.n, plan.thresholds)
    findings = [saying_if_sampled(unless_blind(finding, whole), whole) for finding in findings]
    for label, part in list(windows.items())[1:]:
        findings = with_part(findings, part, label)
    findings, waivers = _waived(findings, baseline)
    findings = with_comments(findings, plan.comment)
    verdict, reason = decide(findings, frozen.name)
    if verdict != "fail" and not whole.scored_rows:
        reason = f"No outcomes were judged, only inputs and predictions. {reason}"
    statuses = {finding.check: finding.status for finding in findings}

    scores = [measures.score_of(each, label) for label, each in windows.items() if arrival.predictable]
    columns = [] if statuses["input-drift"] == "error" or whole.lacks_rows() else whole.new_and_old.changes
    coefficients = [] if statuses["coefficient-drift"] == "error" else measures.coefficient_changes(whole)
    advice = next(finding for finding in findings if finding.check == "recommendation")
    origin = provenance(plan, command, {})
    table = arrival.data.table
    standing = standing_after(earlier, findings, origin.created)
    newer = freshness.newer_rows
    run = Run(
        created=origin.created,
        data_name=table.name,
        data_sha256=table.sha256,
        rows=whole.n,
        verdict=verdict,
        statuses=statuses,
        loss=scores[0].loss if scores else None,
        keeps_signed_rows=whole.keeps_signed_rows,
        newer_loss=scores[-1].loss if scores[1:] else None,
        psi={column.name: column.psi for column in columns},
        coefficients={each.name: each.refit for each in coefficients},
        digest=freshness.digest,
        outcomes_digest=freshness.outcomes_digest,
        latest_time=freshness.latest_time,
        scored=whole.scored_rows,
        known_share=[whole, *parts][-1].known_share,
        standing=standing,
    ).sealed()
    loss_name = frozen.loss
    report = MonitorReport(
        verdict=verdict,
        reason=reason,
        title=baseline.title,
        owner=plan.owner,
        intended_use=plan.intended_use,
        limitations=list(plan.limitations),
        findings=findings,
        not_assessed=narrative.not_assessed(whole, newer),
        waivers=waivers,
        overrides=overrides_of({name: own for name, own in plan.thresholds.items() if name in _NAMES}, CHECKS),
        data=whole.data_summary(plan.where),
        provenance=origin,
        baseline=_sign_off(baseline, sha256),
        likely_cause=narrative.likely_cause(findings),
        since_sign_off=narrative.since_sign_off(findings, newer),
        previous_run=earlier[-1].created if earlier else None,
        changes=changes_since(earlier, findings, standing),
        recommended=_favoured(whole, advice),
        recommendation=advice.consequence if advice.status == "info" else None,
        loss=loss_name,
        baseline_loss=baseline_loss(baseline),
        scores=scores,
        columns=columns,
        coefficients=coefficients,
        outcomes=measures.outcomes_in(whole),
        history=[*earlier, run],
        figures=trend_figures([*earlier, run], baseline, loss_name),
        methods=narrative.methods(whole, bool(parts)),
    )
    return (without_rows(report, arrival.time) if plan.private else report).sealed()


def _check_whole(baseline: Baseline) -> None:
    frozen = baseline.model
    planned = [spec.name for spec in baseline.plan.spec]
    if frozen.name not in planned or design_width(frozen.encoding) != len(frozen.encoding.fixed or frozen.coefficients):
        raise AuditError("The baseline has been edited: its model and coefficients disagree. Sign the audit again.")


def _favoured(window: RefreshedRows, advice: Finding) -> str | None:
    """A tie that only comes of having fewer rows does not count against the signed model."""
    if (
        advice.status not in ("pass", "info")
        or not window.reranking
        or not (chosen := window.reranking.ranking.recommended)
    ):
        return None
    return (
        chosen.name
        if advice.status == "info" or chosen.name == window.baseline.recommended
        else window.baseline.model.name
    )


def _sign_off(baseline: Baseline, sha256: str) -> SignOff:
    who = {"signed_by": baseline.signed_by, "signed": baseline.signed}
    model = baseline.model
    return SignOff(sha256=sha256, spec=model.name, formula=model.formula, rows=baseline.rows, **who)


def _waived(findings: list[Finding], baseline: Baseline) -> tuple[list[Finding], list[WaiverOutcome]]:
    """A waiver that the audit rested on is listed once it has expired."""
    day = today()
    own = [waiver for waiver in baseline.plan.waiver if waiver.spec in (None, baseline.model.name)]
    return apply_waivers(findings, [waiver for waiver in own if waiver.check in _NAMES or waiver.expires < day], day)
