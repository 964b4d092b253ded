"""The alarms that follow from codes for missing."""

from collections.abc import Sequence

from audit.checks.data.data_quality import CHECK, Dataset
from audit.common import prose
from audit.records.findings import Finding

_BENT_BY_CODES = (
    "linearity",
    "influence",
    "heteroscedasticity",
    "normality",
    "interval-coverage",
    "calibration",
    "weak-segments",
    "stability",
    "overfit",
)


def traced_to_codes(findings: Sequence[Finding], data: Dataset) -> list[Finding]:
    """A code bends a fit and its residuals, so those alarms wait for it. The cause is as grave as the worst of them."""
    if not data.codes:
        return list(findings)
    action = f"This may follow from the codes in {prose.listing(data.codes)}. Declare those, and audit again."

    def is_symptom(finding: Finding) -> bool:
        shaped = (finding.follows or finding.check) in _BENT_BY_CODES
        return shaped and finding.spec == data.model.spec.name and finding.status in ("warn", "fail")

    def traced(finding: Finding) -> Finding:
        if finding.check == CHECK.name and finding.status == "warn" and any_fails:
            return finding.model_copy(update={"status": "fail"})
        if not is_symptom(finding):
            return finding
        message = " ".join(filter(None, (finding.consequence, finding.row_details, action)))
        return finding.model_copy(update={"follows": CHECK.name, "fix": None, "action": action, "message": message})

    any_fails = any(is_symptom(finding) and finding.status == "fail" for finding in findings)
    return list(map(traced, findings))
