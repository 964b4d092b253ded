"""The second thing that a check may need: standard errors of every type, intervals and Wald tests."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats, Ints, Mask
from audit.fitting.solver.scan import Scan, grouped_meat, whiten
from audit.fitting.solver.solution import Solution
from audit.fitting.span import Span
from audit.numerics.algebra import basis_of, inverse_root
from audit.numerics.distributions import critical, f_tail, two_sided
from audit.numerics.order_statistics import combination_codes, nested_in
from audit.numerics.subspace import Subspace
from audit.records.base import SE_TYPES, SeType

FEWEST_GROUPS = 3
_MANY_COLUMNS = 50


@dataclass(frozen=True, eq=False)
class Inference:
    """Covariances are held in the whitener's coordinates, where an ill-conditioned design cannot spoil them."""

    _solution: Solution
    se_type: SeType
    _meats: dict[SeType, Floats]  # empty for a fit that supports no inference
    dispersion: float
    clusters: int | None
    periods: int | None
    hac_lags: int | None
    _pinned: Floats  # (r, k): the rows of leverage 1
    absorbed: Mask  # columns that merely tell clusters apart, whose scores cancel within each

    def df(self, se_type: SeType) -> float:
        """Of the t distribution; infinite for z."""
        if se_type == "cluster" and self.clusters:
            return self.clusters - 1
        if se_type == "HAC" and self.periods and self.periods < self._solution.problem.sample.n:
            return self.periods - 1
        return self._solution.df_resid if self._solution.problem.family.least_squares else math.inf

    @property
    def types(self) -> list[SeType]:
        """Those that this fit has."""
        return list(self._meats)

    @property
    def mean_weight(self) -> float:
        """The dispersion is that of a row of weight 1, which need not be a usual row."""
        return float(self._solution.problem.sample.weights.mean())

    @property
    def bread_root(self) -> Floats:
        """(p, rank): B, where BB' is the inverse of X'WX. B times `Residuals.hat_factor` is each row's pull."""
        return self._solution.whitener

    def clustered_by(self, clusters: Ints) -> Inference:
        """As if these had been declared too. The reported type stays as it is."""
        meats: dict[SeType, Floats] = {**self._meats, "cluster": _cluster_meat(self._solution, [clusters])}
        return replace(
            self, _meats=meats, clusters=int(clusters.max()) + 1, absorbed=_absorbed(self._solution, clusters)
        )

    @cached_property
    def rests_on_one_row(self) -> Mask:
        whitener = self._solution.whitener
        return np.asarray(np.linalg.norm(whitener @ self._pinned, axis=1) > 1e-4 * np.linalg.norm(whitener, axis=1))

    @cached_property
    def se(self) -> dict[SeType, Floats]:
        whitener = self._solution.whitener
        classical = self.dispersion * np.square(whitener).sum(axis=1)
        errors = {}
        for se_type in SE_TYPES:
            defined = self._solution.estimated & (se_type in self._meats)
            if se_type in ("HC2", "HC3"):
                defined = defined & ~self.rests_on_one_row
            if se_type == "cluster":
                defined = defined & ~self.absorbed
            variances = classical
            if se_type != "classical" and defined.any():
                variances = np.einsum("ij,ij->i", whitener @ self._meats[se_type], whitener)
            errors[se_type] = np.sqrt(np.where(defined & (variances > 1e-16 * classical), variances, np.nan))
        return errors

    def trusted_se(self, se_type: SeType | None = None) -> Floats:
        """A sandwich knows nothing of a lone row's noise. R's HC0 and HC1 are reported, but no test rests on them."""
        se_type = se_type or self.se_type
        return np.where(self.rests_on_one_row & (se_type != "classical"), np.nan, self.se[se_type])

    def p_values(self, se_type: SeType | None = None) -> Floats:
        return two_sided(self._solution.estimates / self.trusted_se(se_type), self.df(se_type or self.se_type))

    @property
    def critical_value(self) -> float:
        return critical(self.df(self.se_type))

    def intervals(self) -> tuple[Floats, Floats]:
        reach = self.critical_value * self.trusted_se()
        return self._solution.estimates - reach, self._solution.estimates + reach

    def se_of(self, combination: Floats) -> float:
        """The reported type's standard error of `combination @ beta`."""
        if np.isnan(self.trusted_se()[(combination != 0) & ~self._solution.basis.aliased]).any():
            return math.nan
        direction = combination @ self._solution.whitener
        return math.sqrt(abs(direction @ self._meats[self.se_type] @ direction)) if self._meats else math.nan

    def variance_of(self, block: Floats) -> Floats:
        """Of the linear predictor of each of some (p, rows) rows, under the reported type."""
        directions = self._solution.whitener.T @ block
        return np.asarray(np.einsum("ij,ij->j", directions, self._meats[self.se_type] @ directions))

    def classical_se_of(self, combination: Floats) -> float:
        return math.sqrt(self.dispersion) * float(np.linalg.norm(combination @ self.bread_root))

    def partial_r2(self, columns: Ints) -> float:
        """The share of what the other columns leave unexplained that these explain."""
        solution = self._solution
        explained = float(np.square(self._added_by(columns[solution.estimated[columns]]).of(self._position)).sum())
        return explained / (explained + solution.deviance)

    def test_columns(self, columns: Ints, se_type: SeType | None = None) -> float:
        """The p-value of the Wald test that these coefficients are all zero."""
        solution = self._solution
        se_type = se_type or self.se_type
        columns = columns[~solution.basis.aliased[columns]]
        absorbed = se_type == "cluster" and self.absorbed[columns].any()
        if not len(columns) or not self._meats or absorbed or not solution.estimated[columns].all():
            return math.nan
        return self._wald(self._added_by(columns), se_type)

    def test_beyond(self, nested: Span) -> float:
        """The same for all that the design adds to that of a model nested in it."""
        smaller = nested._independent
        if not self._meats or self._solution.separation:
            return math.nan
        if self.se_type == "cluster" and not basis_of(smaller).spans(self._solution.reduced.x[:, self.absorbed][:, 1:]):
            return math.nan
        return self._wald(Subspace.beyond(self._solution.whitened(smaller)), self.se_type)

    def _added_by(self, columns: Ints) -> Subspace:
        """What these independent columns add to the others, in the whitener's coordinates."""
        solution = self._solution
        if len(columns) <= max(_MANY_COLUMNS, solution.basis.rank / 2):
            return Subspace.spanned_by(solution.whitener[columns].T)
        return Subspace.beyond(solution.whitened(solution.reduced.x[:, np.setdiff1d(solution.basis.kept, columns)]))

    def _wald(self, tested: Subspace, se_type: SeType) -> float:
        if se_type not in self._meats:
            return math.nan
        if se_type != "classical" and self._pinned.size:
            tested = tested.orthogonal_to(self._pinned)
        if not tested.size:
            return math.nan
        variances = tested.restrict(self._meats[se_type])
        root = inverse_root(variances, 1e-12 * max(variances.diagonal().max(), self.dispersion))
        if root.shape[1] < tested.size:
            return math.nan
        distance = tested.of(self._position) @ root
        return f_tail(float(distance @ distance) / tested.size, tested.size, self.df(se_type))

    @cached_property
    def _position(self) -> Floats:
        """The coefficients in the whitener's coordinates."""
        return self._solution.whitened(self._solution.reduced.x @ self._solution.beta)


