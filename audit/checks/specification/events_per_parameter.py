from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose


@dataclass(frozen=True)
class Events:
    rarer: int
    parameters: float


def measure(subject: Fitted) -> Events | Skip:
    fit = subject.fit
    parameters = fit.parameters - fit.spans_constant
    if not fit.family.events or parameters < 1e-6:
        return Skip("It applies to a two-valued response with predictors.")
    if fit.penalised:
        return Skip("The penalty guards against too few events.")
    trials = fit.sample.trials if fit.family.grouped else np.ones(fit.n)
    return Events(round(min(float(trials @ fit.y), float(trials @ (1 - fit.y)))), parameters)


def judge(events: Events, thresholds: Thresholds) -> Judgement:
    each = events.rarer / events.parameters
    consequence = (
        f"The rarer outcome has {prose.count(events.rarer, 'case')}, or {prose.number(each)} for each parameter"
    )
    if each >= thresholds["warn"]:
        return Judgement("pass", f"{consequence}.", "", 1 / each, {"events_per_parameter": each})
    consequence += ": too few for stable estimates, which will tend to be too large."
    return Judgement("warn", consequence, CHECK.remedy, 1 / each, {"events_per_parameter": each}, cause="few events")


CHECK: Check[Fitted, Events] = Check(
    name="events-per-parameter",
    question="Are there enough events for so many coefficients?",
    fault="there are too few events for so many coefficients",
    rule="Warns when the rarer outcome has fewer than {warn:g} cases for each parameter besides the intercept.",
    remedy="Use fewer terms or a penalty, or gather more events.",
    value="parameters per event",
    needs=(needs.a_fit,),
    measure=measure,
    judge=judge,
    thresholds={"warn": 10},
    voids=("penalty-sensitivity",),
)
