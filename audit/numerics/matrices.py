"""The few operations that differ between a dense block and a sparse one. A block is (columns, rows)."""

from collections.abc import Iterable
from functools import reduce
from operator import add

import numpy as np
lazy from scipy import sparse

from audit.common.arrays import Floats, Ints, Matrix


def dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def weigh(block: Matrix, weights: Floats) -> None:
    """Multiply each of its rows of data by a weight, in place."""
    if isinstance(block, np.ndarray):
        block *= weights
    else:
        block.data *= np.repeat(weights, np.diff(block.indptr))


def quadratic_forms(matrix: Floats, block: Matrix) -> Floats:
    """x' matrix x for each row x of a sparse block whose rows have equally many entries."""
    places = block.indices.reshape(block.shape[1], -1).T.copy()
    values = block.data.reshape(block.shape[1], -1).T.copy()
    forms = np.zeros(block.shape[1])
    for own_places, own_values in zip(places, values, strict=True):
        forms += own_values * np.einsum("ij,ij->j", matrix[own_places, places], values)
    return forms


def summed(parts: Iterable[list[Matrix]]) -> list[Matrix]:
    """Lists of matrices, added place by place."""
    return reduce(lambda total, part: list(map(add, total, part, strict=True)), parts)


def sums_by_group(block: Matrix, groups: Ints, count: int) -> Matrix:
    """(columns, groups)."""
    if isinstance(block, np.ndarray):
        return np.array([np.bincount(groups, column, count) for column in block])
    return block @ sparse.csr_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)), (len(groups), count))
