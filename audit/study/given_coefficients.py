"""A formula under coefficients that were estimated elsewhere."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import permutations

import numpy as np

from audit.common import prose
from audit.common.errors import AuditError, did_you_mean
from audit.diagnostics.replication.claimed_table import read_claims
from audit.diagnostics.replication.term_names import columns_of, key_of
from audit.formula import syntax
from audit.formula.design import Design, Part, Piece
from audit.formula.frame import Frame
from audit.formula.learned import depends_on_the_rows
from audit.formula.terms import Terms, name_of
from audit.models.model import Model
from audit.records.encoding import TermCoding


def with_given_coefficients(model: Model, frame: Frame) -> Model:
    """Every level gets a column, so the table may leave out any one as its reference."""
    spec = model.spec
    terms = model.terms
    assert terms is not None and spec.coefficients is not None
    if spec.penalty or spec.claimed:
        raise AuditError("Its `coefficients` are given and nothing is fitted, so it takes no penalty or claimed table.")
    _refuse_learned_terms(terms)
    given = spec.coefficients
    if isinstance(given, str):
        claims = read_claims(given, model.design)
        given = {claim.term: claim.estimate.value for claim in claims}
        if len(given) < len(claims):
            raise AuditError("Its table of coefficients lists a term twice. Keep one.")
    position = {node: index for index, node in enumerate(terms.variables)}
    codings = tuple(
        TermCoding(
            name=name_of(product) or "Intercept",
            variables=tuple(map(position.__getitem__, product)),
            all_levels=(True,) * len(product),
        )
        for product in (((), *terms.products) if terms.intercept else terms.products)
    )
    encoding = model.encoding.model_copy(update={"terms": codings})
    design = Design.of(encoding, frame)
    beta, unused = _placed(given, design, model.design)
    notes = [f"No row has the level of {prose.listing(unused)}, so the model is not judged there."] if unused else []
    fixed = encoding.model_copy(update={"fixed": tuple(beta)})
    return replace(model, encoding=fixed, design=design, terms=replace(terms, notes=(*terms.notes, *notes)))


def _refuse_learned_terms(terms: Terms) -> None:
    for node in (part for variable in (*terms.variables, *terms.offsets) for part in syntax.walk(variable)):
        if depends_on_the_rows(node):
            raise AuditError(
                f"{syntax.text(node)} would be learned from this file, and the given coefficients belong to another. "
                "Write its numbers out, as in scale(x, 5.1, 2.3) or ns(x, knots=c(3), Boundary.knots=c(0, 9))."
            )


def _placed(given: Mapping[str, float], design: Design, fitted: Design) -> tuple[list[float], list[str]]:
    """A coefficient for each column, and the table's terms for levels that no row has. `fitted` omits references."""
    beta = np.full(design.width, np.nan)
    unused = []
    widths = {term.name: len(term.columns) for term in fitted.terms}
    for (term, value), column in zip(given.items(), columns_of(list(given), design), strict=True):
        if column is None and any(_is_a_level_of(term, piece) for piece in design.pieces):
            unused.append(term)
        elif column is None:
            raise AuditError(
                f"'{term}' in its coefficients is no term of the formula.{did_you_mean(term, design.names)}"
            )
        elif not math.isnan(beta[column]):
            raise AuditError(f"Its coefficients give {design.names[column]} twice. Keep one.")
        else:
            beta[column] = np.nan_to_num(value)  # R prints NA for an aliased term
    for piece, span in zip(design.pieces, design.spans, strict=True):
        lacking = [name for name, value in zip(piece.names, beta[span], strict=True) if math.isnan(value)]
        needed = widths.get(piece.term, not piece.parts)
        if len(piece.names) - len(lacking) < needed:
            one = " Only one level of a factor may be left out, as its reference." if needed < len(piece.names) else ""
            raise AuditError(f"Its coefficients lack {prose.listing(lacking, 4)}.{one}")
        if lacking and (
            strays := [
                term for term in unused if len(piece.parts) == 1 and key_of(term)[0].startswith(key_of(piece.term)[0])
            ]
        ):
            raise AuditError(
                f"Its coefficients have {strays[0]}, which no row has, and lack {lacking[0]}. Correct the spelling or, "
                "if the latter is the reference level, list it with 0."
            )
    return np.nan_to_num(beta).tolist(), unused


def _is_a_level_of(term: str, piece: Piece) -> bool:
    """Whether the name has that piece's variables, each factor with some level."""

    def fits(word: str, part: Part) -> bool:
        if part.variable.levels:
            return word.startswith(key_of(part.variable.name)[0])
        return any(key_of(name) == (word,) for name in part.names)

    words = key_of(term)
    return len(words) == len(piece.parts) and any(
        all(map(fits, order, piece.parts, strict=True)) for order in permutations(words)
    )
