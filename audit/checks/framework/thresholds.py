"""The checks and thresholds that a plan names."""

from collections.abc import Mapping, Sequence

from audit.checks.framework.check import AnyCheck, Thresholds
from audit.common import prose
from audit.common.errors import AuditError, did_you_mean
from audit.records.findings import Override


def find_check(name: str, checks: Sequence[AnyCheck]) -> AnyCheck:
    by_name = {check.name: check for check in checks}
    if name not in by_name:
        raise AuditError(f"There is no check '{name}'.{did_you_mean(name, by_name)} `audit explain` lists them.")
    return by_name[name]


def overrides_of(thresholds: Mapping[str, Thresholds], checks: Sequence[AnyCheck]) -> list[Override]:
    """The plan's thresholds beside their defaults; an unknown one is an error."""
    overrides = []
    for name, values in thresholds.items():
        defaults = find_check(name, checks).thresholds
        for key, value in values.items():
            if key not in defaults:
                known = f"It has {prose.listing(defaults, 9)}." if defaults else "It has none."
                raise AuditError(f"The check {name} has no threshold '{key}'.{did_you_mean(key, defaults)} {known}")
            overrides.append(Override(check=name, threshold=key, default=defaults[key], value=value))
    return overrides
