import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table, grade
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats, Ints, Mask
from audit.diagnostics.root_causes import reshaped_residuals
from audit.formula.syntax import Name
from audit.plots import marks
from audit.records.figures import Figure, Panel
from audit.tables.table import Labels

# Coarse segments have the power for a broad bias, and fine ones do not straddle a narrow one.
_SEGMENTS = (6, 14)
_SMALLEST_SHARE = 0.02
_FEWEST_ROWS = 15
_TESTED = 6
_FITTED_ROWS = 2_000


@dataclass(frozen=True)
class Segment:
    name: str
    share: float
    bias: float  # the mean of observed less predicted
    relative_bias: float  # in residual standard deviations
    error_ratio: float
    reach: float  # two standard errors of the relative bias
    p_value: float = 1.0
    left_by_shape: float = 1.0  # the share of the bias that is left once missed shapes are allowed for


@dataclass(frozen=True)
class Segments:
    worst: list[Segment]
    count: int
    caveat: str


def measure(subject: Fitted) -> Segments | Skip:
    found = list(_segments(subject))
    if not found:
        return Skip("No level or segment has enough rows to judge.", "inconclusive")
    found.sort(key=lambda entry: -abs(entry[0].relative_bias) / max(entry[0].reach, 1e-12))
    # Each partition gets an equal share of the false alarms, so that fine ones do not drown a short factor.
    sizes = Counter(id(codes) for _, codes, _ in found)
    worst = [_tested(subject, s, codes == code, len(sizes) * sizes[id(codes)]) for s, codes, code in found[:_TESTED]]
    return Segments(worst, len(found), subject.fit.subsample.caveat)


def _segments(subject: Fitted) -> Iterator[tuple[Segment, Ints, int]]:
    """Each sizeable segment, with its partition and its code there."""
    fit = subject.fit
    subsample = subject.fit.subsample
    scored = np.isfinite(fit.held_out_mean[subsample.positions])
    gaps = subsample.y - np.where(scored, fit.held_out_mean[subsample.positions], subsample.mu)
    weights = subsample.weights * scored
    variances = fit.family.variance(subsample.mu)
    squares = weights * gaps**2 / variances
    noise = squares.sum() / weights.sum()
    total = scored.sum()
    for codes, names in _partitions(subject) if noise > 0 else ():
        rows, weight, gap, variance, square = (
            np.bincount(codes, values, len(names))
            for values in (scored, weights, weights * gaps, weights * variances, squares)
        )
        for code in np.flatnonzero((rows >= max(_FEWEST_ROWS, _SMALLEST_SHARE * total)) & (rows < total)):
            bias = gap[code] / weight[code]
            ratio = math.sqrt(square[code] / weight[code] / noise)
            spread = math.sqrt(variance[code] / weight[code] * (1 if fit.family.binary else noise))
            reach = 2 * ratio / math.sqrt(rows[code])
            yield Segment(names[code], rows[code] / total, bias, bias / spread, ratio, reach), codes, int(code)


def _tested(subject: Fitted, segment: Segment, members: Mask, tried: int) -> Segment:
    """On the fit itself, since held-out errors share the noise of the coefficients."""
    addition = subject.fit.subsample.working.add(members[None].astype(float))
    p_value = min(1.0, addition.p_value * tried)
    left = 1.0
    if p_value < 0.05 and (reshaped := reshaped_residuals(subject.fit)) is not None:
        left = float(np.linalg.norm(addition.q @ reshaped) / np.linalg.norm(addition.effects))
    return replace(segment, p_value=p_value, left_by_shape=left)


def _partitions(subject: Fitted) -> Iterator[tuple[Ints, list[str]]]:
    """The levels of every candidate's factors, then k-means segments of this one's numeric predictors."""
    fit = subject.fit
    frame = subject.fit.sample.frame
    rows = fit.sample.in_table(fit.subsample.positions)
    designs = (fit.design, *(peer.design for peer in subject.peers))
    columns = {part.variable.columns[0] for design in designs for part in design.parts if part.variable.levels}
    for column in sorted(columns):
        if column in frame.table.labels or isinstance(frame.table.columns[column], Labels):
            labels = frame.labels(Name(column))
            yield labels.codes[rows] + 1, [f"{column} is {level}" for level in ("missing", *labels.levels)]
    numeric = [term for term in fit.design.terms if term.kind == "number" and np.ptp(fit.subsample.x[term.columns[0]])]
    if numeric:
        x = fit.subsample.x[[term.columns[0] for term in numeric]]
        names = [term.name for term in numeric]
        # Clipping denies outliers a segment.
        z = ((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)).clip(-3, 3).T
        for count in _SEGMENTS:
            if len(z) >= count * _FEWEST_ROWS:
                codes, centres = _k_means(z, count)
                early = x[:, :_FITTED_ROWS], codes[:_FITTED_ROWS]
                yield codes, [_described(early[0][:, early[1] == k], centres[k], names) for k in range(count)]


