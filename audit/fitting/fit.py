"""A fitted specification: everything that checks and summaries may ask of it, each computed once."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from audit.arrays import Floats, Ints, Mask
from audit.fitting.families import Family
from audit.fitting.heldout import Errors, held_out_naive, held_out_predictor
from audit.fitting.inference import Inference, infer
from audit.fitting.inflation import Inflation
from audit.fitting.model import Problem
from audit.fitting.probe import Probe, dependence_groups, draw_probe
from audit.fitting.sample import Sample
from audit.fitting.scan import PINNED, Scan, scan
from audit.fitting.solution import Solution
from audit.formula.design import Design
from audit.records.base import SeType


@dataclass(frozen=True, eq=False)
class Fit:
    solution: Solution
    se_type: SeType
    hac_lags: int | None

    @property
    def problem(self) -> Problem:
        return self.solution.problem

    @property
    def sample(self) -> Sample:
        return self.problem.sample

    @property
    def design(self) -> Design:
        return self.problem.design

    @property
    def family(self) -> Family:
        return self.problem.family

    @property
    def n(self) -> int:
        return self.sample.n

    @cached_property
    def rows(self) -> Scan:
        return scan(self.solution)

    @cached_property
    def mu(self) -> Floats:
        return self.family.link.mean(self.rows.eta)

    @cached_property
    def inference(self) -> Inference:
        return infer(self.solution, self.rows, self.se_type, self.hac_lags)

    @cached_property
    def p_values(self) -> Floats:
        return self.inference.p_values()

    @cached_property
    def term_p_values(self) -> dict[str, float]:
        return {term.name: self.inference.test_columns(term.columns) for term in self.design.terms}

    @cached_property
    def inflation(self) -> Inflation:
        return Inflation.of(self.solution.weighted_design, np.arange(self.design.has_intercept, self.design.width))

    @cached_property
    def groups(self) -> Ints | None:
        return dependence_groups(self.sample)

    @cached_property
    def probe(self) -> Probe:
        return draw_probe(self.solution, self.groups)

    @cached_property
    def log_likelihood(self) -> float:
        if not self.solution.regular:
            return math.nan
        return self.family.log_likelihood(self.problem.y, self.sample.weights, self.solution.deviance)

    def information_criteria(self, jacobian: float = 0.0) -> tuple[float, float]:
        """AIC and BIC, counting coefficients only."""
        misfit, parameters = -2 * (self.log_likelihood + jacobian), self.solution.parameters
        return misfit + 2 * parameters, misfit + math.log(self.n) * parameters

    def r2(self, *, centred: bool) -> tuple[float, float]:
        """R squared and its adjusted form."""
        solution = self.solution
        total = float(np.square(solution.reduced.target[int(centred) :]).sum())
        if not self.family.least_squares or not total:
            return math.nan, math.nan
        unexplained = solution.deviance / total
        adjusted = 1 - unexplained * (self.n - centred) / solution.df_resid if solution.df_resid > 0 else math.nan
        return 1 - unexplained, adjusted

    @cached_property
    def link_spread(self) -> float:
        """What one standard deviation of the response is on the scale of the coefficients."""
        if not self.family.least_squares:
            return 1.0
        reduced = self.solution.reduced
        return float(np.linalg.norm(reduced.target[1:]) / abs(reduced.constant[0]))

    @cached_property
    def standardised_residuals(self) -> Floats:
        """Unit variance under the model; NaN for rows of leverage 1."""
        room = 1 - self.rows.leverage
        room[room < PINNED] = np.nan
        return np.asarray(self.rows.residuals / np.sqrt(room * self.inference.dispersion))

    @cached_property
    def cooks_distance(self) -> Floats:
        leverage = self.rows.leverage
        return np.asarray(self.standardised_residuals**2 * leverage / ((1 - leverage) * self.solution.parameters))

    def studentised(self, positions: Ints) -> Floats:
        """Against the dispersion of the fit without each row, where the dispersion is estimated."""
        residuals, df = self.standardised_residuals[positions], self.solution.df_resid
        if not self.family.least_squares:
            return residuals
        return np.asarray(residuals * np.sqrt(max(df - 1, 0) / np.maximum(df - residuals**2, 1e-12)))

    def partial_r2(self, columns: Ints) -> float:
        """The share of what the other columns leave unexplained that these explain."""
        solution = self.solution
        directions = np.linalg.qr(solution.whitener[columns[solution.estimated[columns]]].T).Q
        explained = float(np.square(self.inference.position @ directions).sum())
        return explained / (explained + solution.deviance)

    def chance_below(self, positions: Ints) -> tuple[Floats, Floats]:
        dispersion = self.inference.dispersion / self.sample.weights[positions]
        return self.family.chance_below(self.problem.y[positions], self.mu[positions], dispersion)

    def normal_scores(self, positions: Ints) -> Floats:
        """Residuals that are standard normal under the model: randomised quantile residuals (Dunn and Smyth, 1996)."""
        if self.family.least_squares:
            return self.standardised_residuals[positions]
        low, high = self.chance_below(positions)
        chance = low + (high - low) * self.sample.random("quantile residuals").random(len(positions))
        return np.asarray(special.ndtri(chance.clip(1e-16, 1 - 1e-16)))

    @cached_property
    def held_out_eta(self) -> Floats:
        return held_out_predictor(self.solution)

    @cached_property
    def scored(self) -> Mask:
        return np.isfinite(self.held_out_eta)

    def errors_of(self, predicted: Floats) -> Errors:
        """On the rows that have a held-out prediction."""
        return Errors.on(self.scored, self.problem.y, predicted, self.sample.weights, self.family.binary)

    @cached_property
    def held_out(self) -> Errors:
        return self.errors_of(self.family.link.mean(self.held_out_eta))

    @cached_property
    def naive(self) -> Errors:
        return self.errors_of(held_out_naive(self.problem))

    @cached_property
    def leave_one_out_rmse(self) -> float:
        """In closed form, over the rows that can be left out. A lasso's active set would change, so it has none."""
        penalty = self.problem.model.spec.penalty
        if not self.family.least_squares or not self.solution.regular or (penalty and penalty.l1_ratio):
            return math.nan
        squares = self.standardised_residuals**2 / (1 - self.rows.leverage)
        weight = self.sample.weights.sum(where=~self.rows.pinned)
        return math.sqrt(np.nansum(squares) * self.inference.dispersion / weight)
