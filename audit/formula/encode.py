"""Learn a formula's encoding from the training rows."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from audit import limits, prose
from audit.arrays import Mask
from audit.errors import AuditError, did_you_mean
from audit.formula import syntax
from audit.formula.bases import learn_basis
from audit.formula.completeness import Usable, drop_incomplete, refuse_undefined
from audit.formula.design import design_width
from audit.formula.frame import Frame, find_level, level_text
from audit.formula.functions import BASES, FACTORS, SCALINGS, arguments, constant, constants, function_of
from audit.formula.syntax import Call, Chain, Constant, Node
from audit.formula.terms import Terms, name_of
from audit.records.encoding import Encoding, TermCoding, Variable
from audit.tables.table import Labels

_EVENTS = ("yes", "y", "true", "t")
_FEWEST_ROWS = 3


def encode(terms: Terms, frame: Frame, scope: Usable, *, two_valued: bool | None) -> tuple[Encoding, Usable]:
    """The encoding and the rows that it can use.

    As in R, knots and scales come from every row in scope that has the variable, and levels from the complete
    rows. With `two_valued` None, a response is taken as two-valued if it has two values.
    """
    written = (terms.response, *terms.offsets, *terms.variables)
    inputs = [_input(node, frame, scope.mask) for node in written]
    usable = scope.copy()
    drop_incomplete(usable, frame, inputs)
    if (rows := int(usable.mask.sum())) < _FEWEST_ROWS:
        lost = prose.listing(f"{count:,} {reason}" for reason, count in usable.dropped.items())
        raise AuditError(f"Too few rows: {rows} usable{f' ({lost})' if lost else ''}, and {_FEWEST_ROWS} are needed.")
    for node, source in zip(written, inputs, strict=True):
        refuse_undefined(usable.mask, frame, source, syntax.label(node))

    learned = [
        _variable(node, source, frame, scope.mask, usable.mask)
        for node, source in zip(written[1:], inputs[1:], strict=True)
    ]
    offsets, variables = learned[: len(terms.offsets)], learned[len(terms.offsets) :]
    if any(offset.kind != "number" for offset in offsets):
        raise AuditError("An offset() must be one column of numbers.")
    encoding = Encoding(
        response=syntax.label(terms.response),
        response_expression=syntax.text(inputs[0]),
        response_columns=syntax.column_names(terms.response),
        classes=_classes(inputs[0], frame, usable.mask, two_valued),
        offsets=tuple(offsets),
        variables=tuple(variables),
        terms=tuple(_codings(terms, variables)),
    )
    if (columns := design_width(encoding)) > limits.DESIGN_COLUMNS:
        raise AuditError(
            f"Its design has {columns:,} columns; the limit is {limits.DESIGN_COLUMNS:,}. "
            "Cross fewer terms, or merge rare levels."
        )
    return encoding, usable


def _input(node: Node, frame: Frame, scope: Mask) -> Node:
    """The expression that gives a variable its values, with scale() replaced by what it learned."""

    def scaled(part: Node) -> Node:
        if function_of(part) not in SCALINGS:
            return part
        given = arguments(part)
        values = frame.numbers(given["x"])
        values = values[scope & (np.abs(values) <= limits.MAGNITUDE)]
        settings = [constant(given.get(key, Constant(True))) for key in ("center", "scale")]
        if len(values) < 2 or np.ptp(values) == 0 or not all(isinstance(value, bool) for value in settings):
            raise AuditError(f"{syntax.text(part)} needs values that vary, and TRUE or FALSE as its settings.")
        centre = float(values.mean()) if settings[0] else 0.0
        centred = Chain((given["x"], Constant(centre)), ("-",))
        if function_of(part) == "center" or not settings[1]:
            return centred
        divisor = len(values) - (function_of(part) == "scale")
        return Chain((centred, Constant(float(np.linalg.norm(values - centre) / np.sqrt(divisor)))), ("/",))

    if function_of(node) in FACTORS:
        while function_of(node) in FACTORS:
            node = arguments(node)["x"]
        return Call("C", (syntax.rewrite(node, scaled),))
    return syntax.rewrite(arguments(node)["x"] if function_of(node) in BASES else node, scaled)


def _variable(node: Node, source: Node, frame: Frame, scope: Mask, rows: Mask) -> Variable:
    name, value = syntax.label(node), frame.value(source)
    if function_of(node) in BASES:
        x = frame.numbers(source)
        learned = learn_basis(node, x[scope & (np.abs(x) <= limits.MAGNITUDE)])
    elif isinstance(value, Labels):
        learned = {"kind": "factor", "levels": _ordered(node, _levels(name, value, rows))}
    else:
        learned = {"kind": "number"}
    return Variable(name=name, expression=syntax.text(source), columns=syntax.column_names(node), **learned)


def _present(labels: Labels, rows: Mask) -> tuple[str, ...]:
    return tuple(labels.levels[code] for code in np.flatnonzero(np.bincount(labels.codes[rows])))


def _levels(name: str, labels: Labels, rows: Mask) -> tuple[str, ...]:
    levels, used = _present(labels, rows), int(rows.sum())
    if len(levels) == 1:
        raise AuditError(f"{name} has one level, '{levels[0]}', in the rows used. Take it out of the formula.")
    if len(levels) > limits.LEVELS or len(levels) > max(8, 0.8 * used):
        raise AuditError(
            f"{name} has {len(levels):,} distinct labels in {used:,} rows, such as '{levels[0]}', and each would get "
            f"a coefficient (the limit is {limits.LEVELS:,} levels, and 80% of the rows). If it names rows, "
            f"declare it with --id or subtract it, as in 'y ~ . - {syntax.quote(name)}'."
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
    name, value = syntax.label(response), frame.value(response)
    if isinstance(value, Labels):
        found = _present(value, rows)
    else:
        y = value.values[rows]
        low, high = y.min(), y.max()
        if low < high and not two_valued and (two_valued is False or ((y != low) & (y != high)).any()):
            return None
        found = tuple(map(value.text, np.unique(y)))
    if len(found) == 1:
        raise AuditError(f"The response {name} has one value, {found[0]}, in the rows used: there is nothing to model.")
    if len(found) > 2:
        example = syntax.text(Constant(found[-1])) if isinstance(value, Labels) else found[-1]
        raise AuditError(
            f"The response {name} has {len(found):,} classes ({prose.listing(found)}), and a binomial model takes "
            f"two. Choose the event, as in I({syntax.text(response)} == {example}) ~ x."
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
        if 2 ** len(factors) > limits.DESIGN_COLUMNS:
            raise AuditError(
                f"{name_of(product)} crosses too many factors: the limit is {limits.DESIGN_COLUMNS:,} columns."
            )
        subsets = [subset for size in range(len(factors) + 1) for subset in combinations(factors, size)]
        pieces = [dict.fromkeys(subset, False) for subset in subsets if numeric.union(subset) not in covered]
        covered.update(numeric.union(subset) for subset in subsets)
        for piece in _merged(pieces):
            used = tuple(member for member in members if member in numeric or member in piece)
            all_levels = tuple(piece.get(member, False) for member in used)
            yield TermCoding(name=name_of(product) or "Intercept", variables=used, all_levels=all_levels)


def _merged(pieces: list[dict[int, bool]]) -> list[dict[int, bool]]:
    """A piece, and the same piece times a factor's contrasts, together are that piece times all its levels."""
    for short in list(pieces):
        for long in pieces:
            extra = long.keys() - short.keys()
            if len(extra) == 1 and short.items() <= long.items() and not long[added := extra.pop()]:
                long[added] = True
                pieces.remove(short)
                break
    return pieces
