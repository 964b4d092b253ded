import math
from collections.abc import Iterator

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds, evidence_table
from audit.checks.framework.samples import Backtested
from audit.common import prose
from audit.diagnostics.biased_segments import BOUNDED_ROWS, LEVELLED_ROWS, BiasedSegment, biased_segments
from audit.formula.syntax import quote
from audit.plots import marks
from audit.records.figures import Figure, Panel
from audit.records.findings import Status
from audit.tables.table import Labels

_NOTED_P = 0.05  # for a column that was declared


def measure(subject: Backtested) -> list[BiasedSegment] | Skip:
    backtests = subject.backtests
    found = [segment for each in backtests for segment in biased_segments(each, subject.plan, len(backtests))]
    return found or Skip("There are too few rows or columns to form groups.")


def _figure(segments: list[BiasedSegment]) -> Figure:
    layers = [
        marks.upright(),
        marks.intervals([each.in_sds for each in segments], [2 * each.gap.se / each.sd for each in segments]),
    ]
    names = [segment.condition for segment in segments]
    return Figure(
        name="weak-segments",
        title="Bias by segment",
        look_for="An unbiased segment's interval spans zero.",
        shows=f"These are the {len(segments)} most biased of many.",
        panels=[Panel(x_label="Observed minus predicted, in residual SD", categories=names, layers=layers)],
    )


def _is_material(segment: BiasedSegment, thresholds: Thresholds) -> bool:
    # Bounds are chosen to make the bias look its worst, and levels are not.
    in_sds = thresholds["warn"] * (1 if segment.column else 1.5)
    ratio = math.sqrt(thresholds["ratio"]) if segment.is_declared else thresholds["ratio"]
    broad = segment.is_declared or segment.share >= thresholds["share"]
    if broad and (abs(segment.in_sds) >= in_sds or segment.gap.ratio >= ratio):
        return True
    return abs(segment.in_sds) >= 4 * in_sds or segment.gap.ratio >= ratio ** (1 if segment.column else 2)


def _worst(segments: list[BiasedSegment], thresholds: Thresholds) -> BiasedSegment | None:
    """The clearest of the material ones, or failing those of the biased."""
    biased = [segment for segment in segments if segment.p_value < thresholds["p"]]
    return min(biased, key=lambda segment: not _is_material(segment, thresholds), default=None)


def _in_words(segment: BiasedSegment) -> str:
    gap = segment.gap
    size = f"{abs(segment.in_sds):.2f} residual SD {'more' if segment.in_sds > 0 else 'less'}"
    if gap.ratio > 1:
        size = f"{prose.number(gap.actual / gap.expected, 3)} times as much"
    expected, actual = (prose.number(mean) for mean in (gap.expected, gap.actual))
    expected, actual = (expected, actual) if expected != actual else prose.told_apart(gap.expected, gap.actual)
    return (
        f"{segment.where}, where {segment.condition} ({prose.percent(segment.share)} of rows), predictions average "
        f"{expected}, and the outcome {actual}: {size} (adjusted {prose.p_value(segment.p_value)})."
    )


def judge(segments: list[BiasedSegment], thresholds: Thresholds) -> Judgement:
    worst = _worst(segments, thresholds)
    noted = [each for each in segments if each.is_declared and each.p_value < _NOTED_P]
    declared = min(noted, key=lambda each: each.p_value, default=None)
    named = list(filter(None, (worst, None if worst and worst.is_declared else declared)))
    if not named:
        columns = prose.listing(dict.fromkeys(each.column for each in segments if each.is_declared), word="or")
        return Judgement(
            "pass",
            f"No level or band of {columns + ', or of another column,' if columns else 'a column'} is clearly biased.",
            value=0,
        )
    first = named[0]
    alike = [each for each in segments if each.where == first.where]
    evidence = evidence_table(
        "Predictions by segment",
        {"Segment": "text", "Rows": "percent", "Predicted": "number", "Actual": "number", "Adjusted p": "p"},
        [(each.condition, each.share, each.gap.expected, each.gap.actual, each.p_value) for each in alike],
    )
    status: Status = "warn" if worst and _is_material(worst, thresholds) else "info"
    return Judgement(
        status,
        " ".join(map(_in_words, named)),
        "Find what the model misses for that group." if status == "info" and declared else "",
        abs(first.in_sds),
        {"share": first.share},
        evidence,
        [_figure(alike)],
        cause="a group that is predicted badly",
        symptom_of="discrimination" if first.is_new and not first.is_declared else "",
        is_root=first.is_new,
    )


def fixes(subject: Backtested, segments: list[BiasedSegment], thresholds: Thresholds) -> Iterator[Remedy[Backtested]]:
    """A declared column may be one that a model must not use."""
    if (worst := _worst(segments, thresholds)) and not (worst.is_new or worst.is_declared):
        table = subject.backtests[0].predictions.sample.frame.table
        factor = (
            quote(worst.column) if isinstance(table.columns.get(worst.column), Labels) else f"C({quote(worst.column)})"
        )
        yield from filter(None, [subject.with_term(factor if worst.column else f"I({worst.condition})")])


CHECK: Check[Backtested, list[BiasedSegment]] = Check(
    name="weak-segments",
    question="Is some part of the data predicted badly?",
    fault="some groups of rows are predicted badly",
    rule="Looks for groups of rows that are predicted too high or too low, on held-out rows, a test file or a "
    "night. It tries each level of a factor, bands of each numeric column, and ranges of two columns "
    "together. A group's bias must differ from the overall bias, at a Bonferroni-adjusted p < {p:g}. "
    "Warns when a level with {share:.0%} of the rows is off by {warn:g} residual standard deviations. A "
    "band or range must be off by 1.5 times that, and a smaller group by four times. For rates and "
    "amounts it also warns when actual and predicted differ by a factor of {ratio:g}; for a small band or"
    " range, by the square of that. A --segment column is tested separately. It warns at the square root "
    f"of that factor, and is info from p < {_NOTED_P}. The search uses a sample of at most "
    f"{BOUNDED_ROWS:,} rows, or {LEVELLED_ROWS:,} for the levels of a rate.",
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
