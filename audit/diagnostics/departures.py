"""Shapes that a formula might be missing, each tried on the subsample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from audit.common.arrays import Floats
from audit.fitting.fit import Fit, once_per_fit
from audit.formula.design import Term
from audit.numerics.splines import spline_basis

CROSSED_TERMS = 6
CURVED_TERMS = 60
_KEPT = 6
_SQUARED_UP_TO = 200  # rows
# With so few residual degrees of freedom a robust test has no power, and the exact F test stands alone.
EXACT_UP_TO = 40
_FEWEST_FOR_A_SPLINE = 15


@dataclass(frozen=True, eq=False)
class Departure:
    what: str
    columns: Floats  # (k, subsample rows): what would allow for it
    terms: tuple[Term, ...] = ()  # one that is curved, two that interact, or none for the fitted values
    p_value: float = 1.0  # times the number of departures tried
    saving: float = 0.0  # the estimated fall in held-out deviance, on the subsample


@once_per_fit
def departures(fit: Fit) -> list[Departure]:
    """The leading few: significant ones by what they save, then the others."""
    tried = []
    for departure in (*_curves(fit), *_interactions(fit)):
        added = fit.subsample.working.add(departure.columns)
        if added.df and added.df_resid > 1:
            p_value = added.classical_p if added.df_resid <= EXACT_UP_TO else added.p_value
            tried.append(replace(departure, p_value=p_value, saving=added.saving if added.classical_p < 0.05 else 0.0))
    # A square and a spline of one variable are nearly one test.
    tests = (len(tried) + len({departure.what for departure in tried})) / 2
    adjusted = [replace(departure, p_value=min(1.0, departure.p_value * tests)) for departure in tried]
    leading: dict[str, Departure] = {}
    for departure in sorted(adjusted, key=lambda each: (each.p_value >= 0.005, -each.saving, each.p_value)):
        leading.setdefault(departure.what, departure)
    return list(leading.values())[:_KEPT]


def _curves(fit: Fit) -> Iterator[Departure]:
    # The powers of one variable are judged once, on the first of them.
    numeric = [term for term in fit.design.terms if term.kind not in ("factor", "interaction")]
    first = {term.name if term.is_shifted else term.sources: term for term in reversed(numeric)}
    for term in [term for term in numeric if term in first.values()][:CURVED_TERMS]:
        yield from _flexible(fit, f"a curve in {term.name}", term_input(fit, term), (term,))
    if len(fit.design.terms) > 1:
        yield from _flexible(fit, "a curve in the fitted values", fit.subsample.eta, ())


def _flexible(fit: Fit, what: str, x: Floats, terms: tuple[Term, ...]) -> Iterator[Departure]:
    """A spline has the more freedom, and a square the more power in a small file."""
    if fit.df_resid >= _FEWEST_FOR_A_SPLINE:
        yield Departure(what, spline_basis(x), terms)
    if fit.n <= _SQUARED_UP_TO:
        yield Departure(what, np.square(x - x.mean())[None], terms)


def term_input(fit: Fit, term: Term) -> Floats:
    if term.kind == "number":
        return np.asarray(fit.subsample.x[term.columns[0]])
    return term.parts[0].column.at(fit.sample.in_table(fit.subsample.positions))


def strongest_terms(fit: Fit) -> list[Term]:
    strength = np.abs(fit.beta) * fit.span.sds
    plain = [term for term in fit.design.terms if len(term.parts) == 1 and len(term.columns) <= 8]
    return sorted(plain, key=lambda term: -float(np.linalg.norm(strength[term.columns])))[:CROSSED_TERMS]


def _interactions(fit: Fit) -> Iterator[Departure]:
    x = fit.subsample.x
    centred = {term: x[term.columns] - x[term.columns].mean(axis=1, keepdims=True) for term in strongest_terms(fit)}
    for a, b in combinations(centred, 2):
        if not a.sources & b.sources and len(a.columns) * len(b.columns) <= 12:
            product = (centred[a][:, None] * centred[b]).reshape(-1, fit.subsample.rows)
            yield Departure(f"an interaction of {a.name} and {b.name}", product, (a, b))
