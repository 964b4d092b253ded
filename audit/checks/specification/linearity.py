from collections.abc import Iterator
from dataclasses import dataclass

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Remedy, Skip, Thresholds, evidence_table, grade
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.diagnostics.changes import ENOUGH, NEARLY, changes_for, transformed_responses
from audit.diagnostics.departures import CROSSED_TERMS, CURVED_TERMS, EXACT_UP_TO, Departure, departures
from audit.fitting.fit import Fit
from audit.fitting.refitting.subsample import SUBSAMPLE_ROWS
from audit.plots.partial import partial_figure
from audit.records.figures import Figure

_OF_EXPLAINED = 5
_ROUNDS = 5
_DEPARTURES_A_ROUND = 3
_WIDE_DESIGN = 200  # columns, from which each refit is slow


@dataclass(frozen=True)
class Shape:
    departures: list[Departure]
    gains: list[float]  # for each: the estimated relative fall in held-out loss
    skill: float  # the share of the naive forecast's loss that the model removes
    for_prediction: bool
    caveat: str
    figures: list[Figure]


def measure(subject: Fitted) -> Shape | Skip:
    fit = subject.fit
    if fit.df_resid < 3:
        return Skip("There are too few residual degrees of freedom to try curves.", "inconclusive")
    if not (found := departures(fit)):
        return Skip("No curve can be added to these terms.")
    naive = subject.naive_held_out.error
    skill = max(1 - fit.held_out.error / naive, 0.0) if naive > 0 else 0.0
    gains = [fit.subsample.gain(departure.saving) for departure in found]
    return Shape(found, gains, skill, subject.plan.purpose == "prediction", fit.subsample.caveat, _figures(fit, found))


def _figures(fit: Fit, found: list[Departure]) -> list[Figure]:
    slopes = [each.terms[0] for each in found if len(each.terms) == 1 and len(each.terms[0].columns) == 1]
    return [partial_figure(fit, term) for term in slopes[:1] if fit.estimated[term.columns[0]]]


def _material_gain(shape: Shape, thresholds: Thresholds) -> float:
    """Where noise is nearly all of the loss, a gain is set against what the model explains."""
    explained = shape.skill / max(1 - shape.skill, 1e-9)
    return thresholds["warn"] * (min(1, _OF_EXPLAINED * explained) if shape.for_prediction else 1)


def judge(shape: Shape, thresholds: Thresholds) -> Judgement:
    significant = [
        (each, gain) for each, gain in zip(shape.departures, shape.gains, strict=True) if each.p_value < thresholds["p"]
    ]
    numbers = {"p_value": min(departure.p_value for departure in shape.departures)}
    if not significant:
        consequence = "No curve or leading interaction improves clearly on the formula." + shape.caveat
        return Judgement("pass", consequence, value=0, numbers=numbers, figures=shape.figures)
    gain = max(gain for _, gain in significant)
    # A term says more than the fitted values do.
    worst, _ = max(significant, key=lambda entry: entry[1] * (1 if entry[0].terms else NEARLY**2))
    status = grade(gain, {**thresholds, "warn": max(_material_gain(shape, thresholds), 1e-9)})
    ending = ", but allowing for it would gain little" if status == "info" else ""
    consequence = f"The formula misses {worst.what} (adjusted {prose.p_value(worst.p_value)}){ending}.{shape.caveat}"
    evidence = evidence_table(
        "What the formula misses",
        {"Departure": "text", "Adjusted p": "p", "Estimated fall in loss": "percent"},
        [(prose.capitalised(each.what), each.p_value, gain) for each, gain in significant],
    )
    return Judgement(status, consequence, "", gain, numbers, evidence, shape.figures, worst.what)


def fixes(subject: Fitted, shape: Shape, thresholds: Thresholds) -> Iterator[Remedy[Fitted]]:
    """One change at a time, each the plainest that does nearly as well as the best, for as long as they gain."""
    worth_giving = _material_gain(shape, thresholds) / 4
    costly = subject.fit.penalised or subject.fit.design.width > _WIDE_DESIGN
    fit = subject.fit
    gained = 0.0
    for _ in range(2 if costly else _ROUNDS):
        clear = [each for each in departures(fit) if each.p_value < 0.05 and each.terms] or departures(fit)
        shapes = [change for each in clear[: 1 if costly else _DEPARTURES_A_ROUND] for change in changes_for(fit, each)]
        trials = subject.tried(list({str(each): each for each in (*transformed_responses(fit), *shapes)}.values()))
        best = max((trial.gain for trial in trials), default=0.0)
        if best <= gained + worth_giving / 2:
            return
        for trial in trials:
            if trial.gain - gained >= NEARLY * (best - gained):
                break
            if trial.gain >= max(gained + ENOUGH * (best - gained), worth_giving):
                yield subject.remedy(trial)
        fit = trial.fit
        gained = trial.gain
        if gained >= worth_giving:
            yield subject.remedy(trial, partly=True)


CHECK: Check[Fitted, Shape] = Check(
    name="linearity",
    question="Does the formula have the right shape?",
    fault="the formula has the wrong shape",
    rule=f"Tries to improve the formula, on a sample of at most {SUBSAMPLE_ROWS:,} rows. It adds a curve in the"
    f" fitted values, a curve in each of up to {CURVED_TERMS} numeric variables, and interactions among "
    f"the {CROSSED_TERMS} strongest terms. The F test must give a Bonferroni-adjusted p < {{p:g}}. With over"
    f" {EXACT_UP_TO} residual degrees of freedom, a robust Wald test must agree. Warns when the held-out "
    f"loss would fall by {{warn:.0%}}. For prediction, it also warns when the fall is {_OF_EXPLAINED} times "
    "that share of what the model explains. Fails when the loss would fall by {fail:.0%}.",
    remedy="Logarithms, squares, splines and interactions are refitted on the folds, and the plainest that helps is "
    "given as a formula. Audit it beside yours.",
    value="the estimated relative fall in held-out loss",
    needs=(needs.refitting,),
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 0.02, "fail": 0.10},
    fixes=fixes,
    no_fix="Logarithms, squares, splines and interactions were tried, and none predicts held-out rows better. Look at "
    "the plots, and for a missing column.",
    may_follow=("influence", "structural-break"),
    powered_from=100,
)
