"""A design that is never whole: any block of its rows is built on demand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, product

import numpy as np

from audit.common.arrays import Floats, Ints, Rows
from audit.formula import bases
from audit.formula.calls import calls
from audit.formula.columns import recoding
from audit.formula.frame import Frame
from audit.formula.functions import SHIFTS
from audit.formula.parser import parse_expression
from audit.records.encoding import Encoding, Variable
from audit.tables.table import Numbers

_FEW_LEVELS = 8


@dataclass(frozen=True, eq=False)
class Part:
    """One variable, as one term codes it."""

    variable: Variable
    all_levels: bool
    frame: Frame

    @cached_property
    def column(self) -> Numbers:
        node = parse_expression(self.variable.expression)
        value = self.frame.value(node)
        return value if isinstance(value, Numbers) else Numbers(self.frame.numbers(node))

    @property
    def values(self) -> Floats:
        return self.column.values

    def codes(self, rows: Rows) -> Ints:
        """Positions among the variable's levels; -1 for a label that training never saw."""
        codes, positions = self._recoding
        return positions.take(codes[rows])

    @cached_property
    def _recoding(self) -> tuple[Ints, Ints]:
        labels = self.frame.labels(parse_expression(self.variable.expression))
        return labels.codes, recoding(labels, self.variable.levels)

    @cached_property
    def _basis(self) -> Callable[[Floats], Floats]:
        return bases.evaluator(self.variable)

    @cached_property
    def names(self) -> list[str]:
        name = self.variable.name
        levels = self.variable.levels
        if self.variable.kind == "factor":
            return (
                [f"{name}[{level}]" for level in levels]
                if self.all_levels
                else [f"{name}[T.{level}]" for level in levels[1:]]
            )
        if self.variable.kind == "number":
            return [name]
        return [f"{name}[{index + 1}]" for index in range(bases.width(self.variable))]

    def block(self, rows: Rows) -> Floats:
        if self.variable.kind == "factor":
            kept = np.arange(not self.all_levels, len(self.variable.levels), dtype=np.int32)
            return np.asarray(self.codes(rows) == kept[:, None])
        values = self.column.at(rows)
        return values[None] if self.variable.kind == "number" else self._basis(values)


@dataclass(frozen=True, eq=False)
class Piece:
    """Adjacent columns: the product of some parts. The intercept is the product of none."""

    term: str
    parts: tuple[Part, ...]
    is_product = True

    @property
    def key(self) -> object:
        """Equal for pieces of different specifications that hold the same numbers."""
        return tuple((part.variable, part.all_levels) for part in self.parts)

    @cached_property
    def names(self) -> list[str]:
        combined = product(*(part.names for part in reversed(self.parts)))
        return [":".join(reversed(names)) or "Intercept" for names in combined]

    @property
    def _plain_kind(self) -> str | None:
        """Of a piece that is one variable."""
        return self.parts[0].variable.kind if len(self.parts) == 1 and self.is_product else None

    def products(self, rows: Rows, vectors: Floats) -> Floats:
        """(columns, k): its inner products with (k, rows) vectors."""
        if self._plain_kind == "factor":
            (part,) = self.parts
            places = part.codes(rows).astype(np.intp) + 1
            sums = np.array([np.bincount(places, each, len(part.variable.levels) + 1) for each in vectors])
            return sums.T[-len(self.names) :]
        block = self.block(rows)
        return np.asarray(block @ vectors.T if isinstance(block, np.ndarray) else vectors.sum(axis=1)[None])

    def fill(self, block: Floats, rows: Rows) -> None:
        """Write its columns there. A plain variable, the usual case, needs no copy on the way."""
        kind = self._plain_kind
        if kind == "number" and not isinstance(rows, slice) and self.parts[0].column.divisor is None:
            self.parts[0].values.take(rows, out=block[0], mode="wrap")  # unlike the default mode, it has no buffer
        elif kind == "factor" and len(block) > _FEW_LEVELS:
            places = self.parts[0].codes(rows).astype(np.intp) - (not self.parts[0].all_levels)
            block[:] = 0
            block.ravel()[places.clip(0) * len(places) + np.arange(len(places))] = places >= 0
        else:
            block[:] = self.block(rows)

    def block(self, rows: Rows) -> Floats | float:
        if not self.parts:
            return 1.0
        block = self.parts[0].block(rows)
        for part in self.parts[1:]:
            block = (part.block(rows)[:, None] * block).reshape(-1, block.shape[1])
        return block


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    columns: Ints
    parts: tuple[Part, ...]

    @cached_property
    def sources(self) -> frozenset[str]:
        """The data columns that it reads."""
        return frozenset(column for part in self.parts for column in part.variable.columns)

    @cached_property
    def is_shifted(self) -> bool:
        """It reads another period, so it is no function of its sources on the row itself."""
        return any(calls(part.variable.expression, *SHIFTS) for part in self.parts)

    @property
    def kind(self) -> str:
        return self.parts[0].variable.kind if len(self.parts) == 1 else "interaction"


CONSTANT = Piece("Intercept", ())


class Design:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = tuple(pieces)
        self.names = [name for piece in pieces for name in piece.names]
        self.width = len(self.names)
        ends = accumulate((len(piece.names) for piece in pieces), initial=0)
        self.spans = [slice(start, stop) for start, stop in pairwise(ends)]
        self.has_intercept = not pieces[0].parts

    @classmethod
    def of(cls, encoding: Encoding, frame: Frame) -> Design:
        pieces = []
        for term in encoding.terms:
            coded = zip(term.variables, term.all_levels, strict=True)
            pieces.append(
                Piece(term.name, tuple(Part(encoding.variables[index], full, frame) for index, full in coded))
            )
        return cls(pieces)

    @cached_property
    def terms(self) -> list[Term]:
        """Without the intercept."""
        found: dict[str, Term] = {}
        for piece, span in zip(self.pieces, self.spans, strict=True):
            if piece.parts:
                columns = np.arange(span.start, span.stop)
                if piece.term in found:
                    columns = np.concatenate([found[piece.term].columns, columns])
                found[piece.term] = Term(piece.term, columns, piece.parts)
        return list(found.values())

    @cached_property
    def parts(self) -> list[Part]:
        """One for each variable."""
        return list({part.variable.name: part for piece in self.pieces for part in piece.parts}.values())

    def block(self, rows: Rows, spare: int = 0) -> Floats:
        """(columns + spare, rows): transposed, so that each column is contiguous. Spare columns are the caller's."""
        size = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        block = np.empty((self.width + spare, size))
        for piece, span in zip(self.pieces, self.spans, strict=True):
            piece.fill(block[span], rows)
        return block


def design_width(encoding: Encoding) -> int:
    def width(variable: Variable, all_levels: bool) -> int:
        return len(variable.levels) - (not all_levels) if variable.kind == "factor" else bases.width(variable)

    return sum(
        math.prod(width(encoding.variables[index], full) for index, full in zip(t.variables, t.all_levels, strict=True))
        for t in encoding.terms
    )
