"""A model with its absorbed effects swept out, which is then plain least squares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from audit.common.arrays import Floats, Rows
from audit.formula.design import CONSTANT, Design, Piece
from audit.models.model import Model
from audit.numerics.absorption import Absorber
from audit.sampling.sample import Sample
from audit.scoring.effects import absorber_of

# What is left of a column that the effects span is the error of their solution, which is far smaller.
_ABSORBED = 1e-7


@dataclass(frozen=True, eq=False)
class SweptPiece(Piece):
    factors: tuple[str, ...]
    values: Floats  # (columns, rows of the table)
    is_product = False

    @property
    def key(self) -> object:
        return self.factors, super().key

    def block(self, rows: Rows) -> Floats:
        return self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)


def swept(models: Sequence[Model], sample: Sample) -> list[tuple[Model, Absorber | None]]:
    """Models with the same factors share the work."""
    done: dict[Model, tuple[Model, Absorber | None]] = {}
    for factors in dict.fromkeys(map(_factors, models)):
        alike = [model for model in models if _factors(model) == factors]
        done |= _swept_together(alike, sample) if factors else {model: (model, None) for model in alike}
    return [done[model] for model in models]


def _factors(model: Model) -> tuple[str, ...]:
    return tuple(sorted(each.expression for each in model.encoding.absorbed))


def _swept_together(models: Sequence[Model], sample: Sample) -> dict[Model, tuple[Model, Absorber | None]]:
    """The effects' part of the response becomes an offset, so fitted values are those of the whole model."""
    absorber = absorber_of(sorted(models[0].encoding.absorbed, key=lambda each: each.expression), sample)
    pieces = {piece.key: piece for model in models for piece in model.design.pieces if piece.parts}
    responses = {(model.encoding.response_expression, model.encoding.offsets): model for model in models}
    union = Design([CONSTANT, *pieces.values()])
    rows = sample.in_table(slice(0, sample.n))
    columns = union.block(rows, spare=len(responses))[1:]
    for column, model in zip(columns[union.width - 1 :], responses.values(), strict=True):
        column[:] = sample.take(model.y if model.offset is None else model.y - model.offset)
    spreads = [each.std() for each in columns]
    absorber.sweep(columns)
    for column, spread in zip(columns, spreads, strict=True):
        if column.std() <= _ABSORBED * spread:
            column[:] = 0
    if sample.n < len(sample.mask):
        columns = _over_the_table(columns, sample)
    left = dict(zip(responses, columns[union.width - 1 :], strict=True))
    within = {
        key: SweptPiece(piece.term, piece.parts, _factors(models[0]), columns[span.start - 1 : span.stop - 1])
        for (key, piece), span in zip(pieces.items(), union.spans[1:], strict=True)
    }
    return {
        model: (
            replace(
                model,
                design=Design([within.get(piece.key, piece) for piece in model.design.pieces]),
                offset=model.y - left[model.encoding.response_expression, model.encoding.offsets],
                unswept=model,
            ),
            absorber,
        )
        for model in models
    }


def _over_the_table(columns: Floats, sample: Sample) -> Floats:
    spread = np.zeros((len(columns), len(sample.mask)))
    spread[:, sample.mask] = columns
    return spread
