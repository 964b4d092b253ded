import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.linear_model import LogisticRegression

import audit
from tests.fitting.tools import simulated
from tests.reference.cases import CASES, expected, load

FORMULA = "y ~ area + rate + C(region)"


@pytest.fixture
def replicate(tmp_path):
    def finding(rows, table, formula=FORMULA, others=(), **options):
        (tmp_path / "claimed.csv").write_text(table)
        specs = [{"formula": formula, "claimed": str(tmp_path / "claimed.csv")}, *others]
        findings = audit.run(rows, specs, **{"se": "classical"} | options).findings
        return next(each for each in findings if each.check == "replication" and each.spec == "A")

    return finding


def printed(fit, style="%.4f", names=None):
    table = pd.DataFrame({"term": names or fit.params.index, "estimate": fit.params.values, "se": fit.bse.values})
    return table.to_csv(index=False, float_format=style)


@pytest.mark.parametrize("style", ["%.1f", "%.4f", "%.2e", "%.15g"])
@pytest.mark.parametrize("binary", [False, True])
def test_a_correct_table_matches_at_any_precision(draw, replicate, style, binary):
    rows = draw(0, binary=binary)
    fit = smf.logit(FORMULA, rows).fit(disp=0) if binary else smf.ols(FORMULA, rows).fit()
    assert replicate(rows, printed(fit, style)).status == "pass"


@pytest.mark.parametrize(
    "names",
    [
        "(Intercept) regionNorth regionWest rate regionNorth:rate regionWest:rate I(rate^2)",
        "(Intercept) factor(region)North factor(region)West rate "
        "rate:factor(region)North rate:factor(region)West I(rate^2)",
        "_cons 2.region 3.region rate 2.region#c.rate 3.region#c.rate c.rate#c.rate",
        "const region_North region_West rate region_North:rate region_West:rate I(rate**2)",
    ],
)
def test_names_of_r_stata_and_pandas_are_understood(draw, replicate, names):
    formula = "y ~ C(region) * rate + I(rate**2)"
    assert replicate(draw(0), printed(smf.ols(formula, draw(0)).fit(), names=names.split()), formula).status == "pass"


def test_the_last_printed_digit_counts(replicate):
    rows = pd.DataFrame({"x": [0, 0, 0, 1, 1, 1], "y": [1, 2, 3, 3.004, 4.004, 5.004]})  # the slope is 2.004
    statuses = {
        text: replicate(rows, f"term,estimate\nIntercept,2\nx,{text}\n", "y ~ x").status
        for text in ("2.00", "2.000", "2.01", "2.004***")
    }
    assert statuses == {"2.00": "pass", "2.000": "fail", "2.01": "fail", "2.004***": "pass"}


def test_another_standard_error_and_reference_level_are_named_together(draw, replicate):
    fit = smf.ols("y ~ area + rate + C(region, Treatment('West'))", draw(0)).fit(cov_type="HC1")
    finding = replicate(draw(0), printed(fit, "%.6f"))
    assert finding.status == "warn"
    assert "'West' as the reference level of C(region) and HC1 standard errors" in finding.message


def test_another_set_of_rows_is_named(draw, replicate):
    rows = draw(0).assign(spare=lambda rows: rows.spare.where(rows.index >= 50), w=np.linspace(1, 4, 600))
    table = printed(smf.ols(FORMULA, rows.dropna()).fit())
    assert "550 rows complete for every candidate" in replicate(rows, table, others=["y ~ spare"]).message
    table = printed(smf.ols(FORMULA, rows).fit())
    assert "all 600 rows" in replicate(rows, table, where="area < 150").message
    assert "only with no weights" in replicate(rows, table, weights="w").message


def test_the_default_penalty_of_scikit_learn_is_named(draw, replicate):
    rows = draw(0, 150, binary=True)
    fit = LogisticRegression().fit(rows[["rate", "spare"]], rows.y)
    table = "term,estimate\nintercept,{:.4f}\nrate,{:.4f}\nspare,{:.4f}\n".format(*fit.intercept_, *fit.coef_[0])
    finding = replicate(rows, table, "y ~ rate + spare")
    assert (finding.status, "scikit-learn's default penalty" in finding.message) == ("warn", True)


def test_a_mild_penalty_excuses_no_slip(draw, replicate):
    rows = draw(0, 20_000, binary=True)
    slope = smf.logit("y ~ rate", rows).fit(disp=0).params.rate
    for table in (f"term,estimate,se\nrate,{slope:.4f},0.5\n", f"term,estimate\nrate,{slope + 0.0004:.5f}\n"):
        assert replicate(rows, table, "y ~ rate").status == "fail"


def test_a_fit_on_slightly_other_rows_fails(draw, replicate):
    assert replicate(draw(0), printed(smf.ols(FORMULA, draw(0).iloc[3:]).fit())).status == "fail"


def test_a_wrong_standard_error_or_an_unknown_term_fails_and_is_named(draw, replicate):
    fit = smf.ols(FORMULA, draw(0)).fit()
    assert (
        "error of rate is claimed as 0.9"
        in replicate(draw(0), f"term,estimate,se\nrate,{fit.params.rate:.3f},0.9\n").message
    )
    assert "'height' is not a coefficient" in replicate(draw(0), printed(fit) + "height,1.0,0.1\n").message


@pytest.mark.parametrize(
    ("table", "words"), [("term,size\narea,1\n", "no column 'estimate'"), ("term,estimate\narea,big\n", "'big'")]
)
def test_a_table_that_cannot_be_read_is_refused(draw, replicate, table, words):
    with pytest.raises(audit.AuditError, match=words):
        replicate(draw(0), table)


def test_the_clustered_errors_of_r_for_a_logistic_model_replicate():
    case = CASES["logit-clustered"]
    r = expected()["plain"]["logit-clustered"]
    frame = load(case["data"])
    names = [
        each.name for each in audit.run(frame, case["formula"], **case["options"]).report.specifications[0].coefficients
    ]
    claimed = dict(zip(names, zip(r["estimates"], r["default_cluster_se"], strict=True), strict=True))
    findings = audit.run(frame, [{"formula": case["formula"], "claimed": claimed}], **case["options"]).findings
    assert next(each.status for each in findings if each.check == "replication") == "info"


def test_stata_names_a_level_by_its_stored_code(tmp_path):
    frame = simulated().assign(k=lambda rows: rows.g.map({"a": 30, "b": 2, "c": 1}))[["y", "k"]]
    frame.to_stata(tmp_path / "rows.dta", write_index=False, value_labels={"k": {30: "East", 2: "North", 1: "West"}})
    fitted = smf.ols("y ~ C(k)", frame).fit()
    claimed = dict(zip(["_cons", "2.k", "30.k"], zip(fitted.params, fitted.bse, strict=True), strict=True))
    findings = audit.run(tmp_path / "rows.dta", [{"formula": "y ~ k", "claimed": claimed}], se="classical").findings
    assert next(each.value for each in findings if each.check == "replication") == 0
