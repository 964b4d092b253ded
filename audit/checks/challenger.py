from dataclasses import dataclass

import numpy as np

from audit import prose
from audit.arrays import Floats, Ints
from audit.checks.losses import lead_z
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds
from audit.checks.subject import Subject
from audit.fitting.blocks import cores
from audit.fitting.fit import Fit
from audit.fitting.heldout import Errors

_MOST_ROWS = 5_000
_TREES = 60


@dataclass(frozen=True)
class Contest:
    loss_name: str
    model: float
    forest: float
    z: float
    sampled: bool


def measure(subject: Subject) -> Contest | Skip:
    fit = subject.fit
    if not subject.plan.challenger:
        return Skip("No challenger was asked for.")
    if not fit.design.terms:
        return Skip("A forest needs a predictor.")
    if skip := subject.lacks_held_out():
        return skip
    probe = fit.probe
    positions, y, weights = probe.positions[:_MOST_ROWS], probe.y[:_MOST_ROWS], probe.weights[:_MOST_ROWS]
    predicted = _held_out_forest(fit, positions, y, weights)
    rows = fit.scored[positions] & np.isfinite(predicted)
    own = fit.family.link.mean(fit.held_out_eta[positions])
    model, rival = (Errors.on(rows, y, values, weights, fit.family.binary) for values in (own, predicted))
    return Contest(model.loss_name, model.loss, rival.loss, lead_z(rival, model), len(y) < fit.n)


def _held_out_forest(fit: Fit, positions: Ints, y: Floats, weights: Floats) -> Floats:
    from sklearn.ensemble import RandomForestRegressor

    x = fit.probe.x[:, : len(y)]
    if fit.problem.offset is not None:
        x = np.vstack([x, fit.problem.offset[positions]])
    # Trees work in single precision, which would merge timestamps.
    x = ((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True).clip(1e-300)).T
    folds, predicted = fit.problem.folds.of_row[positions], np.full(len(y), np.nan)
    leaf = 10 if fit.family.binary else 3
    forest = RandomForestRegressor(
        _TREES, min_samples_leaf=leaf, max_features=0.6, random_state=fit.sample.seed, n_jobs=cores()
    )
    for training, fold in fit.problem.folds.splits():
        seen, unseen = np.isin(folds, training), folds == fold
        if seen.any() and unseen.any():
            trees = forest.fit(x[seen], y[seen], sample_weight=weights[seen]).estimators_
            predicted[unseen] = np.mean([tree.predict(x[unseen]) for tree in trees], axis=0)
    return predicted.clip(1 / len(y), 1 - 1 / len(y)) if fit.family.binary else predicted


def judge(contest: Contest, thresholds: Thresholds) -> Judgement:
    gain = 1 - contest.forest / contest.model
    sample = f", on a seeded sample of {_MOST_ROWS:,} rows" if contest.sampled else ""
    consequence = (
        f"On the same folds a random forest has {contest.loss_name} {prose.number(contest.forest, 4)}, against this "
        f"model's {prose.number(contest.model, 4)}{sample}. "
        "A forest is flat outside the training range, so it is a yardstick and no replacement."
    )
    numbers = {"forest_loss": contest.forest, "model_loss": contest.model}
    if gain >= thresholds["warn"] and contest.z > 2:
        return Judgement("warn", consequence, CHECK.remedy, gain, numbers)
    return Judgement("pass", consequence, "", gain, numbers)


CHECK: Check[Subject, Contest] = Check(
    name="challenger",
    question="Would a flexible model predict much better?",
    rule=f"With --challenger, a random forest gets the same columns and folds, on at most {_MOST_ROWS:,} rows. "
    "Warns when it cuts the held-out loss by {warn:.0%}, beyond chance.",
    remedy="Look for the curves and interactions that the formula leaves unused.",
    value="the forest's relative cut in loss",
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.10},
    may_follow=("linearity",),
)
