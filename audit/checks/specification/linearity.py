from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table, grade
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.departures import CROSSED_TERMS, CURVED_TERMS, Departure, departures, with_plain_remedy
from audit.diagnostics.root_causes import shape_gain_kept
from audit.fitting.fit import Fit
from audit.fitting.refitting.subsample import SUBSAMPLE_ROWS
from audit.plots.partial import partial_figure
from audit.records.figures import Figure


@dataclass(frozen=True)
class Shape:
    departures: list[Departure]
    gain_kept: float  # without the unusual rows
    loss_name: str
    caveat: str
    figures: list[Figure]


def measure(subject: Fitted) -> Shape | Skip:
    fit = subject.fit
    if fit.subsample.rows - len(fit.subsample.working.q) < 10:
        return Skip("There are too few residual degrees of freedom to try curves.", "inconclusive")
    found = departures(subject.fit)
    if not found:
        return Skip("The terms leave no room for a curve.")
    found = [with_plain_remedy(fit, d) if place < 3 and d.p_value < 0.05 else d for place, d in enumerate(found)]
    return Shape(
        found, shape_gain_kept(subject.fit), fit.subsample.loss.name, fit.subsample.caveat, _figures(fit, found)
    )


def _figures(fit: Fit, found: list[Departure]) -> list[Figure]:
    slopes = [d.curved for d in found if d.curved is not None and len(d.curved.columns) == 1]
    return [partial_figure(fit, term) for term in slopes[:1] if fit.estimated[term.columns[0]]]


def judge(shape: Shape, thresholds: Thresholds) -> Judgement:
    significant = [departure for departure in shape.departures if departure.p_value < thresholds["p"]]
    numbers = {"p_value": min(departure.p_value for departure in shape.departures)}
    if not significant:
        consequence = "No curve or leading interaction improves clearly on the formula." + shape.caveat
        return Judgement("pass", consequence, value=0, numbers=numbers, figures=shape.figures)
    worst = max(significant, key=lambda departure: departure.gain)
    status = grade(worst.gain, thresholds)
    gain = worst.gain
    consequence = (
        f"The formula misses {worst.what} ({prose.p_value(worst.p_value)}): allowing for it would cut the held-out "
        f"{shape.loss_name} by {'only ' if status == 'info' else 'about '}{prose.percent(gain)}.{shape.caveat}"
    )
    evidence = evidence_table(
        "What the formula misses",
        {"Departure": "text", "p": "p", "Fall in loss": "percent", "Remedy": "text"},
        [(f"A{d.what[1:]}", d.p_value, d.gain, d.suggestion) for d in significant],
    )
    action = "" if status == "info" else worst.suggestion
    cured = {"influence": shape.gain_kept < 0.5 and shape.gain_kept * gain < thresholds["warn"]}
    return Judgement(status, consequence, action, gain, numbers, evidence, shape.figures, worst.what, cured)


CHECK: Check[Fitted, Shape] = Check(
    name="linearity",
    question="Does the formula have the right shape?",
    rule=f"Tries a spline in the fitted values and in each of up to {CURVED_TERMS} numeric variables, and interactions "
    f"among the {CROSSED_TERMS} strongest terms, on a seeded sample of at most {SUBSAMPLE_ROWS:,} rows. "
    "The gate is a classical and a robust Wald test, both at Bonferroni p < {p:g}. Warns when the estimated held-out "
    "loss would fall by {warn:.0%}, and fails at {fail:.0%}.",
    remedy="Add the suggested term or transformation, and audit both as candidates.",
    value="the relative fall in held-out loss",
    needs=(needs.refitting,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 0.02, "fail": 0.10},
    may_follow=("influence", "unit-root"),
    powered_from=100,
)
