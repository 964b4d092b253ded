import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.samples import Backtested
from audit.common import prose
from audit.numerics.distributions import two_sided
from audit.records.findings import WORST_FIRST, Status
from audit.scoring.backtest import Backtest
from audit.scoring.breakdown import BLANK, breakdown
from audit.scoring.outcomes import jeffreys_p
from audit.tables.table import Labels

_FEWEST_GRADES = 4  # with fewer, one of them is bound to be large


@dataclass(frozen=True)
class GradeTest:
    name: str
    rows: int
    worth: float  # in independent rows
    actual: float  # this and `expected` are rates
    expected: float
    p_value: float  # Jeffreys', adjusted
    levelled_p: float  # the same, once the overall level is right


@dataclass(frozen=True)
class Scale:
    where: str
    grades: list[GradeTest]  # by rising prediction
    inversion: tuple[GradeTest, GradeTest, float] | None  # the clearest, with its adjusted p


def measure(subject: Backtested) -> list[Scale] | Skip:
    if not subject.plan.grade:
        return Skip("No grade column was declared.")
    if not subject.backtests[0].predictions.family.events:
        return Skip("It applies to a two-valued response.")
    scales = []
    for each in subject.backtests:
        predictions = each.predictions
        if not each.level_only and (
            labels := breakdown(predictions.sample.frame.table, subject.plan.grade, predictions.table_rows)
        ):
            grades = sorted(_tested(each, labels, len(subject.backtests)), key=lambda grade: grade.expected)
            scales.append(Scale(each.where, grades, _inversion(grades, each.repeats * len(subject.backtests))))
    return scales or Skip(f"The data has no column {subject.plan.grade}.", "inconclusive")


def _tested(backtest: Backtest, labels: Labels, samples: int) -> Iterator[GradeTest]:
    present = np.flatnonzero(np.bincount(labels.codes))
    tests = len(present) * samples * backtest.repeats
    recalibrated = backtest.predictions.recalibrated.predicted
    for code in present:
        part = backtest.predictions.where(labels.codes == code)
        gap = backtest.gap(part)
        rate = max(gap.actual * (1 - gap.actual), gap.expected * (1 - gap.expected))
        worth = min(part.total_trials, rate / max(gap.se, 1e-150) ** 2)
        levelled = part.mean(recalibrated[labels.codes == code])
        p_values = (min(1.0, tests * jeffreys_p(worth, gap.actual, each)) for each in (gap.expected, levelled))
        yield GradeTest(labels.levels[code], round(part.total_trials), worth, gap.actual, gap.expected, *p_values)


def _inversion(grades: list[GradeTest], repeats: float) -> tuple[GradeTest, GradeTest, float] | None:
    """The one-sided test of two proportions, for each pair of neighbours."""
    pairs = list(pairwise(grade for grade in grades if grade.name != BLANK))
    found = []
    for better, worse in pairs:
        pooled = (better.worth * better.actual + worse.worth * worse.actual) / (better.worth + worse.worth)
        if better.actual > worse.actual and pooled * min(better.worth, worse.worth) >= 3:
            z = (better.actual - worse.actual) / math.sqrt(pooled * (1 - pooled) * (1 / better.worth + 1 / worse.worth))
            found.append((better, worse, min(1.0, float(two_sided(z)) / 2 * len(pairs) * repeats)))
    return min(found, key=lambda each: each[2], default=None)


def _judge_one(scale: Scale, thresholds: Thresholds) -> Judgement:
    sentences: list[tuple[Status, str]] = []
    understated = sorted(
        (each for each in scale.grades if each.p_value < thresholds["p"]), key=lambda each: each.p_value
    )
    ratio = max((each.actual / each.expected for each in understated), default=1.0)
    material = [each for each in understated if each.actual >= thresholds["warn"] * each.expected]
    if understated:
        worst, *others = material or understated
        grave = any(
            each.actual >= thresholds["fail"] * each.expected and each.p_value < thresholds["p"] / 100
            for each in material
        )
        also = (
            f" So {'is' if len(others) == 1 else 'are'} {prose.listing(each.name for each in others)}."
            if others
            else ""
        )
        sentence = (
            f"grade {worst.name} is understated: its rate is {prose.percent(worst.actual)} in {worst.rows:,} rows, "
            f"against a predicted {prose.percent(worst.expected)} (adjusted Jeffreys "
            f"{prose.p_value(worst.p_value)}).{also}"
        )
        sentences.append(("fail" if grave else "warn" if material else "info", sentence))
    if scale.inversion and scale.inversion[2] < thresholds["p"]:
        better, worse, p_value = scale.inversion
        sentence = (
            f"grades are out of order: {better.name} has a rate of {prose.percent(better.actual)}, and the riskier "
            f"{worse.name} only {prose.percent(worse.actual)} ({prose.p_value(p_value)})."
        )
        sentences.append(("warn", sentence))
    largest = max(scale.grades, key=lambda each: each.rows)
    share = largest.rows / sum(each.rows for each in scale.grades)
    if share > thresholds["concentration"] and len(scale.grades) >= _FEWEST_GRADES:
        sentences.append(
            ("warn", f"grade {largest.name} holds {prose.percent(share)} of the rows, so the scale tells few apart.")
        )
    evidence = evidence_table(
        "Rates by grade",
        {"Grade": "text", "Rows": "count", "Predicted": "percent", "Actual": "percent", "Adjusted p": "p"},
        [
            (each.name, each.rows, each.expected, each.actual, each.p_value)
            for each in (understated if len(scale.grades) > 12 and understated else scale.grades)
        ],
    )
    numbers = {"largest_share": share}
    if not sentences:
        consequence = (
            f"No grade is clearly understated or out of order. The largest holds {prose.percent(share)} of the rows."
        )
        return Judgement("pass", consequence, "", ratio, numbers)
    status = min((each for each, _ in sentences), key=WORST_FIRST.index)
    consequence = " ".join(
        [f"{scale.where}, {sentences[0][1]}", *(prose.capitalised(each) for _, each in sentences[1:])]
    )
    by_level_alone = (
        len(sentences) == 1 and understated and all(each.levelled_p >= thresholds["p"] for each in scale.grades)
    )
    action = "" if status == "info" else CHECK.remedy
    return Judgement(
        status, consequence, action, ratio, numbers, evidence, symptom_of="calibration" if by_level_alone else ""
    )


def judge(scales: list[Scale], thresholds: Thresholds) -> Judgement:
    return min((_judge_one(each, thresholds) for each in scales), key=lambda each: WORST_FIRST.index(each.status))


CHECK: Check[Backtested, list[Scale]] = Check(
    name="grade-backtest",
    question="Does each rating grade have the rate that it should?",
    fault="the rating grades do not have the rates that they should",
    rule="Needs --grade. Each grade gets the Jeffreys test, at a Bonferroni-adjusted p < {p:g}. Rows that "
    "depend on each other count for less. Warns when a grade's actual rate is {warn:g} times the "
    "predicted rate. Fails at {fail:g} times, if the p-value is also 100 times smaller. Also warns when a"
    f" safer grade has a clearly higher rate than the next one, or when one grade of {_FEWEST_GRADES} or "
    "more holds over {concentration:.0%} of the rows.",
    remedy="Recalibrate that grade, or redraw the scale.",
    value="the largest ratio of actual to predicted rate that is beyond chance",
    needs=(needs.predictions,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 1.25, "fail": 2.0, "concentration": 0.5},
)