def _k_means(z: Floats, count: int) -> tuple[Ints, Floats]:
    """A few of Lloyd's steps from the first rows, which are in seeded order."""
    early = z[:_FITTED_ROWS]
    centres = z[:count]

    def nearest(points: Floats) -> Ints:
        return np.asarray((points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1))

    for _ in range(10):
        members = nearest(early) == np.arange(count)[:, None]
        centres = members @ early / members.sum(axis=1, keepdims=True).clip(1)
    return nearest(z), centres


def _described(members: Floats, centre: Floats, names: list[str]) -> str:
    """By the two predictors on which a segment is least ordinary."""
    traits = np.argsort(-np.abs(centre))[: 2 if members.size else 0]
    middles = {names[j]: float(np.sort(members[j])[members.shape[1] // 2]) for j in traits}
    return prose.listing(f"{name} is near {prose.number(middle)}" for name, middle in middles.items())


def _figure(segments: list[Segment]) -> Figure:
    layers = [marks.upright(), marks.intervals([s.relative_bias for s in segments], [s.reach for s in segments])]
    names = [segment.name for segment in segments]
    return Figure(
        name="weak-segments",
        title="Held-out bias by segment",
        look_for="An unbiased segment's interval spans zero.",
        shows=f"Of the {len(segments)} most biased, {sum(abs(s.relative_bias) > s.reach for s in segments)} miss it.",
        panels=[Panel(x_label="Observed less predicted, in residual SD", categories=names, layers=layers)],
    )


def judge(segments: Segments, thresholds: Thresholds) -> Judgement:
    biased = [segment for segment in segments.worst if segment.p_value < thresholds["p"]]
    sizeable = [segment for segment in biased if segment.share >= thresholds["share"]]
    if not biased:
        consequence = f"None of {segments.count:,} levels and segments is clearly biased.{segments.caveat}"
        return Judgement("pass", consequence, value=0)
    worst = max(sizeable or biased, key=lambda segment: abs(segment.relative_bias))
    value = abs(worst.relative_bias)
    status = grade(value, thresholds) if sizeable else "info"
    consequence = (
        f"Where {worst.name} ({prose.percent(worst.share)} of rows), held-out predictions are too "
        f"{'low' if worst.bias > 0 else 'high'} by {prose.number(abs(worst.bias))} on average, or {value:.2f} "
        f"residual SD.{segments.caveat}"
    )
    evidence = evidence_table(
        "Held-out error by segment",
        {"Segment": "text", "Rows": "percent", "Bias": "number", "Error ratio": "number", "p": "p"},
        [(s.name, s.share, s.bias, s.error_ratio, s.p_value) for s in segments.worst],
    )
    action = "" if status == "info" else CHECK.remedy
    figures = [_figure(segments.worst)]
    cured = {"linearity": worst.left_by_shape < 0.5}
    return Judgement(status, consequence, action, value, {"share": worst.share}, evidence, figures, cured_by=cured)


CHECK: Check[Fitted, Segments] = Check(
    name="weak-segments",
    question="Is some part of the data predicted badly?",
    rule=f"Takes held-out bias by level of every candidate's factors, and in {_SEGMENTS[0]} and {_SEGMENTS[1]} k-means "
    "segments of the standardised predictors, at Bonferroni p < {p:g}. Warns when a segment of {share:.0%} of the rows "
    "is off by {warn:g} residual standard deviations. Large files are judged on a seeded sample.",
    remedy="Add a term or an interaction for that segment, or keep it out of the model's use.",
    value="the largest bias, in residual standard deviations",
    needs=(
        needs.refitting,
        needs.predictions,
    ),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "share": 0.05, "warn": 0.25},
    may_follow=("linearity", "structural-break", "unit-root"),
    powered_from=100,
)