def infer(solution: Solution, rows: Scan, dispersion: float, se_type: SeType, hac_lags: int | None) -> Inference:
    sample = solution.problem.sample
    n = sample.n
    rank = solution.whitener.shape[1]
    clusters = min((int(each.max()) + 1 for each in sample.clusterings), default=None)
    periods = None if sample.periods is None else int(sample.periods.max()) + 1
    lags = None
    if periods is not None:
        lags = min(int(4 * (periods / 100) ** (2 / 9)) if hac_lags is None else hac_lags, periods - 1)

    meats: dict[SeType, Floats] = {}
    if solution.regular and not solution.penalised:
        hc0, hc2, hc3 = rows.meats
        meats = {
            "classical": dispersion * np.eye(rank),
            "HC0": hc0,
            "HC1": hc0 * n / solution.df_resid,
            "HC2": hc2,
            "HC3": hc3,
        }
        if clusters and clusters >= FEWEST_GROUPS:
            meats["cluster"] = _cluster_meat(solution, sample.clusterings)
        if sample.periods is not None and periods and periods >= FEWEST_GROUPS:
            meats["HAC"] = grouped_meat(solution, sample.periods, lags or 0) * n / solution.df_resid
    pinned = np.flatnonzero(rows.pinned)
    lone = whiten(solution, pinned)[0] if meats and len(pinned) else np.zeros((rank, 0))
    return Inference(
        solution, se_type, meats, dispersion, clusters, periods, lags, lone, _absorbed(solution, sample.clusters)
    )


def _cluster_meat(solution: Solution, ways: list[Ints]) -> Floats:
    """Two ways add up, less their intersection (Cameron, Gelbach and Miller, 2011)."""
    problem = solution.problem
    signed = [(1, each) for each in ways] + ([(-1, combination_codes(ways, problem.sample.n))] if ways[1:] else [])
    meat = sum(sign * grouped_meat(solution, each) * (1 + 1 / max(int(each.max()), 1)) for sign, each in signed)
    # As in fixest, effects that lie within clusters cost no degrees of freedom.
    groups = problem.absorber.groups if problem.absorber else []
    crossing = sum(int(each.max()) for each in groups if not any(nested_in(each, way) for way in ways))
    return np.asarray(meat * (problem.sample.n - 1) / (problem.sample.n - solution.basis.rank - crossing))


def _absorbed(solution: Solution, clusters: Ints | None) -> Mask:
    """The intercept and the dummies of a factor that has a level for each cluster."""
    sample = solution.problem.sample
    design = solution.problem.design
    absorbed = np.zeros(design.width, dtype=bool)
    if clusters is None:
        return absorbed
    for term in design.terms:
        is_wide = term.kind == "factor" and len(term.columns) >= clusters.max()
        if is_wide and nested_in(term.parts[0].codes(sample.in_table(slice(None))), clusters):
            absorbed[term.columns] = True
            absorbed[0] |= design.has_intercept
    return absorbed
