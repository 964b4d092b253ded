"""Designs, estimates and predictions against from_r.csv, which from_r.R writes."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import audit
from audit.formula.design import Design
from audit.formula.response import offset_values
from audit.plan.loading import make_plan
from audit.records.encoding import Encoding
from audit.study.holdout import read_holdout
from audit.study.models import prepare

HERE = Path(__file__).parent
CASES = {case["formula"]: case for case in csv.DictReader((HERE / "from_r.csv").read_text().splitlines())}


def expected(formula, key):
    return np.array(CASES[formula][key].split(), dtype=float)


@pytest.mark.parametrize("formula", CASES)
def test_design_fit_and_stored_encoding(formula):
    study = prepare(HERE / "train.csv", make_plan(None, [formula], {}))
    model = study.models[0]
    rows = np.flatnonzero(model.usable.mask)
    x, y = model.design.block(rows).T, model.y - (0 if model.offset is None else model.offset)
    assert len(rows) == int(CASES[formula]["rows"])
    assert_allclose(x[0], expected(formula, "first_row"), rtol=1e-9, atol=1e-11)
    beta = np.linalg.lstsq(x, y[rows])[0]
    assert_allclose(beta, expected(formula, "estimates"), rtol=1e-6, atol=1e-9)

    stored = Encoding.model_validate_json(model.encoding.model_dump_json())
    assert stored == model.encoding
    if CASES[formula]["predictions"]:
        new = read_holdout(HERE / "new.csv", study).data.frame
        offset = offset_values(stored, new)
        predictions = beta @ Design.of(stored, new).block(slice(0, 6)) + (0 if offset is None else offset)
        assert_allclose(predictions, expected(formula, "predictions"), rtol=1e-7)


@pytest.mark.parametrize("formula", ["y ~ bs(x, df = 6)", "y ~ h * ns(x, 3)", "y ~ flag * x"])
def test_the_report_scores_a_test_file_beyond_the_training_range(formula):
    report = audit.run(HERE / "train.csv", [formula], test=HERE / "new.csv").to_dict()
    errors = pd.read_csv(HERE / "new.csv").y - expected(formula, "predictions")
    assert report["specifications"][0]["validation"]["test"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_new_rows_are_scored_with_the_training_summaries(train):
    study = prepare(train, make_plan(None, ["y ~ I(x - mean(x)) + I(scale(z)^2) + I(w / max(k))"], {}))
    new = pd.read_csv(HERE / "new.csv").drop(columns="k")
    block = Design.of(study.models[0].encoding, read_holdout(new, study).data.frame).block(slice(0, 6))
    assert_allclose(block[1:], [new.x - train.x.mean(), ((new.z - train.z.mean()) / train.z.std()) ** 2, new.w / 10])
