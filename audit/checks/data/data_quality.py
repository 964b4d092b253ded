import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.checks.framework.check import Check, Judgement, Thresholds
from audit.common import prose
from audit.common.arrays import Floats
from audit.diagnostics.duplicate_rows import JUDGED_ROWS, copies
from audit.diagnostics.missing_codes import Codes, could_be_code, find_codes
from audit.formula import syntax
from audit.formula.syntax import Constant
from audit.models.model import Model
from audit.records.plan import Plan
from audit.records.report import ColumnSummary
from audit.sampling.sample import Sample
from audit.scoring.exposure import exposure_by_level
from audit.tables.table import Numbers

_TINY_REFERENCE = 0.02


@dataclass(frozen=True, eq=False)
class Dataset:
    sample: Sample  # the rows of the proposed specification
    columns: Sequence[ColumnSummary]
    model: Model
    plan: Plan
    weights_are_counts: bool  # though the plan gave them as weights

    @cached_property
    def codes(self) -> dict[str, Codes]:
        """What look like codes for missing, by column."""
        found = {}
        for column in self.columns:
            ends = (column.minimum, column.maximum)
            suspect = column.type == "number" and any(end is not None and could_be_code(end) for end in ends)
            values = _numbers(self, column.name) if suspect else None
            if values is not None and (codes := find_codes(values)):
                found[column.name] = codes
        return found


@dataclass(frozen=True)
class Flaw:
    kind: str
    share: float
    sentence: str
    action: str
    rows: Sequence[str] = ()
    harmless: bool = False


def measure(data: Dataset) -> list[Flaw]:
    return [
        *_counts_as_weights(data),
        *_placeholders(data),
        *_caps(data),
        *_duplicates(data),
        *_lone_levels(data),
        *_tiny_references(data),
    ]


def _counts_as_weights(data: Dataset) -> Iterator[Flaw]:
    if data.weights_are_counts:
        sentence = (
            f"The file is a table of counts, so the weights in {data.plan.frequency} are taken as frequencies: "
            f"{data.sample.n:,} rows in all."
        )
        action = "Give that column as --frequency. If it holds sampling weights, divide it by its mean."
        yield Flaw("counts", 0.0, sentence, action, harmless=True)


def _numbers(data: Dataset, name: str) -> Floats | None:
    column = data.sample.frame.table.columns.get(name)
    return data.sample.take(column.values) if isinstance(column, Numbers) and not column.is_date else None


def _placeholders(data: Dataset) -> Iterator[Flaw]:
    for name, codes in data.codes.items():
        spelled = [f"{value + 0.0:.15g}" for value in codes.values]
        sentence = (
            f"{name} is {prose.listing(spelled, 12, 'or')} in {prose.count(codes.rows, 'row')} and otherwise runs from "
            f"{prose.exact(codes.lowest)} to {prose.exact(codes.highest)}: that looks like a code for missing."
        )
        options = " ".join(f"--missing {shlex.quote(f'{name}={value}')}" for value in spelled)
        yield Flaw("placeholder", codes.rows / data.sample.n, sentence, f"If so, declare it: {options}.")


def _caps(data: Dataset) -> Iterator[Flaw]:
    family = data.model.family
    is_continuous = family.free_dispersion and family.has_outliers  # else a heap at an end is what the family is for
    for column in data.columns:
        values = _numbers(data, column.name) if column.role == "response" and is_continuous else None
        if values is None:
            continue
        distinct, counts = np.unique(values[data.sample.shuffled[:JUDGED_ROWS]], return_counts=True)
        for end, neighbours, word in ((-1, slice(-6, -1), "capped"), (0, slice(1, 6), "floored")):
            heaped = len(distinct) > 20 and counts[end] >= max(10, 8 * counts[neighbours].mean())
            codes = data.codes[column.name].values if column.name in data.codes else ()
            if heaped and distinct[end] not in codes:
                share = float((values == distinct[end]).mean())
                if distinct[end] == 0 and word == "floored":
                    yield _zeros(column.name, share, data.plan)
                    continue
                sentence = (
                    f"{column.name} looks {word} at {prose.exact(distinct[end])}, where {prose.percent(share)} of rows "
                    "sit, which pulls the slopes towards zero."
                )
                yield Flaw("cap", share, sentence, "Model those rows apart, or state the limit.")


