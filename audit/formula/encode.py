"""Learn a formula's encoding from the training rows."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np

from audit.common import limits, prose
from audit.common.arrays import Floats, Mask
from audit.common.errors import AuditError, did_you_mean
from audit.formula import syntax, woe
from audit.formula.bases import evaluator, learn_basis
from audit.formula.columns import find_level, level_text
from audit.formula.completeness import Usable, drop_incomplete, drop_singletons, refuse_undefined
from audit.formula.design import design_width
from audit.formula.frame import Frame
from audit.formula.functions import BASES, FACTORS, arguments, constant, constants, function_of
from audit.formula.learned import known_values, with_learned
from audit.formula.response import class_values
from audit.formula.syntax import Call, Constant, Name, Node
from audit.formula.terms import Terms, absorbed_name, name_of
from audit.records.encoding import Absorbed, Encoding, TermCoding, Variable
from audit.tables.table import Labels

_EVENTS = ("yes", "y", "true", "t")
_FEWEST_ROWS = 3


def encode(
    terms: Terms, frame: Frame, scope: Usable, weights: Floats | None = None, *, two_valued: bool | None
) -> tuple[Encoding, Usable]:
    """The encoding and the rows that it can use.

    As in R, knots and scales come from every row in scope that has the variable, and levels from the complete
    rows. With `two_valued` None, a response is taken as two-valued if it has two values.
    """
    written = (terms.response, *terms.offsets, *terms.variables)
    # Overflow is refused below, with the name of its cause.
    with np.errstate(all="ignore"):
        inputs = [_input(terms.response, frame, scope.mask, None)]
        has_woe = any(function_of(part) == "woe" for node in written for part in syntax.walk(node))
        evidence = _evidence(inputs[0], frame, scope, weights, two_valued) if has_woe else None
        inputs += [_input(node, frame, scope.mask, evidence) for node in written[1:]]
    usable = scope.copy()
    drop_incomplete(usable, frame, [*inputs, *terms.absorbed])
    drop_singletons(usable, {absorbed_name(each): frame.labels(each).codes for each in terms.absorbed})
    if (rows := int(usable.mask.sum())) < _FEWEST_ROWS:
        lost = prose.listing(f"{count:,} {reason}" for reason, count in usable.in_words.items())
        raise AuditError(f"Too few rows: {rows} usable{f' ({lost})' if lost else ''}, and {_FEWEST_ROWS} are needed.")
    for node, source in zip(written, inputs, strict=True):
        refuse_undefined(usable.mask, frame, source, syntax.label(node))

    learned = [
        _variable(node, source, frame, scope.mask, usable.mask)
        for node, source in zip(written[1:], inputs[1:], strict=True)
    ]
    offsets = learned[: len(terms.offsets)]
    variables = learned[len(terms.offsets) :]
    if any(offset.kind != "number" for offset in offsets):
        raise AuditError("An offset() must be one column of numbers.")
    encoding = Encoding(
        response=syntax.label(terms.response),
        response_expression=syntax.text(inputs[0]),
        response_columns=syntax.column_names(inputs[0]),
        classes=_classes(inputs[0], frame, usable.mask, two_valued),
        offsets=tuple(offsets),
        variables=tuple(variables),
        terms=tuple(_codings(terms, variables)),
        absorbed=tuple(_absorbed(each, frame, usable.mask) for each in terms.absorbed),
    )
    _limit_columns(design_width(encoding))
    _refuse_overflow(encoding, inputs[1 + len(offsets) :], frame, usable.mask)
    return encoding, usable


def _absorbed(factor: Node, frame: Frame, rows: Mask) -> Absorbed:
    sizes = np.bincount(frame.labels(factor).codes[rows])
    return Absorbed(
        name=absorbed_name(factor),
        expression=syntax.text(factor),
        columns=syntax.column_names(factor),
        count=int(np.count_nonzero(sizes)),
        rows=int(sizes.sum()),
    )


def _limit_columns(columns: int) -> None:
    if columns > limits.DESIGN_COLUMNS:
        raise AuditError(
            f"Its design has at least {columns:,} columns; the limit is {limits.DESIGN_COLUMNS:,}. "
            "Cross fewer terms, or merge rare levels."
        )


def _refuse_overflow(encoding: Encoding, inputs: list[Node], frame: Frame, rows: Mask) -> None:
    """Powers and products of ordinary values can be too large or too small to square."""

    @cache
    def peak(index: int) -> float:
        variable = encoding.variables[index]
        if variable.kind == "factor":
            return 1.0
        x = frame.numbers(inputs[index])
        ends = np.array([x.min(where=rows, initial=np.inf), x.max(where=rows, initial=-np.inf)])
        with np.errstate(all="ignore"):
            return float(np.abs(ends if variable.kind == "number" else evaluator(variable)(ends)).max())

    for term in encoding.terms:
        kinds = [(type(inputs[index]), encoding.variables[index].kind) for index in term.variables]
        if kinds == [(Name, "number")]:
            continue
        size = math.prod(map(peak, term.variables))
        if size and not 1 / limits.MAGNITUDE <= size <= limits.MAGNITUDE:
            raise AuditError(f"{term.name} has values too large or too small to compute with. Rescale its columns.")


def _evidence(
    response: Node, frame: Frame, scope: Usable, weights: Floats | None, two_valued: bool | None
) -> woe.Evidence | None:
    known = scope.copy()
    drop_incomplete(known, frame, [response])
    classes = _classes(response, frame, known.mask, two_valued) if known.mask.any() else None
    return classes and woe.Evidence(known.mask, class_values(response, classes, frame), weights)


def _input(node: Node, frame: Frame, scope: Mask, evidence: woe.Evidence | None) -> Node:
    """The expression that gives a variable its values, before a basis or a coding spreads them over columns."""
    inner = arguments(node)["x"] if function_of(node) in BASES else node
    while function_of(node) in FACTORS and function_of(inner) in FACTORS:
        inner = arguments(inner)["x"]
    inner = with_learned(inner, frame, scope, evidence)
    if not syntax.column_names(inner):
        raise AuditError(f"{syntax.text(node)} is the same on every row. Take it out of the formula.")
    return Call("C", (inner,)) if function_of(node) in FACTORS else inner


def _variable(node: Node, source: Node, frame: Frame, scope: Mask, rows: Mask) -> Variable:
    name = syntax.label(node)
    value = frame.value(source)
    if function_of(node) in BASES:
        with np.errstate(all="ignore"):
            learned = learn_basis(node, known_values(source, frame, scope))
    elif isinstance(value, Labels):
        learned = {"kind": "factor", "levels": _ordered(node, _levels(node, value, rows))}
    else:
        learned = {"kind": "number"}
    return Variable(name=name, expression=syntax.text(source), columns=syntax.column_names(source), **learned)


def _present(labels: Labels, rows: Mask) -> tuple[str, ...]:
    return tuple(labels.levels[code] for code in np.flatnonzero(np.bincount(labels.codes[rows])))


def _levels(node: Node, labels: Labels, rows: Mask) -> tuple[str, ...]:
    name = syntax.label(node)
    levels = _present(labels, rows)
    used = int(rows.sum())
    if len(levels) == 1:
        raise AuditError(f"{name} has one level, '{levels[0]}', in the rows used. Take it out of the formula.")
    if len(levels) > limits.LEVELS or len(levels) > max(8, 0.8 * used):
        fix = "Use it as a number, or band it with cut()."
        if isinstance(node, Name):
            fix = f"If it names rows, declare it with --id or subtract it, as in 'y ~ . - {syntax.text(node)}'."
            fix += f" A linear model can absorb it, as in 'y ~ x | {syntax.text(node)}'."
        raise AuditError(
            f"{name} has {len(levels):,} distinct labels in {used:,} rows, such as '{levels[0]}', and each would get "
            f"a coefficient (the limit is {limits.LEVELS:,} levels, and 80% of the rows). {fix}"
        )
    if (longest := max(map(len, levels))) > limits.LABEL_CHARACTERS:
        raise AuditError(
            f"{name} has a label of {longest:,} characters; the limit is {limits.LABEL_CHARACTERS:,}. "
            "Shorten its labels, or leave it out."
        )
    return levels


def _ordered(node: Node, levels: tuple[str, ...]) -> tuple[str, ...]:
    """The levels with the reference first."""
    if function_of(node) not in FACTORS:
        return levels
    given = arguments(node)
    levels = _ordered(given["x"], levels)
    reference = given.get("ref")
    for setting in filter(None, (given.get("levels"), given.get("contrast"))):
        if function_of(setting) == "Treatment":
            reference = arguments(setting).get("reference")
            continue
        listed = [levels[code] for value in constants(setting) if (code := find_level(value, levels)) is not None]
        if unlisted := [level for level in levels if level not in listed]:
            raise AuditError(f"{syntax.text(node)} does not list '{unlisted[0]}'. List it, or use `where`.")
        levels = tuple(dict.fromkeys(listed))
    if reference is None:
        return levels
    code = find_level(constant(reference), levels)
    if code is None:
        wanted = level_text(constant(reference))
        hint = did_you_mean(wanted, levels) or f" Its levels are {prose.listing(levels, 8)}."
        raise AuditError(f"{syntax.text(given['x'])} has no level '{wanted}' in the rows used.{hint}")
    return (levels[code], *levels[:code], *levels[code + 1 :])


def _classes(response: Node, frame: Frame, rows: Mask, two_valued: bool | None) -> tuple[str, str] | None:
    name = syntax.label(response)
    value = frame.value(response)
    if isinstance(value, Labels):
        found = _present(value, rows)
    else:
        y = value.values[rows]
        low = y.min()
        high = y.max()
        if low < high and not two_valued and (two_valued is False or ((y != low) & (y != high)).any()):
            return None
        found = tuple(map(value.text, np.unique(y)))
    if len(found) == 1:
        raise AuditError(f"The response {name} has one value, {found[0]}, in the rows used: there is nothing to model.")
    if len(found) > 2:
        example = syntax.text(Constant(found[-1])) if isinstance(value, Labels) else found[-1]
        codes = f" To model its codes, give --types {name}=number." if name in frame.table.stored_codes else ""
        raise AuditError(
            f"The response {name} has {len(found):,} classes ({prose.listing(found)}), and a binomial model takes "
            f"two. Choose the event, as in I({syntax.text(response)} == {example}) ~ x.{codes}"
        )
    return (found[1], found[0]) if found[0].casefold() in _EVENTS else (found[0], found[1])


def _codings(terms: Terms, variables: list[Variable]) -> Iterator[TermCoding]:
    """Code each term for just the part of its span that the earlier terms leave open."""
    position = {node: index for index, node in enumerate(terms.variables)}
    covered: set[frozenset[int]] = set()
    for product in ((), *terms.products) if terms.intercept else terms.products:
        members = [position[node] for node in product]
        factors = [member for member in members if variables[member].kind == "factor"]
        numeric = frozenset(members) - frozenset(factors)
        _limit_columns(2 ** min(len(factors), 64))
        subsets = [subset for size in range(len(factors) + 1) for subset in combinations(factors, size)]
        pieces = [dict.fromkeys(subset, False) for subset in subsets if numeric.union(subset) not in covered]
        covered.update(numeric.union(subset) for subset in subsets)
        _limit_columns(len(covered))
        for piece in _merged(pieces):
            used = tuple(member for member in members if member in numeric or member in piece)
            all_levels = tuple(piece.get(member, False) for member in used)
            yield TermCoding(name=name_of(product) or "Intercept", variables=used, all_levels=all_levels)


def _merged(pieces: list[dict[int, bool]]) -> list[dict[int, bool]]:
    """A piece, and the same piece times a factor's contrasts, together are that piece times all its levels."""
    while pair := next((pair for pair in combinations(pieces, 2) if _adds_contrasts(*pair)), None):
        short, long = pair
        long.update(dict.fromkeys(long.keys() - short.keys(), True))
        pieces.remove(short)
    return pieces


def _adds_contrasts(short: dict[int, bool], long: dict[int, bool]) -> bool:
    return len(long) == len(short) + 1 and short.items() <= long.items() and sum(long.values()) == sum(short.values())
