import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds, evidence_table
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.common.arrays import Floats
from audit.diagnostics.segments import Partition, by_bounds, by_level
from audit.formula.syntax import quote
from audit.numerics.distributions import two_sided
from audit.numerics.order_statistics import extremes
from audit.plots import marks
from audit.records.figures import Figure, Panel
from audit.records.findings import Status
from audit.scoring.predictions import Predictions
from audit.tables.cells.spelling import decimal_marks
from audit.tables.table import Labels, Numbers

_MOST_ROWS = 20_000
_SMALLEST_SHARE = 0.01
_FEWEST_ROWS = 5
_TESTED = 6
# Bands and corners overlap so much that this many of them count as one test.
_OVERLAP = 4
_PLAINER = 0.8  # a corner must be clearly more biased than a band to be named in its place


@dataclass(frozen=True)
class Segment:
    condition: str
    column: str  # of which it is a level; empty for a band or a corner
    share: float
    actual: float  # this and `expected` are means
    expected: float
    in_sds: float  # the gap between them, in residual standard deviations
    reach: float  # two standard errors of that
    ratio: float  # the larger of the two over the smaller; 1 for a linear model
    p_value: float


@dataclass(frozen=True)
class Segments:
    worst: list[Segment]
    caveat: str


def measure(subject: Subject) -> Segments | Skip:
    held_out = subject.held_out.at_most(_MOST_ROWS)
    # Held-out errors share the noise of their coefficients, so the model's own fit is what is tested.
    tested = held_out if subject.in_sample is None else held_out.instead(subject.in_sample.predicted)
    partitions = list(_partitions(subject, held_out))
    variances = np.square(tested.weights) * _variances(tested)
    gaps = tested.weights * (tested.y - tested.predicted)
    leading = []
    for partition in partitions if variances.sum() > 0 else ():
        rows = partition.sums(np.ones(tested.n))
        sizeable = (rows >= max(_FEWEST_ROWS, _SMALLEST_SHARE * tested.n)) & (rows <= 0.8 * tested.n)
        z = np.abs(partition.sums(gaps)) / np.sqrt(partition.sums(variances).clip(1e-300)) * sizeable
        # Each partition gets an equal share of the false alarms, so that fine ones do not drown a short factor.
        tests = len(partitions) * max(sizeable.sum() / (1 if partition.column else _OVERLAP), 1)
        leading += [
            (z[at] ** 2 * (_PLAINER if partition.is_corner else 1) - 2 * math.log(tests), partition, int(at), tests)
            for at in extremes(z, 3 if partition.column else 1)
            if sizeable[at]
        ]
    if not leading:
        return Skip("No level or segment has enough rows to judge.", "inconclusive" if partitions else "not_applicable")
    leading.sort(key=lambda entry: -round(entry[0], 6))
    worst = [_segment(held_out, tested, *entry[1:]) for entry in leading[:_TESTED]]
    return Segments(
        worst, "" if held_out.n == subject.held_out.n else f" Judged on a seeded sample of {held_out.n:,} rows."
    )


def _variances(predictions: Predictions) -> Floats:
    """Of each outcome, under the dispersion that these rows show."""
    variances = predictions.family.variance(predictions.predicted)
    dispersion = predictions.mean(np.square(predictions.y - predictions.predicted) / variances)
    return variances * (1 if predictions.family.binary else dispersion)


def _partitions(subject: Subject, predictions: Predictions) -> Iterator[Partition]:
    """The levels of every candidate's factors, then bounds on this one's numeric columns."""
    frame = subject.sample.frame
    table = frame.table
    encoding = subject.model.encoding
    rows = subject.sample.in_table(predictions.positions)
    own = {name for variable in encoding.variables for name in variable.columns} - set(encoding.response_columns)
    passed_over = {*encoding.response_columns, *subject.plan.reserved_columns} - own
    numeric = {}
    for name, column in sorted({**table.columns, **table.labels}.items()):
        if isinstance(column, Labels) and name not in passed_over:
            is_text = not all(map(decimal_marks, column.levels[:100]))
            yield by_level(name, column.take(rows), is_text=is_text)
        elif isinstance(column, Numbers) and name in own and not column.is_date:
            numeric[name] = column.values[rows]
    yield from by_bounds(numeric, predictions.predicted)


def _segment(held_out: Predictions, tested: Predictions, partition: Partition, segment: int, tests: float) -> Segment:
    rows = partition.rows_of(segment)
    inside = held_out.where(rows)
    actual = inside.mean(inside.y)
    expected = inside.mean(inside.predicted)
    sd = math.sqrt(inside.mean(_variances(held_out)[rows]))
    fitted = tested.where(rows)
    gaps = fitted.y - fitted.predicted
    by_model = math.sqrt(np.square(fitted.weights) @ _variances(tested)[rows]) / float(fitted.weights.sum())
    errors = [by_model, fitted.standard_error(gaps), fitted.standard_error(gaps, fitted.groups)]
    df = (fitted.n if fitted.groups is None else len(np.unique(fitted.groups))) - 1
    p_value = float(two_sided(fitted.mean(gaps) / max(errors), df)) if df > 1 else 1.0
    return Segment(
        condition=partition.condition(segment),
        column=partition.column,
        share=inside.n / held_out.n,
        actual=actual,
        expected=expected,
        in_sds=(actual - expected) / sd,
        reach=2 * max(errors) / sd,
        ratio=1.0 if held_out.family.least_squares else _ratio(inside, actual, expected),
        p_value=min(1.0, p_value * tests),
    )


