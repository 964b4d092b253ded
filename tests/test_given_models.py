"""Models that were not fitted here: scores, tables of coefficients, and fitted Python objects."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import audit
from tests.fitting.tools import audited, finding, simulated

INPUTS = ["x", "z", "g"]


def scored(n=3000, seed=0):
    frame = simulated(n, seed)
    return frame.assign(pd=1 / (1 + np.exp(-(0.8 * frame.x - 0.5 * frame.z + 0.6 * (frame.g == "b")))))


def pipeline(model, frame, target):
    encoder = make_column_transformer((OneHotEncoder(), ["g"]), remainder="passthrough")
    return make_pipeline(encoder, model).fit(frame[INPUTS], target)


def signed(result, folder):
    audit.sign(result, by="Model risk", out=folder / "baseline.json")
    return folder / "baseline.json"


def test_a_score_is_judged_as_it_is():
    frame = scored().assign(low=lambda rows: rows.pd / 3)
    report = audited(frame, ["event ~ score(low)", "event ~ score(pd)"], proposed="A")
    outcomes = report.specifications[0].outcomes.development
    assert (outcomes.actual, outcomes.expected) == approx((frame.event.sum(), frame.low.sum()))
    assert (report.verdict, report.recommended) == ("fail", "B")
    assert finding(report, "calibration").status == "fail"
    assert finding(report, "baseline-skill").follows == "calibration"
    assert "may flatter" in report.comparison.reason


def test_a_score_of_a_rate_takes_an_offset():
    frame = simulated(500).assign(rate=1.1)
    report = audited(frame, "claims ~ score(rate) + offset(log(w))", family="poisson")
    assert report.specifications[0].outcomes.development.expected == approx(1.1 * frame.w.sum())


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("event ~ score(100 * pd)", "probability from 0 to 1"),
        ("event ~ score(pd) + x", "stands alone"),
        ("event ~ score(event)", "stands alone"),
        ("event ~ log(score(pd))", "stands alone"),
        ("event ~ score(g)", "holds text"),
    ],
)
def test_a_faulty_score_is_refused(formula, words):
    with pytest.raises(audit.AuditError, match=words):
        audit.run(scored(100), formula)


def test_a_score_is_verified_signed_and_monitored(tmp_path):
    frame = scored()
    result = audit.run(frame, [{"formula": "event ~ score(pd)", "inputs": INPUTS}, "event ~ x"])
    assert audit.verify(result, frame)
    baseline = signed(result, tmp_path)
    assert audit.monitor(scored(seed=1), baseline).verdict == "pass"
    night = scored(seed=2)
    worse = audit.monitor(night.assign(event=night.event * (night.u > 0), x=night.x + 2), baseline).report
    assert {"calibration", "input-drift"} <= {each.check for each in worse.alarms}


@pytest.mark.parametrize("reference", ["a", "c"])
@pytest.mark.parametrize("as_file", [True, False])
def test_given_coefficients_predict_as_their_own_model_does(reference, as_file, tmp_path):
    fitted = smf.logit(f"event ~ x * C(g, Treatment('{reference}')) + z", simulated(500, 1)).fit(disp=0)
    table = fitted.params.to_dict()
    if as_file:
        fitted.params.rename("estimate").rename_axis("term").to_csv(table := tmp_path / "table.csv")
    frame = simulated(500)
    result = audit.run(frame, [{"formula": "event ~ x * g + z", "coefficients": str(table) if as_file else table}])
    assert result.predict(frame).predicted.to_numpy() == approx(fitted.predict(frame).to_numpy())
    assert audit.verify(result, frame)
    night = audit.monitor(later := simulated(500, 2), signed(result, tmp_path)).report
    assert night.outcomes.expected == approx(fitted.predict(later).sum())


def test_given_coefficients_hold_where_the_reference_level_is_absent():
    frame = simulated().query("g != 'a'")
    result = audit.run(frame, [{"formula": "y ~ g", "coefficients": {"(Intercept)": 10, "gb": 1, "gc": 2}}])
    assert result.predict(frame).predicted.tolist() == (11 + (frame.g == "c")).tolist()


@pytest.mark.parametrize(
    ("formula", "table", "words"),
    [
        ("y ~ x + z", {"Intercept": 1, "x": 1}, "lack z"),
        ("y ~ x", {"x": 1}, "lack Intercept"),
        ("y ~ x", {"Intercept": 1, "x": 1, "z": 1}, "'z' in its coefficients is no term"),
        ("y ~ g", {"Intercept": 1, "gb": 1}, "Only one level"),
        ("y ~ g", {"Intercept": 1, "ga": 1, "gb": 1, "gcc": 1}, "which no row has"),
        ("y ~ scale(x)", {"Intercept": 1, "scale(x)": 1}, "would be learned from this file"),
    ],
)
def test_a_table_that_does_not_fit_its_formula_is_refused(formula, table, words):
    with pytest.raises(audit.AuditError, match=words):
        audit.run(simulated(), [{"formula": formula, "coefficients": table}])


RESULTS = {
    "ols": lambda d: smf.ols("y ~ x + np.log(w) + C(g)", d).fit(),
    "robust": lambda d: smf.ols("y ~ x * g", d).fit(cov_type="HC1"),
    "weighted": lambda d: smf.wls("y ~ x + z", d, weights=d.w).fit(),
    "clustered": lambda d: smf.ols("y ~ x + z", d).fit(cov_type="cluster", cov_kwds={"groups": d.firm}),
    "arrays": lambda d: sm.OLS(d.y, sm.add_constant(d[["x", "z"]])).fit(),
    "logit": lambda d: smf.logit("event ~ x + g", d).fit(disp=0),
    "probit": lambda d: smf.probit("event ~ x + g", d).fit(disp=0),
    "robust probit": lambda d: smf.probit("event ~ x + g", d).fit(disp=0, cov_type="HC0"),
    "exposure": lambda d: smf.poisson("claims ~ x", d, exposure=d.w).fit(disp=0),
    "offset": lambda d: smf.glm("claims ~ x", d, offset=np.log(d.w), family=sm.families.Poisson()).fit(),
    "gamma": lambda d: smf.glm("cost ~ x + g", d, family=sm.families.Gamma(sm.families.links.Log())).fit(),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_statsmodels_result_gets_the_battery_and_its_table_replicates(kind):
    frame = simulated(300)
    frame.loc[5, "u"] = np.nan
    fitted = RESULTS[kind](frame)
    result = audit.run(frame, {"A": fitted})
    assert sorted(each.estimate for each in result.report.specifications[0].coefficients) == approx(
        sorted(fitted.params), abs=1e-4
    )
    assert finding(result.report, "replication").status in ("pass", "info")
    assert finding(result.report, "influence").status != "not_applicable"
    assert audit.verify(result, frame)


def test_a_statsmodels_result_from_other_rows_does_not_replicate():
    report = audited(simulated(), smf.ols("y ~ x", simulated(seed=1)).fit())
    assert finding(report, "replication").status == "fail"


@pytest.mark.parametrize("correction", [True, False])
def test_the_hac_errors_of_statsmodels_replicate(correction):
    frame = simulated()
    fitted = smf.ols("y ~ x + z", frame).fit(cov_type="HAC", cov_kwds={"maxlags": 7, "use_correction": correction})
    found = finding(audited(frame, fitted, time="t"), "replication")
    assert found.status == "info"
    assert "over 7 lags" in found.message


def test_a_model_that_is_not_offered_here_is_judged_by_its_predictions():
    frame = simulated()
    fitted = smf.quantreg("y ~ x + z", frame).fit()
    assert audited(frame, fitted).specifications[0].outcomes.development.expected == approx(fitted.predict(frame).sum())


def test_a_forest_does_not_win_on_its_own_training_rows():
    frame = simulated(600)
    forest = pipeline(RandomForestClassifier(20, random_state=0), frame, frame.event)
    candidates = {"logit": "event ~ x + z + g", "forest": forest}
    in_folds = audited(frame, candidates)
    assert in_folds.recommended == "logit"
    assert "flatter" not in in_folds.comparison.reason
    assert in_folds.specifications[1].outcomes.development.auc < 0.75
    later = simulated(600, 1)
    tested = audited(frame, candidates, test=later)
    assert (tested.recommended, tested.comparison.folds) == ("logit", "the test file")
    assert tested.specifications[1].outcomes.test.expected == approx(forest.predict_proba(later[INPUTS])[:, 1].sum())
    assert "may flatter forest" in audited(frame, {**candidates, "forest": FrozenEstimator(forest)}).comparison.reason


def test_a_refit_does_not_excuse_an_estimator_that_is_out_of_date():
    old = simulated(2000, 1).assign(event=lambda rows: rows.event * (rows.u > 0.5))
    report = audited(simulated(2000), pipeline(LogisticRegression(), old, old.event), response="event")
    assert finding(report, "calibration").status == "fail"


@pytest.mark.parametrize("labels", [("no", "yes"), ("bad", "good"), (False, True), ("yes", "zero")])
def test_the_event_of_a_classifier_is_that_of_the_audit(labels):
    frame = simulated(600).assign(status=lambda rows: np.array(labels)[rows.event])
    report = audited(frame, pipeline(LogisticRegression(), frame, frame.status), response="status")
    assert report.specifications[0].outcomes.development.auc > 0.7


def test_a_classifier_of_other_classes_is_refused():
    frame = simulated().assign(status=lambda rows: np.where(rows.event, "bad", "good"))
    fitted = pipeline(LogisticRegression(), frame, frame.event)
    with pytest.raises(audit.AuditError, match="as a condition"):
        audit.run(frame, fitted, response="status")
    assert audited(frame, fitted, response="status == 'bad'").specifications[0].outcomes.development.auc > 0.6


def test_an_estimator_is_verified_signed_and_monitored(tmp_path):
    frame = simulated(500)
    forest = pipeline(RandomForestRegressor(20, min_samples_leaf=10, random_state=0), frame, frame.y)
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    result = audit.run(
        path, {"forest": forest, "dot": "y ~ . - event - claims - cost"}, response="y", proposed="forest"
    )
    assert "forest_score" not in result.report.specifications[1].encoding.predictor_columns
    (report,) = result.write(tmp_path / "out", ["json"])
    assert audit.verify(report, path, models={"forest": forest})
    with pytest.raises(audit.AuditError, match="models="):
        audit.verify(report, path)
    baseline = signed(result, tmp_path)
    later = simulated(500, 1)
    by_model = audit.monitor(later, baseline, models={"forest": forest}, record=False).report
    by_column = audit.monitor(later.assign(forest_score=forest.predict(later[INPUTS])), baseline, record=False).report
    assert by_model.scores == by_column.scores
    assert by_model.verdict == "pass"
    assert audit.monitor(later, baseline).verdict == "fail"


def test_rows_that_an_estimator_cannot_take_are_counted():
    frame = simulated(400)
    fitted = pipeline(LogisticRegression(), frame, frame.event)
    frame.loc[:9, "x"] = np.nan
    blank = pd.DataFrame(np.nan, index=[0], columns=frame.columns)
    result = audit.run(pd.concat([blank, frame], ignore_index=True), fitted, response="event")
    assert result.report.data.rows_used == 390
    assert result.report.specifications[0].outcomes.development.auc > 0.7


@pytest.mark.parametrize(
    ("formula", "coefficients", "message"),
    [
        ("y ~ a + g", {"Intercept": 1, "a": 1, "gb": 1, "gc": 1, "a:gb": 5}, "no term of the formula"),
        ("y ~ 0 + a + g", {"a": 1, "gb": 1, "gc": 1}, r"lack g\[a\]"),
    ],
)
def test_a_given_coefficient_is_neither_dropped_nor_made_up(formula, coefficients, message):
    with pytest.raises(audit.AuditError, match=message):
        audit.run(simulated().rename(columns={"x": "a"}), [{"formula": formula, "coefficients": coefficients}])


@pytest.mark.parametrize(
    "fit",
    [
        lambda rows: smf.ols("y ~ x", rows).fit(cov_type="cluster", cov_kwds={"groups": rows.name}),
        lambda rows: smf.ols("y ~ x", rows).fit(cov_type="cluster", cov_kwds={"groups": rows.name.factorize()[0]}),
        lambda rows: smf.glm("event ~ x", rows, family=sm.families.Binomial(), freq_weights=rows.three).fit(),
    ],
)
def test_a_statsmodels_result_is_refitted_as_it_was_fitted(fit):
    frame = simulated(300).assign(name=lambda rows: "firm " + rows.firm.astype(str), three=3).drop(columns="firm")
    frame.insert(0, "assets", frame.groupby("name").u.transform("mean"))
    result = fit(frame)
    report = audited(frame, result)
    assert finding(report, "replication").status == "pass"
    assert report.plan.cluster == ("name" if result.cov_type == "cluster" else None)
    assert [each.estimate for each in report.specifications[0].coefficients] == approx(list(result.params))


def test_undoing_a_log_does_not_mend_a_given_models_bias():
    frame = simulated(600)
    right = smf.ols("np.log(cost) ~ x + z", frame).fit()
    frame["low"] = right.fittedvalues - 1
    report = audited(frame, {"old": "log(cost) ~ score(low)", "new": "cost ~ x"})
    predicted = np.exp(frame.low) * np.exp(right.resid).mean()
    assert report.comparison.candidates[0].cv_loss == approx(np.sqrt(np.square(frame.cost - predicted).mean()))
    assert report.recommended == "new"


@pytest.mark.parametrize(
    "fit",
    [
        lambda rows: smf.glm("share ~ x", rows, family=sm.families.Binomial()).fit(),
        lambda rows: smf.glm("share ~ x", rows, family=sm.families.Binomial(), var_weights=rows.eight).fit(),
        lambda rows: smf.glm("claims ~ x", rows, family=sm.families.Poisson()).fit(scale="X2"),
        lambda rows: smf.ols("y ~ x", rows).fit(
            cov_type="cluster", cov_kwds={"groups": rows[["firm", "batch"]].to_numpy()}
        ),
    ],
)
def test_a_correct_statsmodels_table_replicates(fit):
    frame = simulated(400).assign(eight=8, batch=np.arange(400) % 15)
    frame["share"] = np.random.default_rng(0).binomial(8, 1 / (1 + np.exp(-frame.x))) / 8
    assert finding(audited(frame, fit(frame)), "replication").status in ("pass", "info")


def test_a_result_that_is_not_refitted_keeps_its_family_and_weights():
    frame = simulated(400).assign(k=lambda rows: rows.claims.clip(upper=6), m=lambda rows: 6 - rows.k)
    counts = smf.glm("claims ~ x", frame, family=sm.families.NegativeBinomial(alpha=0.5), var_weights=frame.w).fit()
    report = audited(frame, counts)
    assert (report.specifications[0].family, report.plan.weights) == ("negbin", "w")
    grouped = smf.glm("k + m ~ x", frame, family=sm.families.Binomial(sm.families.links.CLogLog())).fit()
    outcomes = audited(frame, grouped).specifications[0].outcomes.development
    assert (outcomes.actual, outcomes.expected) == approx((frame.k.sum(), 6 * grouped.predict(frame).sum()), rel=5e-3)
