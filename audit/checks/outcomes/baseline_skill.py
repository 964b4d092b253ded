import math
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.subject import Subject
from audit.common import prose

_MEAN = "the training mean"
# With fewer rows, held-out error is too noisy to outweigh terms that are jointly significant.
_SETTLED_FROM = 50
_STRICTER_FROM = 200


@dataclass(frozen=True)
class Skill:
    loss_name: str
    loss: float
    baseline: str
    baseline_loss: float
    z: float  # of the model's lead over the baseline
    overall_p: float  # that every slope is zero
    rows: int
    for_prediction: bool
    has_terms: bool
    recalibrated: float  # the loss of a given model, once its overall level is right


def measure(subject: Subject) -> Skill | Skip:
    has_mean = np.isfinite(subject.naive_held_out.predicted)
    model = subject.held_out.where(has_mean)
    if model.n < 3:
        return Skip("The rows are too few for a naive forecast.", "inconclusive")
    naive = subject.naive_held_out.where(has_mean)
    name = _MEAN
    own = np.full(subject.sample.n, np.nan)
    own[model.positions] = model.predicted
    last_values = subject.naive.last_value(own)
    if last_values is not None and (last := model.instead(last_values)).mean_loss < naive.mean_loss:
        naive = last
        name = "the last value"
    if not naive.mean_loss > 0:
        return Skip("The response does not vary on the held-out rows.", "inconclusive")
    chances = model.lead_z(naive), subject.overall_p
    predicts = subject.plan.purpose == "prediction"
    return Skill(
        model.loss.name if subject.model.is_given else f"held-out {model.loss.name}",
        model.error,
        name,
        naive.error,
        *chances,
        model.n,
        predicts,
        bool(subject.model.design.terms),
        model.recalibrated.error if subject.model.is_given else math.inf,
    )


def judge(skill: Skill, thresholds: Thresholds) -> Judgement:
    ratio = skill.loss / skill.baseline_loss
    numbers = {"loss": skill.loss, "baseline_loss": skill.baseline_loss}
    losses = "{} against {}".format(*prose.told_apart(skill.loss, skill.baseline_loss))
    significant = skill.overall_p <= (0.05 if skill.rows < _STRICTER_FROM else 0.01)
    by_chance = skill.baseline == _MEAN and not significant and skill.z < (1 if math.isnan(skill.overall_p) else 2)
    if ratio < thresholds["warn"] and not by_chance and skill.has_terms:
        gap = f"{prose.percent(abs(1 - ratio))} {'below' if ratio < 1 else 'above'}"
        return Judgement(
            "pass",
            f"{prose.capitalised(skill.loss_name)} is {gap} that of {skill.baseline}: {losses}.",
            "",
            ratio,
            numbers,
        )
    verb = (
        "predicts no better than" if ratio >= 1 else "does not clearly beat" if by_chance else "gains too little over"
    )
    consequence = f"The model {verb} {skill.baseline}: {skill.loss_name} is {losses}."
    if not skill.has_terms:
        consequence = "The model has no predictor, so it is the naive baseline itself and tells no rows apart."
    if not skill.for_prediction:
        return Judgement("info", consequence, "Do not use it to predict.", ratio, numbers)
    if significant and skill.rows < _SETTLED_FROM and ratio >= 1 and skill.z > -2:
        caveat = (
            f" Yet its terms are jointly significant, and {prose.count(skill.rows, 'held-out row')} cannot settle it."
        )
        return Judgement("inconclusive", consequence + caveat, "", ratio, numbers)
    cause = "calibration" if skill.recalibrated < skill.baseline_loss else ""
    return Judgement("warn", consequence, CHECK.remedy, ratio, numbers, symptom_of=cause)


CHECK: Check[Subject, Skill] = Check(
    name="baseline-skill",
    question="Does it beat a naive forecast?",
    fault="the model predicts no better than a simple guess",
    rule="Compares the held-out loss with that of a simple guess: the training mean or, for a time series, the"
    " last value. Warns when the ratio is {warn:g} or more, when the lead could be chance, or when the "
    f"model has no predictor. With under {_SETTLED_FROM} held-out rows and significant terms, an unclear "
    "result is inconclusive. For inference it is only info.",
    remedy="Find better predictors, or use the baseline.",
    value="the ratio of the model's held-out loss to the baseline's",
    needs=(needs.predictions,),
    measure=measure,
    judge=judge,
    thresholds={"warn": 1.0},
    may_follow=("influence", "linearity", "structural-break"),
)
