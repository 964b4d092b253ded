"""Whether an audit may be signed, and writing its baseline."""

import os
from pathlib import Path
from typing import Any

from audit.checks.framework.verdict import decide_again
from audit.common import prose
from audit.common.clock import today
from audit.common.errors import AuditError
from audit.common.files import write_whole
from audit.records.findings import Verdict
from audit.records.monitoring import Baseline
from audit.records.provenance import estimates_sha256, plan_sha256
from audit.records.report import Audit
from audit.records.stored import Stored
from audit.signoff.freezing import freeze
from audit.signoff.saved import Saved, stored_audit
lazy from audit.signoff.verification import verify

_FEWEST_CHECKS = 31  # that any release has run on a specification


def sign(
    report: Saved,
    *,
    by: str,
    out: str | os.PathLike[str],
    force: bool = False,
    data: object | None = None,
    **inputs: Any,
) -> Baseline:
    """Write the baseline of a saved report.json or a `Result`.

    With `data`, the report is verified on it first, and `inputs` are the `files`, `test` and `models` of `verify`.
    An audit that fails, or that has been edited, raises `AuditError`.
    """
    if not by.strip():
        raise AuditError("A baseline needs the name of whoever signs it. Give it with --by.")
    if inputs and data is None:
        raise AuditError(f"`{next(iter(inputs))}` is for verifying the report, so give `data` too.")
    stored = stored_audit(report)
    audit = stored.as_record(Audit)
    baseline = freeze(audit, stored.sha256, by.strip(), *_verdict_today(audit))
    path = Path(out)
    if os.path.lexists(path):
        if not _is_baseline(path):
            raise AuditError(f"{path} exists, and is not a baseline. Choose another --out.")
        if not force:
            raise AuditError(f"{path} exists. Choose another --out, or replace it with --force.")
    if data is not None and not (outcome := verify(report, data, **inputs)):
        raise AuditError(f"The report does not follow from the data, so it is not signed. {outcome.differences[0]}")
    write_whole(path, baseline.model_dump_json(indent=1).encode() + b"\n")
    return baseline


def _is_baseline(path: Path) -> bool:
    try:
        return Stored.read(path, "a baseline").kind == "baseline"
    except AuditError:
        return False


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
