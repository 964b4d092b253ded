"""How well a specification fits, and predicts."""

from audit.common import prose
from audit.records.report import Report
from audit.records.specification import Specification
from audit.report.tables.inputs import row_names
from audit.report.tables.table import Kind, ReportTable, note, numbers, words

_TESTS = {
    "breusch_pagan": "Breusch–Pagan (spread)",
    "reset": "RESET (curvature)",
    "jarque_bera": "Jarque–Bera (normality)",
    "durbin_watson": "Durbin–Watson (order)",
}
_ERRORS: dict[str, tuple[str, Kind, int]] = {
    "n": ("Rows", "count", 0),
    "deviance": ("Mean deviance", "number", 4),
    "baseline_deviance": ("Naive deviance", "number", 4),
    "rmse": ("RMSE", "number", 4),
    "baseline_rmse": ("Naive RMSE", "number", 4),
    "dynamic_rmse": ("RMSE on its own forecasts", "number", 4),
    "mae": ("MAE", "number", 4),
    "r2": ("R²", "fixed", 4),
    "log_loss": ("Log loss", "number", 4),
    "baseline_log_loss": ("Naive log loss", "number", 4),
    "brier": ("Brier", "fixed", 4),
    "auc": ("AUC", "fixed", 3),
    "gini": ("Gini", "fixed", 3),
    "ks": ("KS", "fixed", 3),
}


def fit(spec: Specification) -> ReportTable:
    own = spec.fit
    linear = own.sigma is not None
    columns = [
        numbers("R²" if own.r2_centred else "Uncentred R²", [own.r2], "fixed"),
        numbers("Adjusted R²", [own.adj_r2], "fixed"),
        numbers("Within R²", [own.within_r2], "fixed"),
        numbers("Theta", [own.theta]),
        numbers("Power", [own.power], "fixed", 3),
        numbers("Residual SD", [own.sigma]),
        numbers("Deviance", [None if linear else own.deviance], "fixed", 1),
        numbers("Dispersion", [None if linear else own.dispersion], digits=3),
        numbers("Effective df", [spec.penalty.effective_df if spec.penalty else None], "fixed", 1),
        numbers("Log-likelihood", [own.log_likelihood], "fixed", 1),
        numbers("AIC", [own.aic], "fixed", 1),
        numbers("BIC", [own.bic], "fixed", 1),
        numbers("Condition number", [own.condition_number], digits=3),
    ]
    return ReportTable("Fit to its own rows", columns)


def validation(spec: Specification) -> ReportTable:
    held = spec.validation
    folded = {key.removeprefix("cv_"): value for key, value in held}
    samples = {prose.capitalised(held.folds): folded | {"n": held.rows_scored}}
    if held.loo_rmse is not None and not spec.encoding.absorbed:  # its held-out error is that already
        samples["Leave-one-out"] = {"n": spec.fit.n, "rmse": held.loo_rmse}
    if held.test and held.test.n:
        samples["Test file"] = dict(held.test)
    columns = [
        numbers(heading, [sample.get(key) for sample in samples.values()], kind, digits)
        for key, (heading, kind, digits) in _ERRORS.items()
    ]
    unscored = held.test.unscored if held.test and held.test.n else 0
    remarks = note(
        "The naive prediction is the training mean.",
        held.cv_rmse is not None and f"Errors are in the units of {spec.encoding.response}.",
        unscored
        and f"In the test file, {prose.count(unscored, 'row has', 'rows have')} no score, for a missing or impossible "
        "value or a new level.",
    )
    shown = [words("Sample", samples), *columns] if held.rows_scored or held.test else []
    return ReportTable("Error on held-out rows" if spec.encoding.fixed is None else "Error", shown, remarks)


def residual_tests(spec: Specification) -> ReportTable:
    rows = {_TESTS[key]: test for key, test in spec.tests if test.statistic is not None}
    columns = [
        words("Test", rows),
        numbers("Statistic", (each.statistic for each in rows.values()), "fixed", 2),
        numbers("p", (each.p_value for each in rows.values()), "p"),
    ]
    return ReportTable("Tests on the residuals", columns, "The checks judge whether a departure matters.")


def influential_rows(report: Report, spec: Specification) -> ReportTable:
    rows = spec.influence.rows
    columns = [
        words("Row", (each.row for each in rows)),
        numbers("Leverage", (each.leverage for each in rows), digits=2),
        numbers("Studentised residual", (each.residual for each in rows), "fixed", 2),
        numbers("Cook’s distance", (each.cooks_distance for each in rows), digits=2),
    ]
    return ReportTable("The most influential rows", columns, row_names(report, [each.row for each in rows]))
