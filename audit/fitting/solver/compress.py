"""One pass of Householder QR that shrinks every specification's rows to a small triangle per fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.common import limits
from audit.common.arrays import Floats, Ints
from audit.common.errors import AuditError
from audit.fitting.solver.problem import Problem
from audit.formula.design import CONSTANT, Design
from audit.numerics.blocks import parallel_map

_FACTORS_PER_MERGE = 8


@dataclass(frozen=True, eq=False)
class Shared:
    """R factors of [constant | all distinct design columns | all distinct responses].

    Any inner product of these columns over a fold is the same on the fold's factor, so a least-squares
    question about any subset of them costs nothing per row.
    """

    folds: list[Floats]

    @cached_property
    def whole(self) -> Floats:
        return triangle(self.folds)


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

    @cached_property
    def sds(self) -> Floats:
        """Unweighted standard deviations of the design columns, with divisor n."""
        whole = self.unweighted.whole
        centred = np.linalg.norm(whole[1:, self.columns], axis=0)
        spreads: Floats = np.where(centred > 1e-13 * np.abs(whole[0, self.columns]), centred / abs(whole[0, 0]), 0)
        return spreads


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
    def reduce(task: tuple[int, Ints]) -> tuple[int, Floats]:
        fold, positions = task
        block = union.block(problem.sample.in_table(positions), spare=len(targets))
        block[union.width :] = [target[positions] for target in targets]
        if root_weights is not None:
            block *= root_weights[positions]
        return fold, triangle([block.T])

    stacks: list[list[Floats]] = [[] for _ in range(problem.folds.count)]
    for fold, factor in parallel_map(reduce, problem.folds.blocks(union.width), problem.sample.n):
        stacks[fold].append(factor)
        if len(stacks[fold]) == _FACTORS_PER_MERGE:
            stacks[fold] = [triangle(stacks[fold])]
    return Shared([stack[0] if len(stack) == 1 else triangle(stack) for stack in stacks])
