"""One pass that shrinks every specification's rows to a small matrix per fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats, Ints, Mask, Matrix
from audit.common.errors import AuditError
from audit.fitting.solver.problem import Problem
from audit.formula.design import CONSTANT, Design
from audit.formula.sparse_design import lean_block, stored_width
from audit.numerics.algebra import MOST_ROUNDING, Basis
from audit.numerics.blocks import parallel_map
from audit.numerics.matrices import dense, summed, weigh
from audit.sampling.folds import FoldedRows

_FACTORS_PER_MERGE = 8
_QUICK_QR = 2e8  # rows times squared columns
_NARROW = 45  # fewer columns cost little less


@dataclass(frozen=True, eq=False)
class Spreads:
    total_weight: float
    lengths: Floats  # of the centred columns; 0 for a constant one
    with_last: Floats  # their inner products with the last column


@dataclass(frozen=True, eq=False)
class Shared:
    """[constant | all distinct design columns | all distinct responses], compressed.

    Any inner product of these columns is the same on their R factor, so a least-squares question about any subset of
    them costs nothing per row.
    """

    whole: Floats  # the R factor
    folds: list[Matrix]  # the same for each fold; or, if `are_products`, the columns' inner products there
    are_products: bool = False

    def spreads(self, folds: Sequence[int], columns: Ints) -> Spreads:
        """Of some columns in some folds. The first column is the constant."""
        if not self.are_products:
            factor = triangle([self.folds[fold][:, columns] for fold in folds])
            varies = np.linalg.norm(factor[1:], axis=0) > 1e-12 * np.abs(factor[0])
            centred = factor[1:] * varies
            return Spreads(float(factor[0, 0] ** 2), np.linalg.norm(centred, axis=0), centred[:, -1] @ centred)
        products = dense(sum(self.folds[fold] for fold in folds))
        means = products[0, columns] / products[0, 0]
        squares = products[columns, columns] - means * products[0, columns]
        squares[squares <= 1e-12 * products[columns, columns]] = 0
        with_last = products[columns[-1], columns] - means * products[0, columns[-1]]
        return Spreads(float(products[0, 0]), np.sqrt(squares), with_last)


@dataclass(frozen=True, eq=False)
class Reduced:
    """One specification's columns of the shared factors."""

    shared: Shared
    unweighted: Shared
    columns: Ints
    target_column: int

    @property
    def constant(self) -> Floats:
        return self.shared.whole[:, 0]

    @cached_property
    def x(self) -> Floats:
        return self.shared.whole[:, self.columns]

    @property
    def target(self) -> Floats:
        """The response; for least squares, less its offset."""
        return self.shared.whole[:, self.target_column]

    @property
    def indicators(self) -> Mask:
        """The columns of zeros and ones, which are those whose sum is their sum of squares."""
        whole = self.unweighted.whole
        sums = whole[0, 0] * whole[0, self.columns]
        squares = np.square(whole[:, self.columns]).sum(axis=0)
        return np.asarray(np.isclose(sums, squares, 1e-9, 0) & (self.sds > 0))

    @cached_property
    def sds(self) -> Floats:
        """Unweighted standard deviations of the design columns, with divisor n."""
        whole = self.unweighted.whole
        centred = np.linalg.norm(whole[1:, self.columns], axis=0)
        spreads: Floats = np.where(centred > 1e-13 * np.abs(whole[0, self.columns]), centred / abs(whole[0, 0]), 0)
        return spreads


def is_worth_products(rows: int, width: int) -> bool:
    """Small problems keep the last digits that QR gives them."""
    return rows * max(width, _NARROW) ** 2 > _QUICK_QR


def triangle(stack: Sequence[Floats]) -> Floats:
    return np.asarray(np.linalg.qr(stack[0] if len(stack) == 1 else np.vstack(stack), mode="r"))


def compress(problems: Sequence[Problem]) -> list[Reduced]:
    """The problems share one sample and one set of folds."""
    pieces = {piece.key: piece for piece in (CONSTANT, *(p for problem in problems for p in problem.design.pieces))}
    union = Design(list(pieces.values()))
    if union.width > limits.SHARED_COLUMNS:
        raise AuditError(
            f"The specifications have {union.width:,} distinct design columns between them; the limit is "
            f"{limits.SHARED_COLUMNS:,}. Audit fewer of them at a time."
        )
    owners = {_target_key(problem): problem for problem in problems}
    targets = [_target(problem) for problem in owners.values()]
    sample = problems[0].sample
    unweighted = _factor(problems[0], union, targets, None)
    shared = _factor(problems[0], union, targets, np.sqrt(sample.weights)) if sample.weighted else unweighted

    spans = dict(zip(pieces, union.spans, strict=True))
    reduced = []
    for problem in problems:
        columns = np.concatenate([np.r_[spans[piece.key]] for piece in problem.design.pieces])
        reduced.append(Reduced(shared, unweighted, columns, union.width + list(owners).index(_target_key(problem))))
    return reduced


def _target_key(problem: Problem) -> tuple[object, ...]:
    encoding = problem.model.encoding
    offsets = problem.family.least_squares and (encoding.offsets, problem.absorber)
    return encoding.response_expression, encoding.classes, offsets


def _target(problem: Problem) -> Floats:
    return problem.y - problem.offset if problem.family.least_squares and problem.offset is not None else problem.y


def _factor(problem: Problem, union: Design, targets: list[Floats], root_weights: Floats | None) -> Shared:
    def block(positions: Ints) -> Matrix:
        beside = [target[positions] for target in targets]
        columns = lean_block(union, problem.sample.in_table(positions), beside)
        if root_weights is not None:
            weigh(columns, root_weights[positions])
        return columns

    if is_worth_products(problem.sample.n, union.width) and (shared := _by_products(problem, union, block)):
        return shared
    return _by_qr(problem, union, block)


def _by_products(problem: Problem, union: Design, block: Callable[[Ints], Matrix]) -> Shared | None:
    """None if the columns are too near to dependent for that."""

    def multiply(window: FoldedRows) -> list[Matrix]:
        return window.products(block(window.positions), range(problem.folds.count))

    folds = summed(parallel_map(multiply, problem.folds.windows(stored_width(union)), problem.sample.n))
    try:
        whole = np.linalg.cholesky(dense(sum(folds)), upper=True)
    except np.linalg.LinAlgError:
        return None
    basis = Basis(whole, np.arange(len(whole)), np.eye(len(whole)), whole)
    return Shared(whole, folds, are_products=True) if basis.rounding <= MOST_ROUNDING else None


def _by_qr(problem: Problem, union: Design, block: Callable[[Ints], Matrix]) -> Shared:
    def reduce(task: tuple[int, Ints]) -> tuple[int, Floats]:
        fold, positions = task
        return fold, triangle([dense(block(positions)).T])

    stacks: list[list[Floats]] = [[] for _ in range(problem.folds.count)]
    for fold, factor in parallel_map(reduce, problem.folds.blocks(union.width), problem.sample.n):
        stacks[fold].append(factor)
        if len(stacks[fold]) == _FACTORS_PER_MERGE:
            stacks[fold] = [triangle(stacks[fold])]
    folds = [stack[0] if len(stack) == 1 else triangle(stack) for stack in stacks]
    return Shared(triangle(folds), folds)
