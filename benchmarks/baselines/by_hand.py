"""A lean audit of linear models in statsmodels, as a speed baseline: python by_hand.py DATA OUT_DIR FORMULA..."""

import sys
from base64 import b64encode
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import weasyprint
from matplotlib.figure import Figure
from scipy.stats import norm
from statsmodels.stats.outliers_influence import variance_inflation_factor


def five_fold_error(model):
    squares = []
    for held in np.array_split(np.random.default_rng(1).permutation(len(model.endog)), 5):
        refit = sm.OLS(np.delete(model.endog, held), np.delete(model.exog, held, axis=0)).fit()
        squares.append(np.mean((model.endog[held] - model.exog[held] @ refit.params) ** 2))
    return np.sqrt(np.mean(squares))


def pictures(fit, leverage):
    e, level = fit.resid.to_numpy(), fit.fittedvalues.to_numpy()
    thinned = np.linspace(0, len(e) - 1, min(len(e), 5000)).astype(int)
    quantiles = norm.ppf(np.linspace(0, 1, len(e) + 2)[1:-1])
    for across, up in ((quantiles, np.sort(e)), (level, e), (level, np.abs(e) ** 0.5), (leverage, e)):
        canvas, image = Figure((4, 3), dpi=150, layout="tight"), BytesIO()
        canvas.add_subplot().scatter(across[thinned], up[thinned], s=4)
        canvas.savefig(image)
        yield f'<img style="width: 300px" src="data:image/png;base64,{b64encode(image.getvalue()).decode()}">'


def section(fit):
    design, influence = fit.model.exog, fit.get_influence()
    coefficients = pd.concat({"b": fit.params, "se": fit.bse, "HC3": fit.HC3_se, "p": fit.pvalues}, axis=1)
    coefficients["VIF"] = [None, *(variance_inflation_factor(design, j) for j in range(1, design.shape[1]))]
    diagnostics = pd.Series(
        {
            "Adjusted R2": fit.rsquared_adj,
            "AIC": fit.aic,
            "Five-fold RMSE": five_fold_error(fit.model),
            "Largest Cook's distance": influence.cooks_distance[0].max(),
            "Breusch-Pagan": sm.stats.het_breuschpagan(fit.resid, design)[1],
            "RESET": sm.stats.linear_reset(fit, use_f=True).pvalue,
            "Jarque-Bera": sm.stats.jarque_bera(fit.resid)[1],
            "Durbin-Watson": sm.stats.durbin_watson(fit.resid),
        }
    )
    tables = coefficients.to_html() + diagnostics.to_frame().to_html()
    return tables + "".join(pictures(fit, influence.hat_matrix_diag))


if __name__ == "__main__":
    book, out = pd.read_csv(sys.argv[1], engine="pyarrow"), Path(sys.argv[2])
    fits = [sm.OLS.from_formula(formula, book).fit() for formula in sys.argv[3:]]
    page = sm.stats.anova_lm(*fits).to_html() + "".join(map(section, fits))
    out.mkdir(exist_ok=True)
    (out / "audit.html").write_text(page, encoding="utf-8")
    weasyprint.HTML(string=page).write_pdf(out / "audit.pdf")
