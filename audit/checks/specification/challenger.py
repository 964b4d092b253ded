from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits
lazy from sklearn.ensemble import HistGradientBoostingRegressor

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats, Ints
from audit.fitting.fit import Fit

_MOST_ROWS = 5_000
_TREES = 80
_BINS = 64


@dataclass(frozen=True)
class Contest:
    loss_name: str
    model: float
    trees: float
    z: float
    sampled: bool


def measure(subject: Fitted) -> Contest | Skip:
    fit = subject.fit
    subsample = fit.subsample
    positions = subsample.positions[:_MOST_ROWS]
    y = subsample.y[:_MOST_ROWS]
    weights = subsample.weights[:_MOST_ROWS]
    predicted = _held_out_trees(fit, positions, y, weights)
    trees = np.full(fit.n, np.nan)
    trees[positions] = predicted
    model = fit.held_out.where(np.isfinite(trees[fit.held_out.positions]))
    rival = model.instead(trees)
    return Contest(model.loss.name, model.error, rival.error, rival.lead_z(model), len(y) < fit.n)


def _held_out_trees(fit: Fit, positions: Ints, y: Floats, weights: Floats) -> Floats:
    x = fit.subsample.x[:, : len(y)]
    if fit.offset is not None:
        x = np.vstack([x, fit.offset[positions]])
    x = _binned(x).T
    folds = fit.folds.of_row[positions]
    predicted = np.full(len(y), np.nan)
    trees = HistGradientBoostingRegressor(
        loss="squared_error" if fit.family.least_squares or fit.family.proportion else "poisson",
        max_iter=_TREES,
        learning_rate=0.12,
        max_leaf_nodes=8,
        min_samples_leaf=int(np.clip(len(y) // 50, 3, 20)),
        max_bins=_BINS,
        early_stopping=False,
        random_state=fit.sample.seed,
    )
    with threadpool_limits(1, "openmp"):  # its threads spend more time waiting than working on so few rows
        for training, fold in fit.folds.splits():
            seen = np.isin(folds, training)
            unseen = folds == fold
            if y[seen].any() and unseen.any():
                predicted[unseen] = trees.fit(
                    x[seen], y[seen], sample_weight=weights[seen] / weights.mean() if fit.sample.weighted else None
                ).predict(x[unseen])
    margin = min(0.01, y.mean() / 10, (1 - y.mean()) / 10)
    return predicted.clip(margin, 1 - margin) if fit.family.proportion else predicted


def _binned(x: Floats) -> Floats:
    """Each column by its own quantiles, once for all the folds. It uses no outcome."""
    cuts = np.quantile(x, np.arange(1, _BINS) / _BINS, axis=1, method="lower").T
    distinct = [np.unique(column) for column in x]
    edges = [values if len(values) <= _BINS else own for values, own in zip(distinct, cuts, strict=True)]
    return np.array([np.searchsorted(own, column) for own, column in zip(edges, x, strict=True)], dtype=float)


def judge(contest: Contest, thresholds: Thresholds) -> Judgement:
    gain = 1 - contest.trees / contest.model
    sample = f", on a seeded sample of {_MOST_ROWS:,} rows" if contest.sampled else ""
    consequence = (
        f"On the same folds boosted trees have {contest.loss_name} {prose.number(contest.trees, 4)}, against this "
        f"model's {prose.number(contest.model, 4)}{sample}. "
        "They cannot extrapolate, so use them only as a benchmark."
    )
    numbers = {"challenger_loss": contest.trees, "model_loss": contest.model}
    if gain >= thresholds["warn"] and contest.z > 2:
        return Judgement("warn", consequence, CHECK.remedy, gain, numbers)
    return Judgement("pass", consequence, "", gain, numbers)


CHECK: Check[Fitted, Contest] = Check(
    name="challenger",
    question="Would a flexible model predict much better?",
    fault="a flexible model predicts much better",
    rule=f"With --challenger, gradient-boosted trees get the same columns and folds, on at most {_MOST_ROWS:,} rows. "
    "Warns when they cut the held-out loss by {warn:.0%}, beyond chance.",
    remedy="Look for the curves and interactions that the formula leaves unused.",
    value="the trees' relative cut in loss",
    needs=(
        needs.that(lambda subject: subject.plan.challenger, "No challenger was asked for."),
        needs.that(lambda subject: subject.model.design.terms, "Trees need a predictor."),
        needs.that(lambda subject: not subject.model.encoding.absorbed, "Trees cannot absorb effects."),
        needs.refitting,
        needs.predictions,
    ),
    measure=measure,
    judge=judge,
    thresholds={"warn": 0.10},
    may_follow=("linearity",),
)
