"""Changes to a formula that might give it the shape that it misses, the plainest first."""

from dataclasses import replace
from functools import partial

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats
from audit.diagnostics.departures import Departure, strongest_terms, term_input
from audit.fitting.fit import Fit
from audit.formula.design import Term
from audit.formula.lookup import simple_terms
from audit.formula.syntax import quote
from audit.formula.writing import Written
from audit.tables.table import Numbers

# A plain form is preferred when it saves this share of what the best one does.
NEARLY = 0.8
# And at this share, if it leaves no finding.
ENOUGH = 0.5
# Over a narrower range a logarithm or a root is nearly a line, as of a year, and would only look odd.
_WIDE_RANGE = 3
_FEW_VALUES = 6
_SKEWED = 0.2
_SPLINE_DF = (3, 5, 8)


def written(fit: Fit) -> Written:
    assert fit.model.terms is not None
    return Written.of(fit.model.terms)


def _is_column(term: Term) -> bool:
    return term.kind == "number" and term.name in term.sources


def _stands_for_a_date(fit: Fit, term: Term) -> bool:
    column = fit.sample.frame.table.columns.get(term.name)
    return isinstance(column, Numbers) and column.is_date


def _compressions(fit: Fit, term: Term) -> dict[str, Floats]:
    """The logarithm and the root, where all rows allow them and they make sense."""
    whole = fit.sample.take(term.parts[0].values)
    low = whole.min()
    if not _is_column(term) or _stands_for_a_date(fit, term) or low < 0 or whole.max() < _WIDE_RANGE * low:
        return {}
    x = term_input(fit, term)
    name = quote(term.name)
    forms = {f"log({name})": np.log(x)} if low > 0 else {}
    if low < 1 and whole.max() > _WIDE_RANGE:
        forms[f"log1p({name})"] = np.log1p(x)
    return {**forms, f"sqrt({name})": np.sqrt(x)}


def transformed_responses(fit: Fit) -> list[Written]:
    """The logarithm, alone or with those of the skewed predictors; for a response with zeros, the root."""
    encoding = fit.model.encoding
    plain = encoding.response in encoding.response_columns and not encoding.offsets and not encoding.classes
    if not (fit.family.least_squares and plain and fit.y.min() >= 0 and _is_right_skewed(fit.subsample.y)):
        return []
    formula = written(fit)
    response = f"{'log' if fit.y.min() > 0 else 'sqrt'}({formula.response})"
    alone = replace(formula, response=response)
    both = alone
    for term in simple_terms(fit.design):
        if _is_column(term) and _gains_from_a_logarithm(fit, term):
            both = both.replacing([term.name], f"log({quote(term.name)})")
    return [alone] if both == alone else [alone, both]


def _is_right_skewed(y: Floats) -> bool:
    return bool(y.max() >= 2 * y.min() and np.mean((y - y.mean()) ** 3) > _SKEWED * y.std() ** 3)


def _gains_from_a_logarithm(fit: Fit, term: Term) -> bool:
    """Whether, beside the logarithm of the response, this column's own fits better than it does."""
    logged = _compressions(fit, term).get(f"log({quote(term.name)})")
    if logged is None or fit.y.min() <= 0 or len(np.unique(logged)) <= _FEW_VALUES:
        return False
    working = fit.subsample.working
    target = np.log(fit.subsample.y) * working.root_weights
    added = replace(working, residuals=target - (working.q @ target) @ working.q).add(logged[None])
    return added.classical_p < 0.05


def changes_for(fit: Fit, departure: Departure) -> list[Written]:
    formula = written(fit)
    if len(departure.terms) == 2:
        product = ":".join(formula.terms[term.name] for term in departure.terms)
        return [formula.adding(product)]
    curved = departure.terms or [term for term in strongest_terms(fit) if term.kind != "factor"][:2]
    # The outcome may not be in proportion to the exposure, as an offset takes it to be.
    freed = (
        []
        if departure.terms
        else [formula.adding(each if each.startswith("log(") else f"I({each})") for each in formula.offsets]
    )
    return [*freed, *(change for term in curved for change in _curves(fit, formula, term))]


def _curves(fit: Fit, formula: Written, term: Term) -> list[Written]:
    x = term_input(fit, term)
    own = [each for each in fit.design.terms if each.sources == term.sources and len(each.parts) == 1]
    own = [term] if term.is_shifted else [each for each in own if not each.is_shifted]
    names = [each.name for each in own]
    inner = formula.terms[term.name] if term.kind == "number" else term.parts[0].variable.expression
    # Beside an interaction the term must stay, or the interaction would change its meaning.
    crossed = any(len(each.parts) > 1 and each.sources & term.sources for each in fit.design.terms)

    instead = partial(formula.replacing, names)
    beside = formula.adding
    changes = []
    if term.kind == "number" and not inner.startswith("sqrt("):  # whose square is the column again
        off_centre = abs(x.mean()) > 10 * x.std()
        square = (
            f"I(({inner} - {prose.rounded(float(x.mean()), float(x.std())):g})^2)" if off_centre else f"I({inner}^2)"
        )
        forms = {**(_compressions(fit, term) if len(own) == 1 else {}), square: np.square(x - x.mean())}
        savings = {text: fit.subsample.working.add(values[None]).saving for text, values in forms.items()}
        # The root is the least usual of the three, so it comes last.
        for text in sorted(savings, key=lambda text: text.startswith("sqrt")):
            if savings[text] >= (NEARLY if text.startswith("sqrt") else ENOUGH) * max(savings.values()) > 0:
                changes.append(beside(text) if text == square or crossed else instead(text))
        if square in formula.terms.values():
            changes = [beside(square.replace("^2)", "^3)"))]
    distinct = len(np.unique(x))
    if crossed:
        return changes
    if distinct <= _FEW_VALUES:
        return [*changes, instead(f"C({inner})")]
    columns = sum(len(each.columns) for each in own)
    sizes = [df for df in _SPLINE_DF if columns < df < min(distinct, fit.df_resid / 3)] or [columns + 3]
    return [*changes, *(instead(f"ns({inner}, {df})") for df in sizes[:2])]
