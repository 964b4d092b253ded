"""Shapes that a formula might be missing, each tried on the subsample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from audit.common.arrays import Floats
from audit.fitting.fit import Fit, once_per_fit
from audit.formula.design import Term
from audit.formula.syntax import quote
from audit.numerics.splines import spline_basis

CROSSED_TERMS = 6
CURVED_TERMS = 60
_KEPT = 6
# A plain remedy is preferred when it saves this share of what the flexible one does.
_NEARLY = 0.85


@dataclass(frozen=True, eq=False)
class Departure:
    what: str
    suggestion: str
    columns: Floats  # (k, subsample rows): what would allow for it
    curved: Term | None = None
    p_value: float = 1.0  # times the number of departures tried
    gain: float = 0.0  # the relative fall in held-out loss


@once_per_fit
def departures(fit: Fit) -> list[Departure]:
    """The leading few: significant ones by gain, then the others."""
    subsample = fit.subsample
    tried = []
    for departure in (*_curves(fit), *_interactions(fit)):
        addition = subsample.working.add(departure.columns)
        if addition.df:
            gain = subsample.gain(addition.saving) if addition.classical_p < 0.05 else 0.0
            tried.append(replace(departure, p_value=addition.p_value, gain=gain))
    adjusted = [replace(departure, p_value=min(1.0, departure.p_value * len(tried))) for departure in tried]
    return sorted(adjusted, key=lambda d: (d.p_value >= 0.01, -d.gain, d.p_value))[:_KEPT]


def _curves(fit: Fit) -> Iterator[Departure]:
    # The powers of one variable are judged once, on the first of them.
    numeric = [term for term in fit.design.terms if term.kind not in ("factor", "interaction")]
    first = {term.name if "lag(" in term.name else term.sources: term for term in reversed(numeric)}
    for term in [term for term in numeric if term in first.values()][:CURVED_TERMS]:
        spline = f"Try ns({_written(term)}, 4)." if term.kind == "number" else f"Give {term.name} more freedom."
        yield Departure(f"a curve in {term.name}", spline, spline_basis(_input(fit, term)), term)
    if len(fit.design.terms) > 1:
        remedy = "Try a transformed response, another family or link, or interactions."
        yield Departure("a curve in the fitted values", remedy, spline_basis(fit.subsample.eta))


def _input(fit: Fit, term: Term) -> Floats:
    if term.kind == "number":
        return np.asarray(fit.subsample.x[term.columns[0]])
    return term.parts[0].values[fit.sample.in_table(fit.subsample.positions)]


def _strongest(fit: Fit) -> list[Term]:
    strength = np.abs(fit.beta) * fit.span.sds
    plain = [term for term in fit.design.terms if len(term.parts) == 1 and len(term.columns) <= 8]
    return sorted(plain, key=lambda term: -float(np.linalg.norm(strength[term.columns])))[:CROSSED_TERMS]


def _interactions(fit: Fit) -> Iterator[Departure]:
    x = fit.subsample.x
    centred = {term: x[term.columns] - x[term.columns].mean(axis=1, keepdims=True) for term in _strongest(fit)}
    for a, b in combinations(centred, 2):
        if not a.sources & b.sources and len(a.columns) * len(b.columns) <= 12:
            product = (centred[a][:, None] * centred[b]).reshape(-1, fit.subsample.rows)
            remedy = f"Try adding {_written(a)}:{_written(b)}."
            yield Departure(f"an interaction of {a.name} and {b.name}", remedy, product)


def _written(term: Term) -> str:
    return quote(term.name) if term.name in term.sources else term.name


def with_plain_remedy(fit: Fit, departure: Departure) -> Departure:
    """A log response, or one extra column, where that does nearly as well."""
    enough = _NEARLY * fit.subsample.working.add(departure.columns).saving
    options = [option for option in (*_log_responses(fit), *_single_columns(fit, departure)) if option[0] >= enough]
    return replace(departure, suggestion=max(options)[1]) if options and enough > 0 else departure


def _single_columns(fit: Fit, departure: Departure) -> Iterator[tuple[float, str]]:
    """Each form's saving, and the words that suggest it."""
    term = departure.curved
    if term is None or term.kind != "number":
        return
    name = _written(term)
    x = _input(fit, term)
    forms = {f"I({name}^2)": (x - x.mean()) ** 2}
    if x.min() > 0:
        forms |= {f"log({name})": np.log(x), f"I(1/{name})": 1 / x}
    if x.min() >= 0:
        forms |= {f"sqrt({name})": np.sqrt(x), f"log1p({name})": np.log1p(x)}
    for form, values in forms.items():
        yield fit.subsample.working.add(values[None]).saving, f"Try adding {form}."


def _log_responses(fit: Fit) -> Iterator[tuple[float, str]]:
    """The same for log(y), alone or beside the log of one predictor, scored in the response's own units."""
    subsample = fit.subsample
    encoding = fit.model.encoding
    untransformed = encoding.response in encoding.response_columns and fit.offset is None
    if not (fit.family.least_squares and untransformed and fit.y.min() > 0):
        return
    words = f"Try log({quote(encoding.response)}) as the response"
    target = np.log(subsample.y) * subsample.working.root_weights
    logged = replace(subsample.working, residuals=target - (subsample.working.q @ target) @ subsample.working.q)

    def saving(residuals: Floats) -> float:
        shape = subsample.y * np.exp(-residuals / subsample.working.root_weights)
        gaps = subsample.y - shape * (subsample.weights @ (shape * subsample.y)) / (subsample.weights @ shape**2)
        return subsample.working.sum_of_squares - float(subsample.weights @ gaps**2)

    yield saving(logged.residuals), f"{words}."
    for term in _strongest(fit):
        if term.kind == "number" and term.name in term.sources and (x := _input(fit, term)).min() > 0:
            addition = logged.add(np.log(x)[None])
            if addition.classical_p < 0.001:
                yield saving(addition.residuals), f"{words}, with log({_written(term)})."
