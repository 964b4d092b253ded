"""A check can judge any model on any rows."""

import math
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx

import audit
from audit.checks.battery import SPECIFICATION_CHECKS
from audit.checks.framework.check import Check, Judgement
from audit.checks.framework.running import run_checks
from audit.checks.framework.subject import Subject
from audit.fitting.fit import fit_together
from audit.models.families import POISSON, Parameter
from audit.plan.loading import make_plan
from audit.sampling.folds import choose_folds
from audit.scoring.naive import Naive
from audit.scoring.predictions import Predictions
from audit.study.models import prepare
from tests.fitting.tools import finding, simulated


def test_a_model_that_was_not_fitted_here_gets_the_checks_that_need_only_predictions():
    study = prepare(simulated(2000), make_plan(None, ["event ~ x + z"], {}))
    (model,) = study.models
    sample = study.data.sample(model.usable.mask)
    folds = choose_folds(sample.shuffled, None, None, None, [])
    too_low = 0.3 / (1 + np.exp(-0.8 * study.data.table.columns["x"].values))
    predictions = Predictions.of(sample, model.y, too_low, model.family, model.family.loss)
    subject = Subject(
        study.plan, study.data, model, predictions, Naive(sample, folds, model.family, model.y, None), None
    )
    statuses = {each.check: each.status for each in run_checks(SPECIFICATION_CHECKS, subject, "A", sample.n, {})}
    assert statuses["calibration"] == "fail"
    assert statuses["baseline-skill"] == "warn"
    assert statuses["rank"] == statuses["influence"] == statuses["linearity"] == "not_applicable"
    assert "error" not in statuses.values()


@pytest.mark.parametrize(
    "judgement",
    [
        Judgement("pass", "Fine.", value=math.nan),
        Judgement("pass", "Fine.", value=1, numbers={"z": math.nan}),
        Judgement("info", "Small.", value=math.nan),
    ],
)
def test_an_undefined_statistic_is_never_a_pass(judgement):
    check = Check("any", "", "", "", "", measure=lambda _: 0, judge=lambda *_: judgement)
    assert run_checks([check], None, "A", 100, {})[0].status == "inconclusive"


def test_a_test_file_and_a_night_score_the_same_rows_alike(tmp_path):
    later = simulated(300, seed=1)
    later["cost"] *= 4
    later.loc[0, "cost"] = 0
    later.loc[1, "g"] = "new"
    later.loc[2, "x"] = np.nan
    tested = audit.run(simulated(), "cost ~ x + g", family="gamma", test=later).report
    audit.sign(audit.run(simulated(), "cost ~ x + g", family="gamma"), by="Model risk", out=tmp_path / "baseline.json")
    night = audit.monitor(later, tmp_path / "baseline.json").report
    test = tested.specifications[0].validation.test
    assert (test.n, test.unscored) == (night.scores[0].scored, 3) == (297, 3)
    assert test.deviance == approx(night.scores[0].loss)
    assert finding(tested, "holdout-error").status == "fail"


def test_a_sample_of_a_large_file_does_not_follow_its_order(tmp_path):
    frame = simulated(52_000)
    references = [audit.run(rows, "y ~ x + g").report.reference.predictions for rows in (frame, frame[::-1])]
    assert references[0].cuts == approx(references[1].cuts, rel=1e-9)
    audit.sign(audit.run(simulated(), "y ~ x + g"), by="Model risk", out=tmp_path / "baseline.json")
    nights = [audit.monitor(rows, tmp_path / "baseline.json", record=False).report for rows in (frame, frame[::-1])]
    assert nights[0].history[-1].coefficients == approx(nights[1].history[-1].coefficients, rel=1e-9)


def test_a_family_with_a_parameter_needs_nothing_of_the_solver():
    frame = simulated()
    oracle = sm.families.NegativeBinomial(alpha=1 / 3)
    family = replace(
        POISSON,
        variance=oracle.variance,
        deviance=lambda y, mu: oracle.resid_dev(y, mu) ** 2,
        parameter=Parameter("theta", 3.0, lambda *_: family),
    )
    study = prepare(frame, make_plan(None, ["claims ~ x + z"], {"family": "poisson"}))
    sample = study.data.sample(study.data.in_scope)
    (fit,) = fit_together([replace(study.models[0], family=family)], sample, "classical", None)
    expected = sm.GLM(frame.claims, sm.add_constant(frame[["x", "z"]]), oracle).fit(tol=1e-12)
    assert fit.estimates == approx(expected.params.to_numpy(), rel=1e-5)
    assert fit.inference.se["classical"] == approx(expected.bse.to_numpy(), rel=1e-5)
    assert fit.information_criteria()[0] == approx(2 * 4 - 2 * fit.log_likelihood)
    assert family.key != POISSON.key
