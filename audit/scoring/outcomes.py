"""Actual against expected: overall, by decile of the prediction, by level and by grade."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Ints
from audit.formula.design import Design
from audit.models.model import Model
from audit.numerics.order_statistics import cuts_below
from audit.numerics.roc import error_from
from audit.records.outcomes import Grade, Outcomes, Segment, Tally
from audit.records.plan import Plan
from audit.scoring.breakdown import breakdown
from audit.scoring.predictions import Predictions
from audit.scoring.units import own_units, restore
from audit.tables.table import Labels

_DECILES = 10
_ROWS_A_DECILE = 10
_CUT_ROWS = 100_000
_MOST_LEVELS = 100
# The total of fewer rows would come near to one person's outcome.
_SMALLEST_LEVEL = 5
_OTHER = "(other levels)"


def in_original_units(predictions: Predictions, model: Model, smearing: float | None) -> tuple[str, Predictions]:
    """With the name of those units."""
    units = own_units(model, predictions.sample.frame)
    if not (steps := units.steps[model.spec.name]):
        return units.name, predictions
    rows = predictions.table_rows
    return units.name, replace(
        predictions, y=units.y[rows], predicted=restore(predictions.predicted, rows, steps, smearing)
    )


def outcomes_of(predictions: Predictions, response: str, design: Design, plan: Plan) -> Outcomes:
    table = predictions.sample.frame.table
    rows = predictions.table_rows
    factors = {
        part.variable.name: Labels(part.codes(rows), part.variable.levels)
        for part in design.parts
        if part.variable.levels
    }
    segments = {table.resolve(name): labels for name in plan.segment if (labels := breakdown(table, name, rows))}
    grades = grades_of(predictions, labels) if (labels := breakdown(table, plan.grade, rows)) else []
    return Outcomes(
        **dict(tallies(predictions, np.zeros(predictions.n, dtype=np.intp))[0]),
        response=response,
        **_ranking(predictions),
        **_closeness(predictions),
        deciles=list(tallies(predictions, deciles_of(predictions, predictions.rates)).values()),
        levels=[
            each for name, labels in factors.items() for each in _segments(predictions, name, labels, ranked=False)
        ],
        segments=[
            each for name, labels in segments.items() for each in _segments(predictions, name, labels, ranked=True)
        ],
        grades=grades,
        herfindahl=sum((grade.n / predictions.n) ** 2 for grade in grades) if grades else None,
    )


def tallies(predictions: Predictions, codes: Ints) -> dict[int, Tally]:
    """For each code that occurs."""
    weights = predictions.weights
    rows = np.bincount(codes)
    weighted = predictions.sample.weighted
    actual, expected = (
        np.bincount(codes, weights * each if weighted else each) for each in (predictions.y, predictions.predicted)
    )
    exposure = np.bincount(codes, predictions.exposure) if weighted or predictions.sample_exposure is not None else rows
    return {
        int(code): Tally(
            n=int(rows[code]), exposure=float(exposure[code]), actual=actual[code], expected=expected[code]
        )
        for code in np.flatnonzero(rows)
    }


def deciles_of(predictions: Predictions, values: Floats) -> Ints:
    """Bins of equal exposure, by rising value. Equal values share a bin, and a small sample has fewer."""
    count = int(np.clip(predictions.n // _ROWS_A_DECILE, 1, _DECILES))
    drawn = predictions.drawn(_CUT_ROWS) if predictions.n > _CUT_ROWS else slice(None)
    order = np.argsort(values[drawn])
    exposure = np.cumsum(predictions.exposure[drawn][order])
    places = np.searchsorted(exposure, exposure[-1] * (np.arange(1, count) / count - 1e-9))
    return cuts_below(np.unique(values[drawn][order[places]]), values)


def _ranking(predictions: Predictions) -> dict[str, Any]:
    if predictions.family.least_squares:
        return {}
    gini, gini_se = predictions.gini
    if not predictions.family.events:
        return {"gini": gini, "gini_se": gini_se}
    concordance = predictions.concordance
    return {
        "auc": concordance.area,
        "auc_se": error_from(concordance.influence),
        "gini": gini,
        "gini_se": gini_se,
        "ks": concordance.widest_gap,
        "brier": predictions.squared_error,
    }


def _closeness(predictions: Predictions) -> dict[str, Any]:
    """As appraisers judge prices: each row counts once, whatever its weight."""
    if not predictions.family.free_dispersion or not predictions.y.min() > 0:
        return {}
    ratios = predictions.predicted / predictions.y
    return {"median_ratio": np.median(ratios), "within_10_percent": np.mean(np.abs(ratios - 1) <= 0.1 + 1e-12)}


def _segments(predictions: Predictions, column: str, labels: Labels, *, ranked: bool) -> list[Segment]:
    sizes = np.bincount(labels.codes, minlength=len(labels.levels))
    largest = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
    shown = largest[sizes[largest] >= _SMALLEST_LEVEL]
    pooled = np.full(len(sizes), len(sizes))
    pooled[shown] = shown
    codes = pooled[labels.codes]
    names = (*labels.levels, _OTHER)
    return [
        Segment(
            **dict(tally),
            column=column,
            level=names[code],
            auc=predictions.where(codes == code).auc if ranked and predictions.family.events else None,
        )
        for code, tally in tallies(predictions, codes).items()
        if tally.n >= _SMALLEST_LEVEL
    ]


def grades_of(predictions: Predictions, labels: Labels) -> list[Grade]:
    found = tallies(predictions, labels.codes)
    squares = np.bincount(labels.codes, np.square(predictions.weights) / predictions.trials)
    grades = []
    for code, tally in found.items():
        assert tally.exposure and tally.actual is not None and tally.expected is not None
        rates = tally.actual / tally.exposure, tally.expected / tally.exposure
        trials = tally.exposure**2 / squares[code]
        p_value = jeffreys_p(trials, *rates) if predictions.family.events else None
        grades.append((rates[1], Grade(**dict(tally), grade=labels.levels[code], p_value=p_value)))
    return [grade for _, grade in sorted(grades, key=lambda entry: entry[0])]


def jeffreys_p(rows: float, observed_rate: float, predicted_rate: float) -> float:
    """The Beta(d + 1/2, n - d + 1/2) distribution at the predicted rate, for d events in n rows."""
    events = rows * observed_rate
    return float(special.betainc(events + 0.5, rows - events + 0.5, predicted_rate))
