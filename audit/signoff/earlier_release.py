"""Holding a report of another release against a rerun: its numbers must agree, and its judgements may differ."""

from collections.abc import Iterator
from datetime import date
from importlib.metadata import version
from typing import Any

from audit.checks.framework.verdict import decide_again
from audit.common import prose
from audit.formula.calls import calls
from audit.formula.columns import days
from audit.records.base import SCHEMA_VERSION
from audit.records.findings import worst_first
from audit.records.plan import Plan
from audit.records.provenance import PACKAGE
from audit.records.report import Audit
from audit.records.stored import Stored
from audit.signoff.differences import Tolerance, differences
from audit.study.later_files import keeping_levels
from audit.tables.cells.spelling import decimal_marks

Dump = dict[str, Any]

# Sentences, pictures and choices. They follow the rules and the wording of the release that made them.
_JUDGED = {
    "data": {"name", "sha256", "dropped", "skipped", "inferred", "assumed", "date_order", "figures"},
    "specifications": {"description", "interpretations", "ratio_name", "dropped", "notes", "figures"},
    "coefficients": {"note"},
    "columns": {"cuts", "counts"},
    "levels": {"mean_response"},
    "terms": {"focal"},
    "validation": {"folds"},
    "test": {"drift", "repeated", "figures"},
    "development": {"figures"},
    "penalty": {"description"},
    "comparison": {"folds", "baseline", "runner_up", "reason", "deciding_row", "figures"},
    "candidates": {"eligible", "tied", "standing", "verdict", "reason"},
    "pairs": {"message", "small_encompasses", "large_encompasses"},
}
# These are in the units of the loss, which a release may choose otherwise.
_IN_THE_LOSS = {"loss", "baseline_loss", "cv_loss", "cv_loss_se", "mean_loss", "mean_loss_se"}
_BENDS = ("log", "log2", "log10", "log1p", "sqrt")


def made_by_another_release(stated: Audit, stored: Stored) -> bool:
    return (
        stated.provenance.versions.get(PACKAGE) != version(PACKAGE) or stored.content["schema_version"] < SCHEMA_VERSION
    )


def as_it_was_read(plan: Plan, stated: Audit) -> Plan:
    """What counts as a date or as a level is a rule too, so the rerun takes the report's word for it."""
    dates = {column.name: "date" for column in stated.data.columns if column.type == "date"}
    levels = {column.name: [level.label for level in column.levels] for column in stated.data.columns}
    # Version 1 sorted coded labels, as declaring them text still does. But that merges no spellings.
    sorted_labels = stated.provenance.versions.get(PACKAGE) == "0.1.0" and "merged" not in " ".join(
        stated.data.inferred
    )
    text = {
        name: "text"
        for name, words in levels.items()
        if sorted_labels and words and not any(map(decimal_marks, words)) and days(words[0]) is None
    }
    return keeping_levels(plan.model_copy(update={"types": text | dates | plan.types}), levels)


def facts(stated: Audit, found: Audit) -> tuple[Dump, Dump]:
    """Of both reports, what no rule decides, as far as the stated one has it."""
    parts = {"data", "specifications", "comparison"}
    then = stated.model_dump(mode="json", include=parts, exclude_unset=True)
    now = found.model_dump(mode="json", include=parts)
    _keep_facts(then, now, "", {"smearing", *_IN_THE_LOSS} if _smeared_without_weights(stated) else set())
    for place, _, _ in _other_test_rows(stated, found):
        for dump in (then, now):
            del dump["specifications"][place]["validation"]["test"]
    if [each.eligible for each in stated.comparison.candidates] != [e.eligible for e in found.comparison.candidates]:
        for candidate in (*then["comparison"]["candidates"], *now["comparison"]["candidates"]):
            candidate.pop("cv_loss_se", None)  # it is of the gap from the best eligible candidate
    return then, now


def _smeared_without_weights(stated: Audit) -> bool:
    """The first release left the weights out when it undid a log or a root."""
    is_first = stated.provenance.versions.get(PACKAGE) == "0.1.0"
    is_transformed = any(calls(each.encoding.response_expression, *_BENDS) for each in stated.specifications)
    return is_first and bool(stated.plan.weights) and is_transformed


def _other_test_rows(stated: Audit, found: Audit) -> Iterator[tuple[int, int, int]]:
    """Which of a test file's rows can be scored is a rule. For each specification where it differs: then and now."""
    for place, pair in enumerate(zip(stated.specifications, found.specifications, strict=False)):
        then, now = (each.validation.test for each in pair)
        if then and now and then.n != now.n and then.n + then.unscored == now.n + now.unscored:
            yield place, then.n, now.n


def _keep_facts(then: Any, now: Any, owner: str, left_out: set[str]) -> None:
    if isinstance(then, list) and isinstance(now, list):
        for pair in zip(then, now, strict=False):
            _keep_facts(*pair, owner, left_out)
    elif isinstance(then, dict) and isinstance(now, dict):
        if then.get("loss") != now.get("loss"):
            left_out = left_out | _IN_THE_LOSS
        for key in {*_JUDGED.get(owner, ()), *left_out, *(now.keys() - then.keys())}:
            then.pop(key, None)
            now.pop(key, None)
        for key in then:
            _keep_facts(then[key], now.get(key), key, left_out)


def contradictions(stated: Audit, day: date) -> Iterator[str]:
    """Whatever the rules were, a verdict follows from its findings and waivers."""
    verdict, _, _ = decide_again(stated, day)
    if verdict != stated.verdict:
        yield f"verdict: the report has '{stated.verdict}', and its own findings give '{verdict}'."


def judged_differently(stated: Audit, found: Audit, tolerance: Tolerance) -> Iterator[str]:
    for key in ("verdict", "recommended", "proposed"):
        if (then := getattr(stated, key)) != (now := getattr(found, key)):
            yield f"{key}: {then or 'none'} then, {now or 'none'} today."
    for place, scored_then, scored_now in _other_test_rows(stated, found):
        name = found.specifications[place].name
        yield f"test file of {name}: {scored_then:,} rows scored then, {scored_now:,} today, so its errors differ."
    if _smeared_without_weights(stated):
        yield "held-out losses: today the weights count in undoing a log or a root, so the losses are not compared."
    earlier = {(finding.check, finding.spec): finding for finding in stated.findings}
    for finding in worst_first(found.findings):
        before = earlier.get((finding.check, finding.spec))
        name = " of ".join(filter(None, (finding.check, finding.spec)))
        if before is None:
            if finding.is_alarm:
                yield f"{name}: not in the report, {finding.status} today. {finding.message}"
        elif before.status != finding.status:
            yield f"{name}: {before.status} then, {finding.status} today. {finding.message}"
        elif any(differences(before.value, finding.value, tolerance)):
            values = (prose.number(each.value, 6) for each in (before, finding))
            yield "{}: its value was {}, and is {} today.".format(name, *values)
