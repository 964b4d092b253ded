"""The checks of an audit, under the question that each group answers. Listing a check here is all it takes."""

from importlib import import_module

from audit.checks.framework.check import AnyCheck

_MODULES = {
    "Can it be estimated?": (
        "specification.rank",
        "specification.convergence",
        "specification.separation",
        "specification.events_per_parameter",
        "specification.replication",
    ),
    "Is the mean right?": (
        "specification.linearity",
        "specification.structural_break",
        "specification.influence",
        "specification.cluster_influence",
        "outcomes.calibration",
        "outcomes.grade_backtest",
    ),
    "Are the intervals right?": (
        "specification.heteroscedasticity",
        "specification.cluster_dependence",
        "specification.serial_dependence",
        "specification.unit_root",
        "specification.overdispersion",
        "specification.excess_zeros",
        "specification.interval_coverage",
        "specification.normality",
    ),
    "Can the coefficients be read?": (
        "specification.collinearity",
        "specification.redundant_terms",
        "specification.sign_reversal",
        "specification.expected_signs",
        "specification.stability",
        "specification.omitted_variable",
        "specification.unused_columns",
        "specification.penalty_sensitivity",
    ),
    "Will it predict?": (
        "specification.leakage",
        "specification.overfit",
        "outcomes.baseline_skill",
        "outcomes.holdout_error",
        "outcomes.discrimination",
        "outcomes.unscored_rows",
        "outcomes.input_drift",
        "outcomes.extrapolation",
        "outcomes.weak_segments",
        "specification.challenger",
    ),
    "Is the data sound?": ("data.missing_rows", "data.data_quality"),
}

GROUPS: dict[str, list[AnyCheck]] = {
    question: [import_module(f"audit.checks.{module}").CHECK for module in modules]
    for question, modules in _MODULES.items()
}
CHECKS = [check for group in GROUPS.values() for check in group]
DATA_CHECKS = [check for check in CHECKS if check.name == "data-quality"]
SPECIFICATION_CHECKS = [check for check in CHECKS if check not in DATA_CHECKS]
