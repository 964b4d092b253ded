"""Audit competing regression specifications.

result = audit.run("sales.csv", ["y ~ x", "y ~ x + z"])
result.verdict, result.recommended
result.write("out")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from audit.errors import AuditError

if TYPE_CHECKING:
    from audit.api import Result, run

__all__ = ["AuditError", "Result", "run"]

# Loaded on first use, so that `audit --help` imports no numeric library.
_HOMES = {"Result": "audit.api", "run": "audit.api"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'audit' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
