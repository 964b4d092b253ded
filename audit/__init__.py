"""Audit competing regression specifications.

result = audit.run("sales.csv", ["y ~ x", "y ~ x + z"])
result.verdict, result.recommended
result.write("out")

audit.verify("out/report.json", "sales.csv").verified
audit.sign(result, by="Model risk", out="baseline.json")
audit.monitor("tonight.csv", "baseline.json").verdict
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from audit.common.errors import AuditError

if TYPE_CHECKING:
    from audit.api import Result, run
    from audit.monitoring.api import MonitorResult, monitor
    from audit.portfolio.api import Batch, batch
    from audit.signoff.signing import sign
    from audit.signoff.verification import Verification, verify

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

# Loaded on first use, so that `audit --help` imports no numeric library.
_HOMES = {
    "audit.api": ("Result", "run"),
    "audit.monitoring.api": ("MonitorResult", "monitor"),
    "audit.portfolio.api": ("Batch", "batch"),
    "audit.signoff.signing": ("sign",),
    "audit.signoff.verification": ("Verification", "verify"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(home), name)
    raise AttributeError(f"module 'audit' has no attribute '{name}'")
