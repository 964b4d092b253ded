"""A fitted model: all that the rest of the product may ask of the solver, each quantity computed once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, wraps
from typing import Any, cast

import numpy as np

from audit.common.arrays import Floats, Mask, Rows
from audit.fitting.inference.covariance import Inference, infer
from audit.fitting.inference.residuals import Residuals
from audit.fitting.refitting.held_out import held_out_predictor
from audit.fitting.refitting.refit import Refitting
from audit.fitting.refitting.subsample import Subsample, draw_subsample
from audit.fitting.solver.scan import Scan, scan
from audit.fitting.solver.separation import Separation
from audit.fitting.solver.solution import Solution, set_up_problems, solve
from audit.fitting.span import Span
from audit.formula import woe
from audit.formula.design import Design
from audit.models.families import Family
from audit.models.model import Model
from audit.numerics.absorption import Absorber
from audit.numerics.blocks import largest_first, slices
from audit.records.base import SeType
from audit.sampling.folds import Folds
from audit.sampling.sample import Sample
from audit.scoring.effects import labels_of
from audit.scoring.naive import Naive
from audit.scoring.predictions import Predictions


def fit_together(models: Sequence[Model], sample: Sample, se_type: SeType, hac_lags: int | None) -> list[Fit]:
    """On the same rows and folds, in one pass over the rows."""
    problems = set_up_problems(models, sample)
    # Each fit has steps that use one core, which the passes of another can fill.
    solutions = largest_first(lambda each: solve(*each), problems, [each.design.width for each in models], sample.n)
    return [Fit(solution, se_type, hac_lags) for solution in solutions]


def once_per_fit[Result](work: Callable[[Fit], Result]) -> Callable[[Fit], Result]:
    """For a statistic that several checks share. It is let go with the fit."""

    @wraps(work)
    def remembered(fit: Fit) -> Result:
        if work not in fit._remembered:
            fit._remembered[work] = work(fit)
        return cast(Result, fit._remembered[work])

    return remembered


@dataclass(frozen=True, eq=False)
class Fit:
    """Its own members cost nothing per row. Those that do are in `residuals`, `inference`, `refit` and `held_out`."""

    _solution: Solution
    se_type: SeType
    hac_lags: int | None
    _remembered: dict[object, Any] = field(default_factory=dict, init=False)

    def afresh(self) -> Fit:
        """The same fit with nothing computed yet, so that what is computed for it can be let go."""
        return replace(self)

    @property
    def model(self) -> Model:
        return self._solution.problem.model

    @property
    def stated_model(self) -> Model:
        """With its columns as they are in the data, and no absorbed effects in its offset."""
        return self._solution.problem.stated

    @property
    def absorber(self) -> Absorber | None:
        return self._solution.problem.absorber

    @property
    def sample(self) -> Sample:
        return self._solution.problem.sample

    @property
    def folds(self) -> Folds:
        return self._solution.problem.folds

    @property
    def design(self) -> Design:
        return self.model.design

    @property
    def family(self) -> Family:
        return self.model.family

    @property
    def n(self) -> int:
        return self.sample.n

    @property
    def y(self) -> Floats:
        return self._solution.problem.y

    @property
    def offset(self) -> Floats | None:
        return self._solution.problem.offset

    @property
    def beta(self) -> Floats:
        """What predictions use: 0 for an aliased column."""
        return self._solution.beta

    @property
    def estimates(self) -> Floats:
        """NaN where there is none."""
        return self._solution.estimates

    @property
    def estimated(self) -> Mask:
        return self._solution.estimated

    @property
    def aliased(self) -> Mask:
        return self._solution.basis.aliased

    @property
    def rank(self) -> int:
        return self._solution.basis.rank

    @property
    def parameters(self) -> float:
        """The rank, or the effective degrees of freedom of a penalised fit."""
        return self._solution.parameters

    @property
    def df_resid(self) -> float:
        return self._solution.df_resid

    @property
    def spans_constant(self) -> bool:
        return self._solution.spans_constant

    @property
    def deviance(self) -> float:
        return self._solution.deviance

    @property
    def converged(self) -> bool:
        return self._solution.converged

    @property
    def exact(self) -> bool:
        return self._solution.exact

    @property
    def regular(self) -> bool:
        """There are coefficients, and residuals to learn from."""
        return self._solution.regular

    @property
    def separation(self) -> Separation | None:
        return self._solution.separation

    @property
    def penalised(self) -> bool:
        return self._solution.penalised is not None

    @property
    def penalty_setting(self) -> float:
        """The `alpha` or `C` that was given or tuned."""
        penalised = self._solution.penalised
        return penalised.shrinkage.setting(penalised.strength) if penalised else math.nan

    def block(self, positions: Rows) -> Floats:
        """(p, rows) of the design."""
        return self._solution.problem.block(positions)

    @cached_property
    def span(self) -> Span:
        return Span(self._solution)

    @cached_property
    def _scan(self) -> Scan:
        return scan(self._solution)

    @cached_property
    def residuals(self) -> Residuals:
        return Residuals(self._solution, self._scan)

    @cached_property
    def inference(self) -> Inference:
        return infer(self._solution, self._scan, self.residuals.dispersion, self.se_type, self.hac_lags)

    @cached_property
    def p_values(self) -> Floats:
        return self.inference.p_values()

    @cached_property
    def term_p_values(self) -> dict[str, float]:
        return {term.name: self.inference.test_columns(term.columns) for term in self.design.terms}

    @property
    def refit(self) -> Refitting:
        return Refitting(self._solution, partial(Fit, se_type=self.se_type, hac_lags=self.hac_lags))

    @cached_property
    def subsample(self) -> Subsample:
        return draw_subsample(self._solution)

    @cached_property
    def held_out_mean(self) -> Floats:
        """Each row's prediction from its training folds; NaN where there is none."""
        if self.absorber:  # no fold could estimate the effect of a level that it lacks, so each row is left out alone
            room = np.where(self.residuals.pinned, np.nan, 1 - self.residuals.leverage)
            return np.asarray(self.y - (self.y - self.residuals.mu) / room)
        if self.converged and woe.calls_in(self.model.encoding):
            return self.family.link.mean(self.refit.held_out_relearned())
        return self.family.link.mean(held_out_predictor(self._solution))

    @cached_property
    def in_sample(self) -> Predictions:
        return Predictions.by(self.model, self.sample, self.residuals.mu)

    @cached_property
    def held_out(self) -> Predictions:
        return Predictions.by(self.model, self.sample, self.held_out_mean)

    @cached_property
    def naive(self) -> Naive:
        return Naive.beside(self.stated_model, self.sample, self.folds)

    @cached_property
    def log_likelihood(self) -> float:
        return self.family.log_likelihood(self.y, self.sample.weights, self.deviance) if self.regular else math.nan

    def information_criteria(self, jacobian: float = 0.0) -> tuple[float, float]:
        """AIC and BIC. They count the coefficients, and a parameter of the family that was estimated."""
        misfit = -2 * (self.log_likelihood + jacobian)
        parameters = self.parameters + self.family.estimates_a_parameter
        return misfit + 2 * parameters, misfit + math.log(self.n) * parameters

    @property
    def _total_with_effects(self) -> float:
        offset = self.stated_model.offset
        y = self.y if offset is None else self.y - self.sample.take(offset)
        return float(self.sample.weights @ np.square(y - np.average(y, weights=self.sample.weights)))

    @property
    def within_r2(self) -> float:
        total = self.span.total_sum_of_squares(centred=True)
        return 1 - self.deviance / total if self.absorber and total else math.nan

    def predicting_model(self, most_levels: float = math.inf) -> Model:
        """The stated model, ready for new rows: with the effects of each absorbed factor of up to so many levels."""
        model = self.stated_model
        if self.absorber is None or all(each.count > most_levels for each in model.encoding.absorbed):
            return model
        factors = sorted(model.encoding.absorbed, key=lambda each: each.expression)
        left = self.y if model.offset is None else self.y - self.sample.take(model.offset)
        parts = slices(self.n, model.design.width)
        left = left - np.concatenate([self.beta @ model.design.block(self.sample.in_table(rows)) for rows in parts])
        known = {}
        for factor, effects in zip(factors, self.absorber.effects([left]), strict=True):
            labels = labels_of(factor, self.sample.frame)
            present = np.flatnonzero(np.bincount(self.sample.take(labels.codes)))
            if factor.count <= most_levels:
                levels = tuple(labels.levels[code] for code in present)
                known[factor] = factor.model_copy(update={"levels": levels, "effects": tuple(effects[:, 0].tolist())})
        absorbed = tuple(known.get(each, each) for each in model.encoding.absorbed)
        return replace(model, encoding=model.encoding.model_copy(update={"absorbed": absorbed}))

    def r2(self, *, centred: bool) -> tuple[float, float]:
        """R squared and its adjusted form."""
        total = self._total_with_effects if self.absorber else self.span.total_sum_of_squares(centred=centred)
        if not self.family.least_squares or not total:
            return math.nan, math.nan
        unexplained = self.deviance / total
        adjusted = 1 - unexplained * (self.n - centred) / self.df_resid if self.df_resid > 0 else math.nan
        return 1 - unexplained, adjusted
