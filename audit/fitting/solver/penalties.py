"""Ridge, lasso and elastic net on standardised columns, with scikit-learn's `alpha` and `C`.

The quantity minimised is deviance / 2 + strength * (l1_ratio * |b|_1 + (1 - l1_ratio) * |b|^2 / 2), where b
holds the coefficients of the columns standardised on the training folds. The intercept is not penalised.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock

import numpy as np
from scipy.linalg import solve_triangular
lazy from sklearn import config_context
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.linear_model import enet_path

from audit.common.arrays import Floats
from audit.fitting.solver.axes import Axes
from audit.fitting.solver.compress import Reduced, Spreads
from audit.fitting.solver.irls import Descent, Moments, Objective, Surface, descend
from audit.fitting.solver.problem import Problem
from audit.numerics.algebra import inverse_root, solve_gram, upper_root
from audit.records.plan import Penalty

_GRID = 17
_INNER_FOLDS = 5
# Tuning stops when this many weaker penalties in a row have done no better.
_PATIENCE = 4
_ROUGH = 1e-3
_FILTERING = Lock()  # all threads share the filters of warnings


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """A penalty on some training folds."""

    problem: Problem
    reduced: Reduced
    axes: Axes
    folds: Sequence[int]
    l1_ratio: float
    standardise: bool = True

    @cached_property
    def _training(self) -> Spreads:
        """Of the design and the target."""
        return self.reduced.shared.spreads(self.folds, np.append(self.reduced.columns, self.reduced.target_column))

    @property
    def total_weight(self) -> float:
        return self._training.total_weight

    @cached_property
    def per_spread(self) -> Floats:
        """1 / standard deviation of each column after the intercept; 0 for one that is constant in training."""
        centred = self._training.lengths[1:-1]
        varies = centred > 0
        if not self.standardise:
            return np.where(varies, 1.0, 0.0)
        return np.asarray(varies * np.sqrt(self.total_weight) / np.where(varies, centred, 1))

    def strength(self, penalty: Penalty) -> float | None:
        """None where it is to be tuned. Ridge sums the loss, as `Ridge` does; `ElasticNet` averages it."""
        if isinstance(penalty.C, float):
            return 1 / penalty.C
        if isinstance(penalty.alpha, float):
            return penalty.alpha * (self.total_weight if self.l1_ratio else 1)
        return None

    def setting(self, strength: float) -> float:
        """The `C` or `alpha` of a strength."""
        if self.problem.family.binary:
            return 1 / strength
        return strength / (self.total_weight if self.l1_ratio else 1)

    def _least_squares(self, moments: Moments, beta: Floats) -> tuple[Floats, Floats, Floats]:
        """The step as a small regression: its design, its target, and the standardised design less the intercept."""
        root = upper_root(moments.gram)
        design = root @ self.axes.coordinates
        step = solve_triangular(root, moments.score, trans="T", check_finite=False)
        return design, design @ beta + step, design[1:, 1:] * self.per_spread

    def objective(self, strength: float, precision: float) -> Objective:
        spreads = 1 / np.where(self.per_spread > 0, self.per_spread, np.inf)

        def propose(moments: Moments, beta: Floats) -> Floats:
            design, target, x = self._least_squares(moments, beta)
            shrunk = _shrink(x, target[1:], strength, self.l1_ratio, beta[1:] * spreads, precision)
            slopes = shrunk * self.per_spread
            return np.append((target[0] - design[0, 1:] @ slopes) / design[0, 0], slopes)

        def propose_ridge(moments: Moments, beta: Floats) -> Floats:
            """Along the design's own columns, a ridge only adds to the curvature's diagonal."""
            inverse = self.axes.inverse
            stiffness = np.append(0, strength * np.square(spreads))
            gram = moments.gram + np.diag(stiffness @ inverse.power(2))
            return np.asarray(beta + inverse @ solve_gram(gram, moments.score - (stiffness * beta) @ inverse))

        def penalty(beta: Floats) -> float:
            b = beta[1:] * spreads
            return float(strength * (2 * self.l1_ratio * np.abs(b).sum() + (1 - self.l1_ratio) * b @ b))

        is_diagonal = self.axes.are_columns and not self.axes.basis.aliased.any() and spreads.all()
        return Objective(propose_ridge if is_diagonal and not self.l1_ratio else propose, penalty)

    def fit(
        self, surface: Surface, strength: float, start: Floats, precision: float = 1e-7, moments: Moments | None = None
    ) -> Descent:
        objective = self.objective(strength, precision)
        tolerance = precision * np.sqrt(self.total_weight)
        return descend(surface, objective, self.axes, start, self.folds, tolerance=tolerance, moments=moments)

    def grid(self) -> Floats:
        """Strengths on a log scale, from one that leaves almost nothing to one that changes almost nothing."""
        if not self.l1_ratio:
            return self.total_weight * np.logspace(2, -6, _GRID)
        pull = self._training.with_last[1:-1] * self.per_spread
        # With as many columns as rows, weak penalties only interpolate.
        weakest = -4 if self.problem.sample.n > 1.5 * len(pull) else -2
        return np.asarray(max(np.abs(pull).max() / self.l1_ratio, 1e-300) * np.logspace(0, weakest, _GRID))

    def path(self, surface: Surface, strengths: Floats, start: Floats) -> Iterator[Descent]:
        moments = None
        for strength in strengths:
            fit = self.fit(surface, strength, start, _ROUGH, moments)
            start = fit.beta
            moments = fit.moments
            yield fit

    def tune(self, surface: Surface, null: Floats) -> float:
        """The strength with the least held-out deviance within the training folds."""
        strengths = self.grid()
        losses = []
        splits = self.problem.folds.coarse_splits(self.folds, _INNER_FOLDS)
        inner = [(replace(self, folds=training), scored) for training, scored in splits]
        if not inner:
            return float(strengths[_GRID // 2])
        for strength, fit in zip(strengths, self.path(surface, strengths, null), strict=True):
            loss = 0.0
            for part, scored in inner:
                # One step from the fit on all training folds: exact for least squares, close for the rest.
                objective = part.objective(strength * part.total_weight / self.total_weight, _ROUGH)
                moments = fit.moments.of([self.folds.index(fold) for fold in part.folds])
                loss += surface.deviance(objective.propose(moments, fit.beta), scored)
            losses.append(loss)
            if len(losses) - np.argmin(losses) > _PATIENCE:
                break
        return float(strengths[np.argmin(losses)])

    def whitener(self, fit: Descent, strength: float) -> tuple[Floats, float]:
        """W with W W' = (X'WX + ridge)^-1 on the columns in use, and the effective degrees of freedom."""
        design, _, x = self._least_squares(fit.moments, fit.beta)
        active = np.flatnonzero(fit.beta[1:])
        gram = x[:, active].T @ x[:, active]
        root = inverse_root(gram + strength * (1 - self.l1_ratio) * np.eye(len(active)), 1e-14 * float(np.trace(gram)))
        whitener = np.zeros((len(fit.beta), 1 + root.shape[1]))
        whitener[1 + active, 1:] = root * self.per_spread[active, None]
        whitener[0] = np.append(1, -design[0, 1:] @ whitener[1:, 1:]) / design[0, 0]
        return whitener, round(1 + float(np.trace(root.T @ gram @ root)), 9)


def _shrink(x: Floats, y: Floats, strength: float, l1_ratio: float, start: Floats, precision: float) -> Floats:
    if not len(y):
        return np.zeros(len(start))
    if not l1_ratio:
        gram = x.T @ x + strength * np.eye(len(start))
        sizes = np.sqrt(np.diag(gram))
        return np.asarray(
            np.linalg.solve(gram / np.outer(sizes, sizes) + 1e-15 * np.eye(len(start)), y @ x / sizes) / sizes
        )

    # Rough fits only rank penalties, so they may stop early; the others ask for a gap near rounding.
    rough = precision >= _ROUGH
    with _FILTERING, config_context(skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        _, coefficients, _ = enet_path(
            np.asfortranarray(x),
            np.ascontiguousarray(y),
            l1_ratio=l1_ratio,
            alphas=[strength / len(y)],
            coef_init=start.copy(),
            precompute=False,
            check_input=False,
            tol=1e-5 if rough else 1e-12,
            max_iter=300 if rough else 100_000,
        )
    return np.asarray(coefficients[:, 0])
