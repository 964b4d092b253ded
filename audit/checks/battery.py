"""The checks of an audit, under the question that each group answers. Listing a check here is all it takes."""

from importlib import import_module

from audit.checks.mechanism import AnyCheck

_MODULES = {
    "Can it be estimated?": "rank convergence separation events_per_parameter replication",
    "Is the mean right?": "linearity structural_break influence calibration",
    "Are the intervals right?": "heteroscedasticity cluster_dependence serial_dependence unit_root overdispersion "
    "interval_coverage normality",
    "Can the coefficients be read?": "collinearity redundant_terms sign_reversal expected_signs stability "
    "omitted_variable penalty_sensitivity",
    "Will it predict?": "leakage overfit baseline_skill holdout_error extrapolation weak_segments challenger",
    "Is the data sound?": "missing_rows data_quality",
}

GROUPS: dict[str, list[AnyCheck]] = {
    question: [import_module(f"audit.checks.{module}").CHECK for module in modules.split()]
    for question, modules in _MODULES.items()
}
CHECKS = [check for group in GROUPS.values() for check in group]
DATA_CHECKS = [check for check in CHECKS if check.name == "data-quality"]
SPECIFICATION_CHECKS = [check for check in CHECKS if check not in DATA_CHECKS]
