"""Every check in words. `audit explain` and docs/checks.md both come from here."""

from audit.checks import battery
from audit.checks.framework.check import AnyCheck
from audit.monitoring import battery as monitoring

_ONLY_AT_NIGHT = [check for check in monitoring.CHECKS if check not in battery.CHECKS]
GROUPS: dict[str, list[AnyCheck]] = {**battery.GROUPS, "Has it changed since sign-off?": _ONLY_AT_NIGHT}
CHECKS = [check for group in GROUPS.values() for check in group]

_INTRODUCTION = """# Checks

<!-- Written by `make docs` from the checks themselves. -->

Each check asks two things: is the departure too large to be chance, and is it large enough to matter? A p-value alone
is not enough. On a large file every test rejects, and among many tests some reject by chance.
[False alarms and detection](false-alarms.md) gives the measured rates.

| Status | Meaning |
|---|---|
| `pass` | Nothing was found |
| `info` | Worth knowing, or real but too small to matter |
| `warn`, `fail` | A fault that matters. These set the verdict unless [waived](plan.md#waivers) |
| `inconclusive` | Too little data to tell |
| `not_applicable` | The model or the plan gives the check nothing to judge |
| `error` | The check crashed; the command exits with 3 |

A plan overrides a threshold under `[thresholds.<check>]`. A waiver's `ceiling` is compared with the finding's
`value`. A larger value is always worse.
"""


def facts(check: AnyCheck) -> dict[str, str]:
    rule = check.rule.format(**check.thresholds)
    if check.disqualifies:
        rule += " A candidate that fails it cannot be recommended."
    if check in battery.CHECKS and check in monitoring.CHECKS:
        rule += " `audit monitor` runs it too."
    if check.powered_from:
        rule += f" Below {check.powered_from} rows, finding nothing is inconclusive."
    thresholds = ", ".join(f"{name} = {value:g}" for name, value in check.thresholds.items()) or "none"
    return {"Rule": rule, "Remedy": check.remedy, "Value": f"{check.value}.", "Thresholds": f"{thresholds}."}


def as_markdown() -> str:
    lines = [_INTRODUCTION]
    for heading, checks in GROUPS.items():
        lines.append(f"## {heading}\n")
        for check in checks:
            lines += [f"### {check.name}\n", f"{check.question}\n"]
            lines.append("".join(f"- **{label}:** {words}\n" for label, words in facts(check).items()))
    return "\n".join(lines)
