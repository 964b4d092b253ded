"""Finding a design's terms and columns."""

import re
from collections.abc import Sequence

import numpy as np

from audit.common.arrays import Ints
from audit.formula.design import Design, Term
from audit.tables.table import loose


def _key(name: str) -> str:
    return loose(re.sub(r"`|\bnp\.|(?<=\[)T\.", "", name).replace("**", "^"))


def columns_named(name: str, design: Design) -> list[int]:
    """The design columns that a plan means: a coefficient, else a term, else every term that reads a column."""
    key = _key(name)
    terms = [term for term in design.terms if _key(term.name) == key]
    terms = terms or [term for term in design.terms if key in map(_key, term.sources)]
    coefficients = [index for index, column in enumerate(design.names) if _key(column) == key]
    return coefficients or [int(column) for term in terms for column in term.columns]


def stands_alone(term: Term, design: Design) -> bool:
    """No other term reads its columns, so its coefficient can be read by itself."""
    return not any(other is not term and other.sources & term.sources for other in design.terms)


def simple_terms(design: Design) -> list[Term]:
    """The terms with one slope that can be read by itself."""
    return [t for t in design.terms if len(t.columns) == 1 and len(t.parts) == 1 and stands_alone(t, design)]


def all_columns(terms: Sequence[Term]) -> Ints:
    return np.concatenate([np.zeros(0, dtype=int), *(term.columns for term in terms)])
