"""Audit competing regression specifications.

result = audit.run("sales.csv", ["y ~ x", "y ~ x + z"])
result.verdict, result.recommended
result.write("out")

audit.verify("out/report.json", "sales.csv").verified
audit.sign(result, by="Model risk", out="baseline.json")
audit.monitor("tonight.csv", "baseline.json").verdict
"""

from audit.common.errors import AuditError

# Loaded on first use, so that `audit --help` imports no numeric library.
lazy from audit.api import Result, run
lazy from audit.monitoring.api import MonitorResult, monitor
lazy from audit.portfolio.api import Batch, batch
lazy from audit.signoff.signing import sign
lazy from audit.signoff.verification import Verification, verify

__all__ = [
    "AuditError",
    "Batch",
    "MonitorResult",
    "Result",
    "Verification",
    "batch",
    "monitor",
    "run",
    "sign",
    "verify",
]
