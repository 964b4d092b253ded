"""Small dense linear algebra that copes with dependent columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats, Ints, Mask

# NIST's Filip has a true pivot of 4e-8, which R's 1e-7 would drop.
PIVOT = 1e-10
# What rounding leaves of a small column that is the difference of large ones, such as two timestamps.
CANCELLATION = 1e-13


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
        inverse[self.kept] = np.linalg.inv(self.r)
        return inverse

    @cached_property
    def coordinates(self) -> Floats:
        """(r, p): q @ coordinates is the matrix."""
        coordinates: Floats = self.q.T @ self.matrix
        coordinates[:, self.kept] = self.r
        return coordinates

    def solve(self, target: Floats) -> Floats:
        """Least-squares coefficients, 0 for aliased columns."""
        beta = np.zeros((self.matrix.shape[1], *target.shape[1:]))
        beta[self.kept] = np.linalg.solve(self.r, self.q.T @ target)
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
    q, r = np.linalg.qr(matrix)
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


def inverse_root(gram: Floats, floor: float) -> Floats:
    """(r, k) with root' gram root = I, over the k directions whose eigenvalues exceed `floor`."""
    values, vectors = np.linalg.eigh(gram)
    return np.asarray(vectors[:, values > floor] / np.sqrt(values[values > floor]))


def upper_root(gram: Floats) -> Floats:
    """Upper triangular, with root' root the Gram matrix, which may be singular."""
    return np.asarray(np.linalg.cholesky(gram + 1e-14 * np.diag(gram).max() * np.eye(len(gram)), upper=True))


def solve_gram(gram: Floats, right: Floats) -> Floats:
    """The smallest solution: a direction that the rows do not inform stays where it is."""
    root = inverse_root(gram, 1e-15 * float(np.trace(gram)))
    return np.asarray(root @ (root.T @ right))


def complement(columns: Floats) -> Floats:
    """An orthonormal basis of what is orthogonal to independent columns."""
    return np.linalg.qr(columns, mode="complete").Q[:, columns.shape[1] :]
