from dataclasses import dataclass

import numpy as np
lazy from sklearn.ensemble import RandomForestRegressor

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.fitting.fit import Fit
from audit.numerics.blocks import cores

_MOST_ROWS = 5_000
_TREES = 60


@dataclass(frozen=True)
class Contest:
    loss_name: str
    model: float
    forest: float
    z: float
    sampled: bool


def measure(subject: Fitted) -> Contest | Skip:
    fit = subject.fit
    subsample = fit.subsample
    positions = subsample.positions[:_MOST_ROWS]
    y = subsample.y[:_MOST_ROWS]
    weights = subsample.weights[:_MOST_ROWS]
    predicted = _held_out_forest(fit, positions, y, weights)
    forest = np.full(fit.n, np.nan)
    forest[positions] = predicted
    model = fit.held_out.where(np.isfinite(forest[fit.held_out.positions]))
    rival = model.instead(forest)
    return Contest(model.loss.name, model.error, rival.error, rival.lead_z(model), len(y) < fit.n)


def _held_out_forest(fit: Fit, positions: Ints, y: Floats, weights: Floats) -> Floats:
    x = fit.subsample.x[:, : len(y)]
    if fit.offset is not None:
        x = np.vstack([x, fit.offset[positions]])
    # Trees work in single precision, which would merge timestamps.
    x = ((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True).clip(1e-300)).T
    folds = fit.folds.of_row[positions]
    predicted = np.full(len(y), np.nan)
    leaf = 10 if fit.family.binary else 3
    forest = RandomForestRegressor(
        _TREES, min_samples_leaf=leaf, max_features=0.6, random_state=fit.sample.seed, n_jobs=cores()
    )
    for training, fold in fit.folds.splits():
        seen = np.isin(folds, training)
        unseen = folds == fold
        if seen.any() and unseen.any():
            trees = forest.fit(x[seen], y[seen], sample_weight=weights[seen]).estimators_
            predicted[unseen] = np.mean([tree.predict(x[unseen]) for tree in trees], axis=0)
    return (
        predicted.clip(1 / len(y), 1 - 1 / len(y))
        if fit.family.proportion
        else predicted
        if fit.family.least_squares
        else predicted.clip(y.mean() / 100)
    )


def judge(contest: Contest, thresholds: Thresholds) -> Judgement:
    gain = 1 - contest.forest / contest.model
    sample = f", on a seeded sample of {_MOST_ROWS:,} rows" if contest.sampled else ""
    consequence = (
        f"On the same folds a random forest has {contest.loss_name} {prose.number(contest.forest, 4)}, against this "
        f"model's {prose.number(contest.model, 4)}{sample}. "
        "It cannot extrapolate, so use it only as a benchmark."
    )
    numbers = {"forest_loss": contest.forest, "model_loss": contest.model}
    if gain >= thresholds["warn"] and contest.z > 2:
        return Judgement("warn", consequence, CHECK.remedy, gain, numbers)
    return Judgement("pass", consequence, "", gain, numbers)


CHECK: Check[Fitted, Contest] = Check(
    name="challenger",
    question="Would a flexible model predict much better?",
    fault="a flexible model predicts much better",
    rule=f"With --challenger, a random forest gets the same columns and folds, on at most {_MOST_ROWS:,} rows. "
    "Warns when it cuts the held-out loss by {warn:.0%}, beyond chance.",
    remedy="Look for the curves and interactions that the formula leaves unused.",
    value="the forest's relative cut in loss",
    needs=(
        needs.that(lambda subject: subject.plan.challenger, "No challenger was asked for."),
        needs.that(lambda subject: subject.model.design.terms, "A forest needs a predictor."),
        needs.that(lambda subject: not subject.model.encoding.absorbed, "A forest cannot absorb effects."),
        needs.refitting,
        needs.predictions,
    ),
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.10},
    may_follow=("linearity",),
)
