"""The checks against a baseline, causes before their symptoms. Listing a check here is all it takes."""

from importlib import import_module

from audit.checks.framework.check import AnyCheck


def _own(*modules: str) -> list[AnyCheck]:
    return [import_module(f"audit.monitoring.checks.{module}").CHECK for module in modules]


def _shared(*modules: str) -> list[AnyCheck]:
    return [import_module(f"audit.checks.outcomes.{module}").CHECK for module in modules]


# These also judge the newer rows of a growing file on their own.
ROW_CHECKS = [
    *_own("missingness", "new_levels"),
    *_shared("input_drift"),
    *_own("input_range", "frozen_error", "coefficient_drift"),
    *_shared("discrimination", "calibration"),
    *_own("frozen_bias"),
    *_shared("grade_backtest", "weak_segments"),
]
CHECKS = [*_own("schema", "stale_data", "row_count"), *ROW_CHECKS, *_own("recommendation")]
