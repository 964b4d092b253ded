"""How well one term predicts by itself."""

import numpy as np

from audit.fitting.fit import Fit
from audit.formula.calls import calls
from audit.formula.design import Term
from audit.formula.functions import SHIFTS
from audit.numerics.roc import Concordance
from audit.tables.table import Numbers

_FEWEST_PER_CLASS = 10
RANKED_ROWS = 2_000
# Ranks that agree this closely mark a copy on any scale.
_SAME_ORDER = 0.999


def best_r2_alone(fit: Fit, term: Term) -> float:
    """The columns as recorded count only where they would mark a copy, so that other figures are the formula's own."""
    recorded = _r2_as_recorded(fit, term)
    return float(np.fmax(r2_alone(fit, term), recorded if recorded > 0.9 else np.nan))


def r2_alone(fit: Fit, term: Term) -> float:
    """Adjusted, so that a factor is not suspected for its many levels."""
    return fit.span.adjusted_r2_alone(term.columns)


def _r2_as_recorded(fit: Fit, term: Term) -> float:
    """Of the two columns before the formula transforms them. Their ranks must agree too, lest one large row decide."""
    names = [*fit.model.encoding.response_columns, *term.sources]
    columns = [fit.sample.frame.table.columns.get(name) for name in names]
    shifted = term.is_shifted or calls(fit.model.encoding.response_expression, *SHIFTS)
    if len(columns) != 2 or term.kind == "factor" or fit.n < 20 or shifted:
        return np.nan
    rows = fit.sample.in_table(fit.sample.shuffled[:RANKED_ROWS])
    pair = np.array([column.at(rows) for column in columns if isinstance(column, Numbers)])
    if len(pair) != 2 or not (np.ptp(pair, axis=1) > 0).all():
        return np.nan
    plain = float(np.corrcoef(pair[0], pair[1])[0, 1] ** 2)
    if plain < 0.05:
        return np.nan
    ranks = [np.searchsorted(np.sort(values), values) for values in pair]
    ranked = float(np.corrcoef(ranks)[0, 1] ** 2)
    return ranked if ranked >= _SAME_ORDER else min(plain, ranked)


def auc_alone(fit: Fit, term: Term) -> float:
    rows = slice(5_000 if min(fit.subsample.y.mean(), 1 - fit.subsample.y.mean()) > 0.02 else None)
    x = fit.subsample.x[term.columns, rows]
    y = fit.subsample.y[rows]
    weights = fit.subsample.weights[rows]
    if min(y.sum(), len(y) - y.sum()) < _FEWEST_PER_CLASS:
        return np.nan
    score = x[0]
    if term.kind == "factor" and len(x) > 1:
        # Each half is scored by the event rates of the other, or many small levels would look perfect.
        level = (np.arange(1, len(x) + 1) @ x).astype(int)
        half = np.arange(len(y)) % 2
        events, sizes = (np.bincount(2 * level + half, w, 2 * len(x) + 2) for w in (y, np.ones(len(y))))
        score = ((events + y.mean()) / (sizes + 1))[2 * level + 1 - half]
    elif len(x) > 1:
        score = fit.beta[term.columns] @ x
    area = Concordance.of_events(score, y, weights).area
    return max(area, 1 - area)
