"""Ridge, lasso and elastic net on standardised columns, with scikit-learn's `alpha` and `C`.

The quantity minimised is deviance / 2 + strength * (l1_ratio * |b|_1 + (1 - l1_ratio) * |b|^2 / 2), where b
holds the coefficients of the columns standardised on the training folds. The intercept is not penalised.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.arrays import Floats
from audit.fitting.algebra import Basis, inverse_root
from audit.fitting.compress import Reduced, triangle
from audit.fitting.model import Problem
from audit.fitting.solver import Descent, Moments, Objective, Surface, descend
from audit.records.plan import Penalty

_GRID = 17


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """A penalty on some training folds."""

    problem: Problem
    reduced: Reduced
    basis: Basis
    folds: Sequence[int]
    l1_ratio: float
    standardise: bool = True

    @cached_property
    def _training(self) -> Floats:
        return triangle([self.reduced.shared.folds[fold][:, self.reduced.columns] for fold in self.folds])

    @property
    def total_weight(self) -> float:
        return float(self._training[0, 0] ** 2)

    @cached_property
    def per_spread(self) -> Floats:
        """1 / standard deviation of each column after the intercept; 0 for one that is constant in training."""
        centred = np.linalg.norm(self._training[1:, 1:], axis=0)
        varies = centred > 1e-12 * np.abs(self._training[0, 1:])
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

    def _least_squares(self, moments: Moments, beta: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The step as a small regression: its design and target, and both with the intercept taken out."""
        gram = moments.gram
        root = inverse_root(gram, 1e-15 * np.trace(gram))
        design = root.T @ gram @ self.basis.coordinates
        target = design @ beta + root.T @ moments.score
        ones = design[:, 0] / np.linalg.norm(design[:, 0])
        centred = (design[:, 1:] - np.outer(ones, ones @ design[:, 1:])) * self.per_spread
        return design, target, centred, target - ones * (ones @ target)

    def objective(self, strength: float) -> Objective:
        def standardised(beta: Floats) -> Floats:
            return beta[1:] / np.where(self.per_spread > 0, self.per_spread, np.inf)

        def propose(moments: Moments, beta: Floats) -> Floats:
            design, target, x, y = self._least_squares(moments, beta)
            slopes = _shrink(x, y, strength, self.l1_ratio, standardised(beta)) * self.per_spread
            intercept = design[:, 0] @ (target - design[:, 1:] @ slopes) / (design[:, 0] @ design[:, 0])
            return np.append(intercept, slopes)

        def penalty(beta: Floats) -> float:
            b = standardised(beta)
            return float(strength * (2 * self.l1_ratio * np.abs(b).sum() + (1 - self.l1_ratio) * b @ b))

        return Objective(propose, penalty)

    def fit(self, surface: Surface, strength: float, start: Floats, precision: float = 1e-7) -> Descent:
        tolerance = precision * np.sqrt(self.total_weight)
        return descend(surface, self.objective(strength), self.basis, start, self.folds, tolerance=tolerance)

    def grid(self, surface: Surface, null: Floats) -> Floats:
        """Strengths on a log scale, from one that leaves almost nothing to one that changes almost nothing."""
        _, _, x, y = self._least_squares(surface.at(null, self.folds), null)
        if self.l1_ratio:
            return np.asarray(max(np.abs(y @ x).max() / self.l1_ratio, 1e-300) * np.logspace(0, -4, _GRID))
        return np.asarray(max(np.square(x).sum(axis=0).max(), 1e-300) * np.logspace(2, -6, _GRID))

    def path(self, surface: Surface, strengths: Floats, null: Floats) -> list[Descent]:
        fits: list[Descent] = []
        for strength in strengths:
            fits.append(self.fit(surface, strength, fits[-1].beta if fits else null, precision=1e-3))
        return fits

    def tune(self, surface: Surface, null: Floats) -> float:
        """The strength with the least held-out deviance within the training folds."""
        strengths = self.grid(surface, null)
        losses = np.zeros(len(strengths))
        fits = self.path(surface, strengths, null)
        for training, fold in self.problem.folds.splits(self.folds):
            if not training:
                continue
            inner = Shrinkage(self.problem, self.reduced, self.basis, training, self.l1_ratio)
            slots, share = [self.folds.index(other) for other in training], inner.total_weight / self.total_weight
            for index, (strength, fit) in enumerate(zip(strengths, fits, strict=True)):
                # One step from the fit on all training folds: exact for least squares, close for the rest.
                beta = inner.objective(strength * share).propose(fit.moments.of(slots), fit.beta)
                losses[index] += surface.at(beta, [fold]).deviance
        return float(strengths[np.argmin(losses) if losses.any() else len(losses) // 2])

    def whitener(self, fit: Descent, strength: float) -> tuple[Floats, float]:
        """W with W W' = (X'WX + ridge)^-1 on the columns in use, and the effective degrees of freedom."""
        design, _, x, _ = self._least_squares(fit.moments, fit.beta)
        active = np.flatnonzero(fit.beta[1:])
        ridge = strength * (1 - self.l1_ratio)
        gram = x[:, active].T @ x[:, active]
        root = inverse_root(gram + ridge * np.eye(len(active)), 1e-14 * np.trace(gram))
        whitener = np.zeros((len(fit.beta), 1 + root.shape[1]))
        whitener[1 + active, 1:] = root * self.per_spread[active, None]
        ones = design[:, 0] @ design[:, 0]
        whitener[0] = np.append(1 / np.sqrt(ones), -design[:, 0] @ design[:, 1:] @ whitener[1:, 1:] / ones)
        return whitener, 1 + float(np.trace(root.T @ gram @ root))


def _shrink(x: Floats, y: Floats, strength: float, l1_ratio: float, start: Floats) -> Floats:
    if not l1_ratio:
        left, singular, right = np.linalg.svd(x, full_matrices=False)
        return np.asarray((singular / (singular**2 + strength) * (y @ left)) @ right)
    from sklearn.linear_model import enet_path

    _, coefficients, _ = enet_path(
        np.asfortranarray(x),
        y,
        l1_ratio=l1_ratio,
        alphas=[strength / len(y)],
        coef_init=start.copy(),
        precompute=False,
        check_input=False,
        tol=1e-11,
        max_iter=100_000,
    )
    return np.asarray(coefficients[:, 0])
