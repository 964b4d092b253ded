"""Sentences that read the coefficients in their own units."""

import math
from collections.abc import Iterator

import numpy as np

from audit.common import prose
from audit.fitting.fit import Fit
from audit.formula import syntax
from audit.formula.calls import calls
from audit.formula.design import Term
from audit.formula.functions import arguments, function_of
from audit.formula.lookup import all_columns
from audit.formula.parser import parse_expression
from audit.formula.syntax import Constant, Name, Node
from audit.records.specification import Interpretation
from audit.tables.table import Numbers

_LEVELS_READ_SINGLY = 8
_LOG_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}


def interpretations(fit: Fit) -> list[Interpretation]:
    reader = _Reader(fit)
    found = []
    for group in _groups(fit.design.terms):
        for columns, sentence in reader.read(group):
            if fit.estimated[columns].all():
                found.append(Interpretation(coefficients=[fit.design.names[j] for j in columns], sentence=sentence))
    return found


def _groups(terms: list[Term]) -> list[list[Term]]:
    """Terms that read the same column move together, so they must be read together. A lag is a column of its own."""
    groups: list[tuple[set[str], list[Term]]] = []
    for term in terms:
        variables = [part.variable for part in term.parts]
        keys = {key for v in variables for key in ([v.name] if calls(v.expression, "lag") else v.columns)}
        joined = [group for group in groups if group[0] & keys]
        merged = (keys.union(*(group[0] for group in joined)), [t for group in joined for t in group[1]] + [term])
        at = groups.index(joined[0]) if joined else len(groups)
        groups = [*groups[:at], merged, *(group for group in groups[at:] if group not in joined)]
    return [members for _, members in groups]


def _logged(node: Node) -> tuple[float, str] | None:
    """The natural log of the base, and the argument, if the expression is a plain logarithm."""
    if function_of(node) not in _LOG_BASES:
        return None
    given = arguments(node)
    match given.get("base", Constant(_LOG_BASES[function_of(node)])):
        case Constant(float(base)) if base > 1:
            return math.log(base), syntax.label(given["x"])
    return None


