"""The one place where files of older format versions become current. The file itself is never changed."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from audit.records.base import SCHEMA_VERSION

Document = dict[str, Any]


def migrated(stored: Document) -> Document:
    document = deepcopy(stored) if stored["schema_version"] < SCHEMA_VERSION else stored
    for version in range(stored["schema_version"], SCHEMA_VERSION):
        _FROM_VERSION[version](document)
        document["schema_version"] = version + 1
    return document


def _from_1(document: Document) -> None:
    if document["kind"] == "baseline":
        document["model"]["loss"] = _loss_in_1(document["model"])
        return
    for finding in document["findings"]:
        _part_rows_from_consequence(finding)
    for specification in document.get("specifications", []):
        specification["validation"]["loss"] = _loss_in_1(specification)
    # Version 1 kept the order of day and month only in a sentence.
    for order, ending in (("dmy", "are read with the day first."), ("mdy", "are read with the month first.")):
        if any(sentence.endswith(ending) for sentence in document["data"]["inferred"]):
            document["data"]["date_order"] = order


def _loss_in_1(model: Document) -> str:
    return "log loss" if model["family"] == "binomial" else "RMSE"


def _part_rows_from_consequence(finding: Document) -> None:
    """Version 1 named rows within the consequence, in a sentence or in brackets."""
    if details := finding["row_details"]:
        finding["consequence"] = finding["consequence"].replace(details, "")
        bracketed = details.startswith(" (")
        finding["row_details"] = f"See {details[2:-1]}." if bracketed else details.strip()


_FROM_VERSION: dict[int, Callable[[Document], None]] = {1: _from_1}
