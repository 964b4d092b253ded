"""The checks against a baseline, causes before their symptoms. Listing a check here is all it takes."""

from importlib import import_module

from audit.checks.framework.check import AnyCheck


def _listed(modules: str) -> list[AnyCheck]:
    return [import_module(f"audit.monitoring.checks.{module}").CHECK for module in modules.split()]


# These also judge the rows newer than sign-off on their own.
ROW_CHECKS = _listed("missingness new_levels input_drift input_range frozen_error coefficient_drift frozen_bias")
CHECKS = [*_listed("schema stale_data row_count"), *ROW_CHECKS, *_listed("recommendation")]
