from dataclasses import dataclass

from audit import prose
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.subject import Subject, all_columns
from audit.fitting.heldout import last_value


@dataclass(frozen=True)
class Skill:
    loss_name: str
    loss: float
    baseline: str
    baseline_loss: float
    z: float  # of the model's lead over the baseline
    overall_p: float  # that every slope is zero; 1 against the last value
    rows: int
    for_prediction: bool


def measure(subject: Subject) -> Skill | Skip:
    fit = subject.fit
    if not fit.design.terms:
        return Skip("A model with no terms is the baseline.")
    if skip := subject.lacks_held_out():
        return skip
    model, naive, name = fit.held_out, fit.naive, "the training mean"
    overall_p = fit.inference.test_columns(all_columns(fit.design.terms), "classical")
    last_values = last_value(fit.problem, fit.family.link.mean(fit.held_out_eta))
    if last_values is not None and (last := fit.errors_of(last_values)).mean_loss < naive.mean_loss:
        naive, name, overall_p = last, "the last value", 1.0
    if not naive.mean_loss > 0:
        return Skip("The response does not vary on the held-out rows.", "inconclusive")
    lead = naive.losses - model.losses
    z = model.mean(lead) / max(model.standard_error(lead), 1e-300)
    predicts = subject.plan.purpose == "prediction"
    return Skill(model.loss_name, model.loss, name, naive.loss, z, overall_p, len(model.y), predicts)


def judge(skill: Skill, thresholds: Thresholds) -> Judgement:
    ratio = skill.loss / skill.baseline_loss
    numbers = {"loss": skill.loss, "baseline_loss": skill.baseline_loss}
    losses = f"{prose.number(skill.loss, 4)} against {prose.number(skill.baseline_loss, 4)}"
    chance = skill.overall_p > 0.05 and skill.baseline == "the training mean" and skill.z < 1
    if ratio < thresholds["warn"] and not chance:
        consequence = (
            f"Held-out {skill.loss_name} is {prose.percent(1 - ratio)} below that of {skill.baseline}: {losses}."
        )
        return Judgement("pass", consequence, "", ratio, numbers)
    consequence = f"The model predicts no better than {skill.baseline}: held-out {skill.loss_name} is {losses}."
    if not skill.for_prediction:
        return Judgement("info", consequence, "Do not use it to predict.", ratio, numbers)
    lucky_baseline = skill.overall_p < 0.05 or (skill.baseline == "the last value" and skill.z > -1)
    if lucky_baseline and skill.z > -2:
        caveat = f" But {prose.count(skill.rows, 'held-out row')} cannot settle it."
        return Judgement("inconclusive", consequence + caveat, "", ratio, numbers)
    return Judgement("warn", consequence, CHECK.remedy, ratio, numbers)


CHECK: Check[Subject, Skill] = Check(
    name="baseline-skill",
    question="Does it beat a naive forecast?",
    rule="Compares held-out loss with the training mean's and, over time, with the last value's. Warns when the "
    "ratio is {warn:g} or more, or the lead is within chance. Inconclusive when the terms are jointly significant "
    "and the shortfall is within chance. It only informs when the purpose is inference.",
    remedy="Find better predictors, or use the baseline.",
    value="the ratio of the model's held-out loss to the baseline's",
    measure=measure,
    judge=judge,
    thresholds={"warn": 1.0},
    may_follow=("overfit", "unit-root"),
)
