"""A subspace, held by its own directions or by those that it lacks, whichever are the fewer."""

from dataclasses import dataclass

import numpy as np

from audit.common.arrays import Floats


@dataclass(frozen=True, eq=False)
class Subspace:
    directions: Floats  # orthonormal columns
    lacks_them: bool

    @classmethod
    def spanned_by(cls, independent: Floats) -> Subspace:
        return cls(np.linalg.qr(independent).Q, lacks_them=False)

    @classmethod
    def beyond(cls, independent: Floats) -> Subspace:
        """All that is orthogonal to these columns."""
        return cls(np.linalg.qr(independent).Q, lacks_them=True)

    @property
    def size(self) -> int:
        whole, held = self.directions.shape
        return int(whole - held if self.lacks_them else held)

    def of(self, vectors: Floats) -> Floats:
        """Their part in the subspace, in coordinates that keep its length."""
        along = self.directions.T @ vectors
        return np.asarray(vectors - self.directions @ along if self.lacks_them else along)

    def restrict(self, symmetric: Floats) -> Floats:
        return self.of(self.of(symmetric).T)

    def orthogonal_to(self, unit_vectors: Floats) -> Subspace:
        """Without the directions in which these columns reach into it."""
        left, singular, _ = np.linalg.svd(self.of(unit_vectors), full_matrices=not self.lacks_them)
        reached = np.count_nonzero(singular > 1e-4)
        if self.lacks_them:
            return Subspace(np.hstack([self.directions, left[:, :reached]]), lacks_them=True)
        return Subspace(self.directions @ left[:, reached:], lacks_them=False)