class _Reader:
    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.beta = fit.beta
        self.encoding = fit.model.encoding
        self.logged_response = _logged(parse_expression(self.encoding.response_expression))

    def outcome(self, change: float) -> str:
        """A change of the linear predictor, as a change of the response."""
        family = self.fit.family
        encoding = self.encoding
        response = encoding.outcome
        if function_of(written := parse_expression(encoding.response_expression)) == "cbind":
            response = syntax.label(arguments(written)["x"])
        if not change:
            return f"no change in {response}"
        if family.least_squares and self.logged_response:
            return f"{_relative(change * self.logged_response[0])} geometric-mean {self.logged_response[1]}"
        if family.ratio_name:
            return f"{_relative(change)} {'odds of' if family.proportion else 'expected'} {response}"
        if encoding.classes or family.proportion:
            response = f"{'probit index' if family.proportion else 'probability'} of {response}"
        return f"{prose.number(abs(change))} {'higher' if change >= 0 else 'lower'} {response}"

    def step(self, term: Term) -> tuple[str, float]:
        """A natural step in a numeric term, and its size in the term's column."""
        variable = term.parts[0].variable
        node = parse_expression(variable.expression)
        if logged := _logged(node):
            return f"1% more {logged[1]}", math.log(1.01) / logged[0]
        scaled = variable.name.startswith(("scale(", "standardize(")) and not isinstance(node, Name)
        if scaled and len(syntax.children(parse_expression(variable.name))) == 1:
            return f"one standard deviation more of {variable.name.partition('(')[2][:-1]}", 1.0
        value = self.fit.sample.frame.value(node)
        if isinstance(node, Name) and isinstance(value, Numbers) and value.is_date:
            return f"one day later in {term.name}", 1.0
        return f"one more unit of {term.name}", 1.0

    def read(self, group: list[Term]) -> Iterator[tuple[list[int], str]]:
        others = len(self.fit.design.terms) > len(group)
        held = "Other terms held fixed, " if others else ""
        first = group[0]
        columns = [int(column) for column in all_columns(group)]
        if len(group) == 1 and first.kind == "factor":
            sentences = list(self.levels(first))
        elif len(group) == 1 and first.kind == "number":
            words, size = self.step(first)
            sentences = [(columns, f"{words} goes with {self.outcome(self.beta[columns[0]] * size)}.")]
        else:
            names = prose.listing(term.name for term in group) if len(group) > 1 else f"the columns of {first.name}"
            body = self.curve(group) or self.interaction(group)
            fallback = "No one of these coefficients describes a change on its own."
            yield columns, f"Read {names} together. {_sentence(held, body) if body else fallback}"
            return
        yield from ((read, _sentence(held, body)) for read, body in sentences)

    def levels(self, term: Term) -> Iterator[tuple[list[int], str]]:
        variable = term.parts[0].variable
        beta = self.beta[term.columns]
        name = _factor_name(term)
        levels = variable.levels
        whole = term.parts[0].all_levels
        columns = [int(column) for column in term.columns]
        gaps = beta[1:] - beta[0] if whole else beta
        if len(levels) > _LEVELS_READ_SINGLY:
            low = int(gaps.argmin())
            high = int(gaps.argmax())
            yield (
                columns,
                f"against {name} = {levels[0]}, the other {len(gaps):,} levels run from {self.outcome(gaps[low])} "
                f"({levels[low + 1]}) to {self.outcome(gaps[high])} ({levels[high + 1]}).",
            )
            return
        for index, (level, gap) in enumerate(zip(levels[1:], gaps, strict=True)):
            read = [columns[0], columns[index + 1]] if whole else [columns[index]]
            yield read, f"rows with {name} = {level} rather than {levels[0]} go with {self.outcome(gap)}."

    def curve(self, group: list[Term]) -> str | None:
        """Several columns of one numeric variable, read at its 10th, 50th and 90th percentiles."""
        sources = {source for term in group for source in term.sources}
        column = self.fit.sample.frame.table.columns.get(name := min(sources))
        if len(sources) > 1 or not isinstance(column, Numbers) or any(term.is_shifted for term in group):
            return None
        subsample = self.fit.subsample
        columns = all_columns(group)
        x = column.at(self.fit.sample.in_table(subsample.positions))
        order = np.argsort(x)
        if np.isnan(x).any():  # as in ifelse(is.na(x), 0, x), where the curve is not the whole story
            return None
        stops = order[(np.array([0.1, 0.5, 0.9]) * (len(x) - 1)).astype(int)]
        stops = stops[np.unique(x[stops], return_index=True)[1]]
        heights = self.beta[columns] @ subsample.x[columns]
        shown = [column.text(x[stop]) if column.is_date else prose.number(x[stop]) for stop in stops]
        steps = [
            f"from {shown[at]} to {shown[at + 1]} goes with {self.outcome(heights[stops[at + 1]] - heights[stops[at]])}"
            for at in range(len(stops) - 1)
        ]
        turns = [
            f" The curve is {word} near {prose.number(x[row])}."
            for word, row in (("highest", heights.argmax()), ("lowest", heights.argmin()))
            if x[order[len(x) // 20]] < x[row] < x[order[-1 - len(x) // 20]] and not column.is_date
        ]
        return f"moving {name} {', and '.join(steps)}.{''.join(turns)}" if steps else None

    def interaction(self, group: list[Term]) -> str | None:
        """Two variables and their product."""
        if len(group) != 3 or {group[0].kind, group[1].kind} - {"number", "factor"} or len(group[2].parts) != 2:
            return None
        a, b = sorted(group[:2], key=lambda term: term.kind != "number")
        product = group[2]
        if a.sources & b.sources or any(part.all_levels for term in group for part in term.parts):
            return None
        if {part.variable for part in product.parts} != {a.parts[0].variable, b.parts[0].variable}:
            return None
        if a.kind == "factor":
            references = [f"{_factor_name(term)} = {term.parts[0].variable.levels[0]}" for term in (b, a)]
            return (
                f"the coefficients of {a.name} compare its levels where {references[0]}, and those of {b.name} where "
                f"{references[1]}. The interaction says how those gaps differ at the other levels."
            )
        (words, size) = self.step(a)
        slope = self.beta[a.columns[0]]
        if b.kind == "factor":
            places = [f"{_factor_name(b)} = {level}" for level in b.parts[0].variable.levels]
            slopes = slope + np.append(0, self.beta[product.columns])
        else:
            values = np.quantile(self.fit.subsample.x[b.columns[0]], [0.1, 0.9], method="lower")
            places = [f"{b.name} is {prose.number(v)}" for v in values]
            slopes = slope + values * self.beta[product.columns]
        shown = range(len(slopes)) if len(slopes) <= 4 else (int(slopes.argmin()), int(slopes.argmax()))
        return (
            f"{words} goes with {prose.listing(f'{self.outcome(slopes[k] * size)} where {places[k]}' for k in shown)}."
        )


def _factor_name(term: Term) -> str:
    node = parse_expression(term.parts[0].variable.expression)
    return syntax.label(arguments(node)["x"]) if function_of(node) == "C" else term.parts[0].variable.name


def _sentence(opening: str, body: str) -> str:
    return opening + body if opening else body[0].upper() + body[1:]


def _relative(log_ratio: float) -> str:
    if log_ratio > math.log(3):
        return f"{prose.number(math.exp(min(log_ratio, 700)))} times the"
    return f"{prose.number(abs(100 * math.expm1(log_ratio)))}% {'higher' if log_ratio >= 0 else 'lower'}"
