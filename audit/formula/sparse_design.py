"""A design of wide factors, in which a row costs only its few entries that are not zero."""

import math
from collections.abc import Sequence

import numpy as np
lazy from scipy import sparse

from audit.common.arrays import Floats, Ints, Matrix, Rows
from audit.formula.design import Design, Part, Piece

# Below these, dense products are the faster.
_FEWEST_COLUMNS = 64
_COLUMNS_PER_ENTRY = 8


def is_sparse(design: Design) -> bool:
    if design.width < _FEWEST_COLUMNS or not all(piece.is_product for piece in design.pieces):
        return False
    return design.width >= _COLUMNS_PER_ENTRY * _entries_per_row(design)


def _entries_per_row(design: Design) -> int:
    return sum(
        math.prod(len(part.names) for part in piece.parts if part.variable.kind != "factor") for piece in design.pieces
    )


def stored_width(design: Design) -> int:
    """The numbers that `lean_block` holds for each row."""
    return 2 * _entries_per_row(design) if is_sparse(design) else design.width


def lean_block(design: Design, rows: Rows, beside: Sequence[Floats] = ()) -> Matrix:
    """(columns, rows): the design's block, followed by the columns `beside`. It is sparse if the design is."""
    if not is_sparse(design):
        block = design.block(rows, spare=len(beside))
        for place, column in enumerate(beside, design.width):
            block[place] = column
        return block
    size = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
    entries = [
        _of_piece(piece, span.start, rows, size) for piece, span in zip(design.pieces, design.spans, strict=True)
    ]
    entries += [(np.full((1, size), place), column[None]) for place, column in enumerate(beside, design.width)]
    places, values = (np.vstack(each) for each in zip(*entries, strict=True))
    starts = len(places) * np.arange(size + 1)
    return sparse.csc_array((values.T.ravel(), places.T.ravel(), starts), shape=(design.width + len(beside), size))


def _of_piece(piece: Piece, start: int, rows: Rows, size: int) -> tuple[Ints, Floats]:
    """(entries, rows): the column and the value of each entry."""
    places = np.full((1, size), start)
    values = np.ones((1, size))
    stride = 1
    for part in piece.parts:
        own_places, own_values = _of_part(part, rows)
        places = np.vstack([places + stride * each for each in own_places])
        values = np.vstack([values * each for each in own_values])
        stride *= len(part.names)
    return places, values


def _of_part(part: Part, rows: Rows) -> tuple[Ints, Floats]:
    if part.variable.kind != "factor":
        return np.arange(len(part.names)), part.block(rows)
    places = part.codes(rows).astype(np.intp)[None] - (not part.all_levels)
    return places.clip(0), (places >= 0).astype(float)
