"""Held-out errors, against refits by statsmodels and scikit-learn on our folds."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import audit
from audit.fitting.refitting.held_out import held_out_predictor
from audit.fitting.solver.compress import compress
from audit.fitting.solver.solution import set_up_problems, solve
from tests.fitting.tools import estimates, simulated


def posed(frame, specification, **options):
    result = audit.run(frame, [specification], **options)
    model = result.study.models[0]
    return result.report.specifications[0], set_up_problems([model], result.study.data.sample(model.usable.mask))[0]


def refitted(frame, folds, predict):
    predicted = np.full(len(frame), np.nan)
    for training, fold in folds.splits():
        predicted[folds.of_row == fold] = predict(frame[np.isin(folds.of_row, training)], frame[folds.of_row == fold])
    return predicted


def rmse(misses):
    return np.sqrt(np.nanmean(np.square(misses)))


@pytest.mark.parametrize("options", [{}, {"cluster": "firm"}, {"time": "t"}])
def test_linear_folds(options):
    frame = simulated()
    spec, (problem, _) = posed(frame, "y ~ x + g", **options)
    misses = frame.y - refitted(frame, problem.folds, lambda a, b: smf.ols("y ~ x + g", a).fit().predict(b))
    naive = frame.y - refitted(frame, problem.folds, lambda a, _: a.y.mean())
    validation = spec.validation
    assert_allclose([validation.cv_rmse, validation.cv_mae], [rmse(misses), misses.abs().mean()])
    assert_allclose(validation.baseline_rmse, rmse(naive))


def test_clusters_stay_whole_and_time_only_looks_back():
    frame = simulated()
    folds = posed(frame, "y ~ x", cluster="firm")[1][0].folds
    assert frame.assign(fold=folds.of_row).groupby("firm").fold.nunique().max() == 1
    frame = frame.assign(t=frame.t // 3).sample(frac=1, random_state=0)
    folds = posed(frame, "y ~ x", time="t")[1][0].folds
    for training, fold in folds.splits():
        assert frame.t[np.isin(folds.of_row, training)].max() < frame.t[folds.of_row == fold].min()


def test_logistic_folds():
    frame = simulated()
    spec, (problem, _) = posed(frame, "event ~ x + g")
    p = refitted(frame, problem.folds, lambda a, b: smf.logit("event ~ x + g", a).fit(disp=0).predict(b))
    ours, y = spec.validation, frame.event
    theirs = [
        log_loss(y, p),
        brier_score_loss(y, p),
        roc_auc_score(y, p),
        stats.ks_2samp(p[y == 1], p[y == 0]).statistic,
    ]
    assert_allclose([ours.cv_log_loss, ours.cv_brier, ours.cv_auc, ours.cv_ks], theirs, rtol=1e-6)
    assert_allclose(ours.cv_gini, 2 * theirs[2] - 1, rtol=1e-6)


@pytest.mark.parametrize(
    ("response", "penalty", "estimator"),
    [
        ("y", {"l1_ratio": 0, "alpha": 30}, Ridge(30)),
        ("y", {"l1_ratio": 1, "alpha": 0.1}, ElasticNet(0.1, l1_ratio=1, tol=1e-12)),
        ("y", {"l1_ratio": 0.3, "alpha": 0.1}, ElasticNet(0.1, l1_ratio=0.3, tol=1e-12)),
        ("event", {"l1_ratio": 0, "C": 0.1}, LogisticRegression(C=0.1, tol=1e-12)),
        (
            "event",
            {"l1_ratio": 1, "C": 0.2},
            LogisticRegression(C=0.2, l1_ratio=1, solver="saga", tol=1e-12, max_iter=9999, random_state=0),
        ),
    ],
)
def test_penalised_fits_are_scikit_learn_pipelines(response, penalty, estimator):
    frame, columns = simulated().assign(z=lambda f: 1000 * f.z + 5000), ["x", "z", "u"]
    spec, (problem, _) = posed(frame, {"formula": f"{response} ~ x + z + u", "penalty": penalty})

    def pipeline(rows):
        return make_pipeline(StandardScaler(), estimator).fit(rows[columns], rows[response])

    whole = pipeline(frame)
    assert_allclose(estimates(spec)[1:], np.ravel(whole[1].coef_) / whole[0].scale_, rtol=1e-5, atol=1e-9)
    if response == "y":
        misses = frame.y - refitted(frame, problem.folds, lambda a, b: pipeline(a).predict(b[columns]))
        assert_allclose(spec.validation.cv_rmse, rmse(misses), rtol=1e-6)
    else:
        p = refitted(frame, problem.folds, lambda a, b: pipeline(a).predict_proba(b[columns])[:, 1])
        assert_allclose(spec.validation.cv_log_loss, log_loss(frame.event, p), rtol=1e-5)


def test_ridge_degrees_of_freedom_are_the_trace_of_its_hat_matrix():
    frame = simulated()
    spec, _ = posed(frame, {"formula": "y ~ x + z + u", "penalty": {"alpha": 100}})
    singular = np.linalg.svd(StandardScaler().fit_transform(frame[["x", "z", "u"]]), compute_uv=False)
    assert_allclose(spec.penalty.effective_df, 1 + np.sum(singular**2 / (singular**2 + 100)))


@pytest.mark.parametrize(("response", "penalty"), [("y", {"alpha": "cv", "l1_ratio": 1}), ("event", {"C": "cv"})])
def test_tuning_never_sees_the_rows_that_score_it(response, penalty):
    _, (problem, _) = posed(simulated(), {"formula": f"{response} ~ x + z + u", "penalty": penalty})
    held_out = problem.folds.of_row == 0
    spoilt = replace(problem, model=replace(problem.model, y=np.where(held_out, 1.0, problem.y)))
    before, after = (held_out_predictor(solve(each, compress([each])[0])) for each in (problem, spoilt))
    assert_allclose(after[held_out], before[held_out], rtol=1e-4, atol=1e-6)
    assert np.abs(after - before)[~held_out].max() > 0.01


def test_a_tuned_penalty_rescues_more_columns_than_rows():
    random = np.random.default_rng(0)
    frame = simulated(50)[["x"]].assign(**{f"noise{j}": random.normal(size=50) for j in range(70)})
    frame["y"] = 3 * frame.x + random.normal(size=50)
    report = audit.run(frame, ["y ~ .", {"formula": "y ~ .", "penalty": {"l1_ratio": 1, "alpha": "cv"}}]).report
    assert report.recommended == "B"
    assert report.comparison.candidates[1].cv_loss < 1.5
