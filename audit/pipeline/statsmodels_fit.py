"""A specification fitted by statsmodels. It shares the audit's rows and design, and none of its solver."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import statsmodels.api as sm

from audit.common.arrays import Floats, Ints
from audit.common.errors import AuditError
from audit.models.model import Model
from audit.records.base import SeType
from audit.records.report import Audit
from audit.records.specification import Specification
from audit.sampling.sample import Sample
from audit.study.models import Study

_FAMILIES = {
    "binomial": "Binomial",
    "poisson": "Poisson",
    "negbin": "NegativeBinomial",
    "gamma": "Gamma",
    "tweedie": "Tweedie",
}
_LINKS = {"logit": "Logit", "probit": "Probit", "log": "Log"}


@dataclass(frozen=True, eq=False)
class Rowset:
    """A specification's rows, in time order where HAC errors need it."""

    fitted: Specification
    model: Model
    sample: Sample
    order: Ints

    @classmethod
    def of(cls, study: Study, fitted: Specification) -> Rowset:
        model = next(model for model in study.models if model.spec.name == fitted.name)
        sample = study.data.sample(model.usable.mask)
        timed = sample.periods if fitted.se_type == "HAC" else None
        return cls(fitted, model, sample, np.arange(sample.n) if timed is None else np.argsort(timed, kind="stable"))

    @property
    def kept(self) -> list[int]:
        """The design columns that are not aliased."""
        return [column for column, each in enumerate(self.fitted.coefficients) if each.estimate is not None]

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.sample.mask)[self.order]

    def design(self) -> Floats:
        return self.model.design.block(self.rows)[self.kept].T

    def fit(self, design: Any, y: Any, se_type: SeType) -> Any:
        """`design` and `y` may carry names."""

        model = self.model
        covariance = self._covariance(se_type)
        weights = self.sample.weights[self.order] if self.sample.weighted else None
        offset = None if model.offset is None else model.offset[self.rows]
        if model.family.least_squares:
            y = y if offset is None else y - offset
            linear = sm.OLS(y, design) if weights is None else sm.WLS(y, design, weights)
            return linear.fit(use_t=True, **covariance)
        link = getattr(sm.families.links, _LINKS[model.family.link.name])()
        fit = self.fitted.fit
        settings = {"alpha": 1 / fit.theta} if fit.theta else {"var_power": fit.power} if fit.power else {}
        family = getattr(sm.families, _FAMILIES[model.family.name])(link, **settings)
        covariance |= {"scale": "X2"} if model.family.free_dispersion else {}
        # Stopping on the deviance would leave half the digits of the coefficients unsettled.
        settled = {"tol_criterion": "params", "tol": 1e-10, "rtol": 1e-9, "maxiter": 200}
        return sm.GLM(y, design, family, offset=offset, var_weights=weights).fit(**settled, **covariance)

    def _covariance(self, se_type: SeType) -> dict[str, Any]:
        sample = self.sample
        if se_type == "cluster" and sample.clusters is not None:
            return {
                "cov_type": "cluster",
                "cov_kwds": {"groups": np.column_stack(sample.clusterings)[self.order].squeeze()},
            }
        if se_type == "HAC" and sample.periods is not None:
            settings = {"maxlags": self.fitted.fit.hac_lags, "use_correction": True}
            if sample.periods.max() + 1 == sample.n:
                return {"cov_type": "HAC", "cov_kwds": settings}
            settings |= {"time": sample.periods[self.order], "use_correction": "hac"}  # type: ignore[dict-item]
            return {"cov_type": "hac-groupsum", "cov_kwds": settings}
        if se_type == "classical":
            return {}
        # For a generalised linear model statsmodels has only HC0, whichever is named.
        return {"cov_type": se_type if self.model.family.least_squares else "HC0"}


def why_not_refitted(fitted: Specification) -> str | None:
    if fitted.encoding.fixed is not None:
        return "it was not fitted here"
    if fitted.encoding.absorbed:
        return "statsmodels does not absorb effects"
    if fitted.penalty:
        return "it is penalised, and statsmodels has no fit with the same penalty"
    if not fitted.fit.converged:
        return "its fit did not converge"
    if sum(each.estimate is not None for each in fitted.coefficients) < fitted.fit.rank:
        return "the data is separated, so some coefficients have no finite estimate"
    return "it has no residual degrees of freedom" if fitted.fit.df_resid <= 0 else None


def to_statsmodels(study: Study, report: Audit, name: str) -> Any:
    fitted = report.specification(study.model_named(name).spec.name)
    if why := why_not_refitted(fitted):
        raise AuditError(f"{name} has no statsmodels fit: {why}.")
    rowset = Rowset.of(study, fitted)
    ours = [fitted.coefficients[column] for column in rowset.kept]
    design = pd.DataFrame(rowset.design(), index=rowset.rows, columns=[each.name for each in ours])
    y = pd.Series(rowset.model.y[rowset.rows], index=rowset.rows, name=fitted.encoding.response)
    results = rowset.fit(design, y, fitted.se_type)
    estimates, errors = np.array([(each.estimate, each.se["classical"] or np.inf) for each in ours], dtype=float).T
    if not (np.abs(results.params.to_numpy() - estimates) <= 1e-3 * (errors + np.abs(estimates))).all():
        message = f"statsmodels loses precision on the ill-conditioned design of {name}; trust the audit's figures."
        warnings.warn(message, stacklevel=3)
    return results
