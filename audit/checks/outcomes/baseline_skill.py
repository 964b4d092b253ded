from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.subject import JointTest, Subject
from audit.common import prose

_MEAN = "the training mean"
_MODEST_R2 = 0.10


@dataclass(frozen=True)
class Skill:
    loss_name: str
    loss: float
    baseline: str
    baseline_loss: float
    z: float  # of the model's lead over the baseline
    overall_p: float  # that every slope is zero
    modest_p: float  # that terms with a modest R² would look as weak as these
    rows: int
    for_prediction: bool


def measure(subject: Subject) -> Skill | Skip:
    model = subject.held_out
    naive = model.instead(subject.naive.held_out)
    name = _MEAN
    own = np.full(subject.sample.n, np.nan)
    own[model.positions] = model.predicted
    last_values = subject.naive.last_value(own)
    if last_values is not None and (last := model.instead(last_values)).mean_loss < naive.mean_loss:
        naive = last
        name = "the last value"
    if not naive.mean_loss > 0:
        return Skip("The response does not vary on the held-out rows.", "inconclusive")
    joint = subject.joint_test
    chances = model.lead_z(naive), joint.p_value, _modest_p(subject, joint)
    predicts = subject.plan.purpose == "prediction"
    return Skill(model.loss.name, model.error, name, naive.error, *chances, model.n, predicts)


def _modest_p(subject: Subject, joint: JointTest) -> float:
    """From the noncentral chi-square. NaN for a model that has no overall test."""
    rate = float(subject.naive.y.mean())
    rows = subject.sample.n * (4 * rate * (1 - rate) if subject.family.binary else 1)
    df = max(joint.df, 1)
    statistic = special.chdtri(df, max(joint.p_value, 1e-100))
    return float(special.chndtr(statistic, df, rows * _MODEST_R2 / (1 - _MODEST_R2)))


def judge(skill: Skill, thresholds: Thresholds) -> Judgement:
    ratio = skill.loss / skill.baseline_loss
    numbers = {"loss": skill.loss, "baseline_loss": skill.baseline_loss}
    losses = f"{prose.number(skill.loss, 4)} against {prose.number(skill.baseline_loss, 4)}"
    by_chance = skill.baseline == _MEAN and skill.overall_p > 0.05 and skill.z < 1
    if ratio < thresholds["warn"] and not by_chance:
        gap = f"{prose.percent(abs(1 - ratio))} {'below' if ratio < 1 else 'above'}"
        return Judgement(
            "pass", f"Held-out {skill.loss_name} is {gap} that of {skill.baseline}: {losses}.", "", ratio, numbers
        )
    verb = "predicts no better than" if ratio >= 1 else "does not clearly beat"
    if ratio < 1 and not by_chance:
        verb = "gains too little over"
    consequence = f"The model {verb} {skill.baseline}: held-out {skill.loss_name} is {losses}."
    if not skill.for_prediction:
        return Judgement("info", consequence, "Do not use it to predict.", ratio, numbers)
    if (ratio >= 1 or by_chance) and _unsettled(skill, ratio):
        caveat = f" But {prose.count(skill.rows, 'held-out row')} cannot settle it."
        return Judgement("inconclusive", consequence + caveat, "", ratio, numbers)
    return Judgement("warn", consequence, CHECK.remedy, ratio, numbers)


def _unsettled(skill: Skill, ratio: float) -> bool:
    if skill.baseline != _MEAN:
        return skill.z > -2
    may_have_skill = skill.overall_p < 0.05 or skill.modest_p > 0.02
    return may_have_skill and (skill.z > -2 or ratio < 1.25)


CHECK: Check[Subject, Skill] = Check(
    name="baseline-skill",
    question="Does it beat a naive forecast?",
    rule="Compares held-out loss with the training mean's and, over time, with the last value's. Warns when the "
    "ratio is {warn:g} or more, or the lead is within chance. Inconclusive when the shortfall is small and the terms "
    f"are jointly significant, or the rows are too few to rule out an R² of {_MODEST_R2:g}. It only informs when the "
    "purpose is inference.",
    remedy="Find better predictors, or use the baseline.",
    value="the ratio of the model's held-out loss to the baseline's",
    needs=(
        needs.that(lambda subject: subject.model.design.terms, "A model with no terms is the baseline."),
        needs.predictions,
    ),
    measure=measure,
    judge=judge,
    thresholds={"warn": 1.0},
    may_follow=("overfit", "unit-root", "structural-break"),
)
