"""Small dense linear algebra that copes with dependent columns."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from audit.common.arrays import Floats, Ints, Mask

# NIST's Filip has a true pivot of 4e-8, which R's 1e-7 would drop.
PIVOT = 1e-10
# What rounding leaves of a small column that is the difference of large ones, such as two timestamps.
CANCELLATION = 1e-13
# Inner products are several times faster than QR, and are used where they lose less than this.
MOST_ROUNDING = 1e-8
# Up to this size, eigenvalues cost no more than a Cholesky factor does.
_SMALL = 100
_CLEARLY_REGULAR = 1e4  # without pivoting, rounding can leave a dependent column this many times the floor


@dataclass(frozen=True, eq=False)
class Basis:
    """An orthonormal basis `q` of a matrix's span, from its independent columns in their order."""

    matrix: Floats
    kept: Ints
    q: Floats
    r: Floats

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def aliased(self) -> Mask:
        return np.bincount(self.kept, minlength=self.matrix.shape[1]) < 1

    @cached_property
    def inverse(self) -> Floats:
        """(p, r): matrix @ inverse is q."""
        inverse = np.zeros((self.matrix.shape[1], self.rank))
        inverse[self.kept] = upper_inverse(self.r)
        return inverse

    @cached_property
    def coordinates(self) -> Floats:
        """(r, p): q @ coordinates is the matrix."""
        coordinates = np.empty((self.rank, self.matrix.shape[1]))
        coordinates[:, self.kept] = self.r
        coordinates[:, self.aliased] = self.q.T @ self.matrix[:, self.aliased]
        return coordinates

    @cached_property
    def rounding(self) -> float:
        """The relative error to expect if one worked from the independent columns' inner products."""
        with np.errstate(over="ignore", invalid="ignore"):
            inflation = np.square(self.inverse * np.linalg.norm(self.matrix, axis=0)[:, None]).sum()
        return 4 * float(np.finfo(float).eps * inflation)

    def solve(self, target: Floats) -> Floats:
        """Least-squares coefficients, 0 for aliased columns."""
        beta = np.zeros((self.matrix.shape[1], *target.shape[1:]))
        if self.rank:
            beta[self.kept] = solve_triangular(self.r, self.q.T @ target, check_finite=False)
        return beta

    def leftover(self, target: Floats) -> Floats:
        remainder: Floats = target - self.q @ (self.q.T @ target)
        return remainder

    def spans(self, target: Floats, tolerance: float = PIVOT) -> bool:
        sizes = np.linalg.norm(self.matrix, axis=0) @ np.abs(self.solve(target))
        noise = np.maximum(tolerance * np.linalg.norm(target, axis=0), CANCELLATION * sizes)
        return bool((np.linalg.norm(self.leftover(target), axis=0) <= noise).all())

    @cached_property
    def null_space(self) -> Floats:
        """(p, p - r): one exact dependency for each aliased column, with rounding noise set to 0."""
        dependencies = np.eye(len(self.aliased))[:, self.aliased] - self.solve(self.matrix[:, self.aliased])
        sizes = np.abs(dependencies) * np.linalg.norm(self.matrix, axis=0)[:, None]
        return np.where(self.aliased[:, None] | (sizes > 1e-9 * sizes.max(axis=0)), dependencies, 0)


def basis_of(matrix: Floats) -> Basis:
    norms = np.linalg.norm(matrix, axis=0)
    q, r = _qr(matrix)
    if r.shape[0] == r.shape[1] and (np.abs(np.diag(r)) > PIVOT * norms).all():
        basis = Basis(matrix, np.arange(len(norms)), q, r)
        if (norms @ np.abs(basis.inverse) < 1 / CANCELLATION).all():
            return basis
    kept = _independent(matrix / np.where(norms > 0, norms, 1))
    return Basis(matrix, kept, *_qr(matrix[:, kept]))


def _qr(matrix: Floats) -> tuple[Floats, Floats]:
    """With a positive diagonal, so that the basis does not depend on how the rows were ordered or blocked."""
    is_triangular = len(matrix) >= matrix.shape[1] > _SMALL and not np.tril(matrix, -1).any()
    q, r = (np.eye(*matrix.shape), matrix[: matrix.shape[1]]) if is_triangular else np.linalg.qr(matrix)
    signs = np.where(np.diag(r) < 0, -1.0, 1.0)
    return q * signs, r * signs[:, None]


def _independent(unit: Floats) -> Ints:
    """Gram-Schmidt, twice for each column: unlike pivoting, it drops the later of two dependent columns, as R does."""
    most = min(unit.shape)
    q = np.zeros((most, unit.shape[0]))
    inverse = np.zeros((most, most))
    kept: list[int] = []
    for index, column in enumerate(unit.T):
        found = len(kept)
        along = q[:found] @ column
        rest = column - along @ q[:found]
        rest -= (q[:found] @ rest) @ q[:found]
        size = np.linalg.norm(rest)
        weights = inverse[:found, :found] @ along
        if found < most and size > max(PIVOT, CANCELLATION * np.abs(weights).sum()):
            q[found] = rest / size
            inverse[: found + 1, found] = np.append(-weights, 1) / size
            kept.append(index)
    return np.array(kept, dtype=int)


def upper_inverse(triangle: Floats) -> Floats:
    return np.asarray(lapack.dtrtri(triangle.T, lower=True)[0].T) if len(triangle) else triangle


def inverse_root(gram: Floats, floor: float) -> Floats:
    """(r, k) with root' gram root = I, over the k directions whose eigenvalues exceed `floor`."""
    return split_directions(gram, floor)[0]


def split_directions(gram: Floats, floor: float) -> tuple[Floats, Floats]:
    """`inverse_root`, and an orthonormal basis of the directions that it leaves out."""
    if len(gram) <= _SMALL:
        values, vectors = np.linalg.eigh(gram)
        return vectors[:, values > floor] / np.sqrt(values[values > floor]), vectors[:, values <= floor]
    factor, pivots, rank, _ = lapack.dpstrf(gram.T, tol=floor, lower=True)
    rank = rank if gram.diagonal().max() > floor else 0  # LAPACK takes its first pivot whatever the floor
    root = np.zeros((len(gram), rank))
    root[pivots[:rank] - 1] = np.triu(upper_inverse(factor[:rank, :rank].T))
    null = -root @ factor[rank:, :rank].T
    null[pivots[rank:] - 1] = np.eye(len(gram) - rank)
    null = np.linalg.qr(null).Q
    return (root - null @ (null.T @ root) if null.size else root), null


def upper_root(gram: Floats) -> Floats:
    """Upper triangular, with root' root the Gram matrix, which may be singular."""
    return np.asarray(np.linalg.cholesky(gram + 1e-14 * np.diag(gram).max() * np.eye(len(gram)), upper=True))


def solve_gram(gram: Floats, right: Floats) -> Floats:
    """The smallest solution: a direction that the rows do not inform stays where it is."""
    floor = 1e-15 * float(np.trace(gram))
    if len(gram) > _SMALL:  # a large one is usually regular, and then needs no inverse
        with suppress(np.linalg.LinAlgError):
            factor = np.linalg.cholesky(gram)
            if np.square(factor.diagonal()).min() > _CLEARLY_REGULAR * floor:
                return np.asarray(cho_solve((factor.T, False), right, check_finite=False))
    root = inverse_root(gram, floor)
    return np.asarray(root @ (root.T @ right))