def _ratio(inside: Predictions, actual: float, expected: float) -> float:
    """For a two-valued response, of the rarer outcome. Half an event keeps it finite."""
    means = np.array([actual, expected])
    means = 1 - means if inside.family.binary and expected > 0.5 else means
    means = means if inside.family.free_dispersion else means.clip(0.5 / inside.n)
    return float(means.max() / means.min())


def _figure(segments: list[Segment]) -> Figure:
    layers = [marks.upright(), marks.intervals([each.in_sds for each in segments], [each.reach for each in segments])]
    names = [segment.condition for segment in segments]
    return Figure(
        name="weak-segments",
        title="Held-out bias by segment",
        look_for="An unbiased segment's interval spans zero.",
        shows=f"These are the {len(segments)} most biased of many.",
        panels=[Panel(x_label="Observed less predicted, in residual SD", categories=names, layers=layers)],
    )


def _is_material(segment: Segment, thresholds: Thresholds) -> bool:
    # Bounds are chosen to make the bias look its worst, and levels are not.
    in_sds = thresholds["warn"] * (1 if segment.column else 1.5)
    broad = segment.share >= thresholds["share"] and (
        abs(segment.in_sds) >= in_sds or segment.ratio >= thresholds["ratio"]
    )
    return broad or abs(segment.in_sds) >= 4 * in_sds or segment.ratio >= thresholds["ratio"] ** 2


def _worst(segments: Segments, thresholds: Thresholds) -> Segment | None:
    """The clearest of the material ones, or failing those of the biased."""
    biased = [segment for segment in segments.worst if segment.p_value < thresholds["p"]]
    return min(biased, key=lambda segment: not _is_material(segment, thresholds), default=None)


def judge(segments: Segments, thresholds: Thresholds) -> Judgement:
    if (worst := _worst(segments, thresholds)) is None:
        return Judgement("pass", f"No level or band of a column is clearly biased.{segments.caveat}", value=0)
    size = f"{abs(worst.in_sds):.2f} residual SD {'more' if worst.in_sds > 0 else 'less'}"
    if worst.ratio > 1:
        size = f"{prose.number(worst.actual / worst.expected, 2)} times as much"
    expected, actual = (prose.number(mean) for mean in (worst.expected, worst.actual))
    expected, actual = (expected, actual) if expected != actual else prose.told_apart(worst.expected, worst.actual)
    consequence = (
        f"Where {worst.condition} ({prose.percent(worst.share)} of rows), held-out predictions average {expected}, "
        f"and the outcome {actual}: {size}.{segments.caveat}"
    )
    evidence = evidence_table(
        "Held-out predictions by segment",
        {"Segment": "text", "Rows": "percent", "Predicted": "number", "Actual": "number", "Adjusted p": "p"},
        [(each.condition, each.share, each.expected, each.actual, each.p_value) for each in segments.worst],
    )
    status: Status = "warn" if _is_material(worst, thresholds) else "info"
    numbers = {"share": worst.share}
    return Judgement(status, consequence, "", abs(worst.in_sds), numbers, evidence, [_figure(segments.worst)])


def fixes(subject: Subject, segments: Segments) -> Iterator[Remedy[Subject]]:
    if worst := _worst(segments, CHECK.thresholds):
        is_text = isinstance(subject.sample.frame.table.columns.get(worst.column), Labels)
        factor = quote(worst.column) if is_text else f"C({quote(worst.column)})"
        yield from filter(None, [subject.with_term(factor if worst.column else f"I({worst.condition})")])


CHECK: Check[Subject, Segments] = Check(
    name="weak-segments",
    question="Is some part of the data predicted badly?",
    rule="Takes held-out bias by level of every candidate's factors, in bands of each numeric column and in corners "
    "of two, at Bonferroni p < {p:g}. Warns when a level with {share:.0%} of the rows is off by {warn:g} residual "
    "standard deviations, or a band or corner by half as much again. Rates and amounts also warn when they are off by "
    f"a factor of {{ratio:g}}. A smaller segment needs four times that bias, or the square of that factor. It reads a "
    f"seeded sample of at most {_MOST_ROWS:,} rows.",
    remedy="Add a term for that segment, or keep it out of the model's use.",
    value="the bias, in residual standard deviations",
    needs=(needs.predictions,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "share": 0.05, "warn": 0.25, "ratio": 1.5},
    fixes=fixes,
    no_fix="Keep that segment out of the model's use, or find what sets it apart.",
    may_follow=("linearity", "influence", "structural-break", "cluster-influence"),
    powered_from=100,
)