def _zeros(name: str, share: float, plan: Plan) -> Flaw:
    sentence = f"{name} is 0 in {prose.percent(share)} of rows, and never less."
    if plan.purpose == "inference":
        return Flaw("zeros", share, f"{sentence} The coefficients still describe its mean.", "", harmless=True)
    sentence += " A linear model can predict below 0, and its prediction intervals do not hold there."
    return Flaw("zeros", share, sentence, "Try --family poisson, which keeps the mean above 0, with robust errors.")


def _tiny_references(data: Dataset) -> Iterator[Flaw]:
    """Every relativity of a factor is measured against its reference level, and shares that level's noise."""
    for term, exposures in exposure_by_level(data.model, data.sample).items():
        variable = term.parts[0].variable
        share = exposures[0] / exposures.sum()
        if share < _TINY_REFERENCE and exposures[0] < exposures.max() / 5 and not term.parts[0].all_levels:
            largest = syntax.text(Constant(variable.levels[int(exposures.argmax())]))
            sentence = (
                f"The reference level of {variable.name}, '{variable.levels[0]}', has only {prose.percent(share)} of "
                "the exposure, so every relativity against it is uncertain."
            )
            yield Flaw(
                "reference",
                0.0,
                sentence,
                f"Use the largest, as in relevel({variable.expression}, {largest}).",
                harmless=True,
            )


def _duplicates(data: Dataset) -> Iterator[Flaw]:
    if data.plan.frequency:
        return
    sample = data.sample
    first, second = copies(sample, next(column.name for column in data.columns if column.role == "response"))
    if len(first):
        pair = [sample.label(row) for row in sorted((int(first[0]), int(second[0])))]
        sentence = (
            f"{prose.count(len(first), 'row repeats', 'rows repeat')} another in every column used, too often for "
            "chance. Copies narrow intervals and flatter held-out error."
        )
        yield Flaw(
            "duplicates", len(first) / sample.n, sentence, "Remove the copies, or declare their --cluster.", pair
        )


def _lone_levels(data: Dataset) -> Iterator[Flaw]:
    lone = [
        f"{c.name} = {level.label}"
        for c in data.columns
        if c.role == "predictor"
        for level in c.levels
        if level.rows == 1
    ]
    if lone:
        sentence = f"Only one row has {prose.listing(lone, word='or')}; such a level has no robust standard error."
        yield Flaw("lone levels", 0.0, sentence, "Merge rare levels.")


def judge(flaws: list[Flaw], thresholds: Thresholds) -> Judgement:
    if not flaws:
        return Judgement("pass", "No repeated rows, placeholder values, capped response or one-row levels.", value=0)
    material = [
        flaw for flaw in flaws if flaw.kind == "placeholder" or (flaw.share >= thresholds["warn"] and not flaw.harmless)
    ]
    shown = [*material, *(flaw for flaw in flaws if flaw not in material)][:4]
    consequence = " ".join(flaw.sentence for flaw in shown)
    action = " ".join(dict.fromkeys(flaw.action for flaw in material[:4] or shown)).strip()
    rows = [row for flaw in shown for row in flaw.rows]
    details = f"For example, {rows[1]} repeats {rows[0]}." if rows else ""
    value = max(flaw.share for flaw in flaws)
    return Judgement("warn" if material else "info", consequence, action, value, rows=rows, row_details=details)


CHECK = Check(
    name="data-quality",
    question="Are there codes for missing, duplicates or capped values?",
    fault="some values in the data look wrong",
    rule="Warns when repeated values stand apart from the rest of their column, as a code such as -999 does. "
    "Fails if those values may be why another check fails. Also warns when {warn:.0%} of the rows sit at "
    "a cap or floor of the response, or are duplicates. Duplicates count only when there are far more "
    "than chance would give. A level with one row is only info. For inference, so is a floor at zero. "
    f"Caps and duplicates are judged on a sample of about {JUDGED_ROWS:,} rows.",
    remedy="Declare placeholders as missing, remove copies, and state any cap.",
    value="the largest share of rows concerned",
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.02},
)
