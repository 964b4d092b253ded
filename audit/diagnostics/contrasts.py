"""Coefficients as they can be read. Beside an interaction, a raw one speaks only of where the other variable is 0."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats
from audit.fitting.fit import Fit


@dataclass(frozen=True, eq=False)
class Contrast:
    name: str
    combination: Floats  # of the coefficients


def contrasts(fit: Fit) -> list[Contrast]:
    """For each column, its coefficient averaged over whatever it interacts with."""
    design = fit.design
    rows = fit.sample.in_table(fit.subsample.positions)
    crossed = [part for piece in design.pieces if len(piece.parts) > 1 for part in piece.parts]
    means = {name: mean for p in crossed for name, mean in zip(p.names, p.block(rows).mean(axis=1), strict=True)}
    variables = {name: part.variable.name for part in crossed for name in part.names}
    factors = [
        frozenset(names) for piece in design.pieces for names in product(*(p.names for p in reversed(piece.parts)))
    ]
    found = []
    for name, own, combination in zip(design.names, factors, np.eye(design.width), strict=True):
        others = {column: names - own for column, names in enumerate(factors) if own and own < names}
        for column, names in others.items():
            combination[column] = math.prod(means[other] for other in names)
        over = prose.listing(sorted({variables[other] for names in others.values() for other in names}))
        found.append(Contrast(f"{name} (averaged over {over})" if over else name, combination))
    return found
