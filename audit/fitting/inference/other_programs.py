"""Standard errors as other programs define them, for holding their tables against a fit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats
from audit.fitting.inference.covariance import Inference
from audit.fitting.solver.scan import whiten
from audit.numerics.blocks import slices
from audit.records.base import SeType

_MOST_LAGS = 36
_MOST_CELLS = 20_000_000
_STEP = 1e-5


@dataclass(frozen=True, eq=False)
class Variant:
    of: SeType
    name: str
    errors: Floats


def variants(inference: Inference, *, serial: bool) -> Iterator[Variant]:
    """The costlier ones come last. With `serial`, the rows are taken to be in time order."""
    solution = inference._solution
    meats = inference._meats
    if not meats:
        return
    n = solution.problem.sample.n
    rank = solution.basis.rank

    def errors(meat: Floats, bread: Floats = solution.whitener) -> Floats:
        return np.where(solution.estimated, np.sqrt(np.abs(np.einsum("ij,ij->i", bread @ meat, bread))), np.nan)

    if not solution.problem.family.least_squares:
        sandwiches: list[tuple[SeType, str, Floats]] = [
            ("HC0", "HC0", meats["HC0"]),
            ("HC1", "Stata's robust", meats["HC0"] * n / (n - 1)),
        ]
        if "cluster" in meats:
            sandwiches.append(("cluster", "statsmodels' clustered", meats["cluster"]))
            sandwiches.append(("cluster", "R's or Stata's clustered", meats["cluster"] * (n - rank) / (n - 1)))
        yield from (Variant(kind, f"{name} standard errors", errors(meat)) for kind, name, meat in sandwiches[1::2])
        yield from (
            Variant("classical", name, errors(scale * np.eye(rank))) for name, scale in _other_dispersions(inference)
        )
        inverse = np.linalg.inv(_observed_information(inference))
        yield Variant(
            "classical", "standard errors from the observed information", errors(inference.dispersion * inverse)
        )
        for kind, name, meat in sandwiches:
            yield Variant(
                kind, f"{name} standard errors from the observed information", errors(meat, solution.whitener @ inverse)
            )
    if serial and n * rank <= _MOST_CELLS:
        for lags, meat in _newey_west(inference):
            name = f"statsmodels' HAC standard errors over {prose.count(lags, 'lag')}"
            yield Variant("HAC", name, errors(meat))
            yield Variant("HAC", f"{name}, with its correction", errors(meat * n / (n - rank)))


def _other_dispersions(inference: Inference) -> Iterator[tuple[str, float]]:
    solution = inference._solution
    problem = solution.problem
    if problem.family.is_quasi:
        yield "standard errors at a dispersion of 1", 1.0
    elif not problem.family.free_dispersion:
        pearson = problem.working(problem.predictor(solution.beta), slice(None))[2]
        yield "standard errors scaled by Pearson's dispersion", float(pearson @ pearson) / solution.df_resid


def _observed_information(inference: Inference) -> Floats:
    """In the whitener's coordinates, where the expected information is the identity."""
    solution = inference._solution
    problem = solution.problem
    information = np.zeros((solution.basis.rank,) * 2)
    for rows in slices(problem.sample.n, problem.design.width):
        q, eta, _ = whiten(solution, rows)
        _, root_weights, _ = problem.working(eta, rows)
        assert root_weights is not None, "a family with a link has working weights"
        below, above = (np.multiply(*problem.working(eta + step, rows)[1:]) for step in (-_STEP, _STEP))  # type: ignore[arg-type]
        information += q * ((below - above) / (2 * _STEP) / np.square(root_weights).clip(1e-300)) @ q.T
    return information


def _newey_west(inference: Inference) -> Iterator[tuple[int, Floats]]:
    """statsmodels takes the rows as they come, even those that share a time."""
    solution = inference._solution
    sample = solution.problem.sample
    order = np.arange(sample.n) if sample.periods is None else np.argsort(sample.periods, kind="stable")
    q, _, residuals = whiten(solution, order)
    scores = q * residuals
    # Bartlett's weights fall evenly, so each further lag needs only two running sums.
    plain = scores @ scores.T
    tapered = np.zeros_like(plain)
    for lag in range(1, min(max(_MOST_LAGS, inference.hac_lags or 0), sample.n - 1) + 1):
        product = scores[:, lag:] @ scores[:, :-lag].T
        plain = plain + product + product.T
        tapered = tapered + lag * (product + product.T)
        yield lag, plain - tapered / (lag + 1)
