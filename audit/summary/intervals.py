"""Predictions for new rows, with 95% intervals, in the response's original units."""

import numpy as np

from audit.common.arrays import Floats, Ints
from audit.fitting.inference.covariance import Inference
from audit.numerics.blocks import slices
from audit.scoring.holdout import Tested
from audit.scoring.units import own_units, restore


def predict_with_intervals(test: Tested, rows: Ints, smearing: float | None, inference: Inference | None) -> Floats:
    """(rows, 3) for rows of the table: the mean, and the ends for the outcome of a linear model, or else for the mean.

    The ends need `inference`. Where the response's own lags are unknown, its forecasts stand in for them.
    """
    scored, carried = test.continued
    link = scored.family.link
    mean = scored.by_table_row[rows]
    reach = np.full(len(rows), np.nan)
    if inference and inference.se_type in inference.types:
        # Absorbed effects are much less certain than the coefficients. This is their variance, on average.
        of_effects = (
            inference.dispersion
            / inference.mean_weight
            * sum(each.count / each.rows for each in scored.encoding.absorbed)
        )
        known = np.flatnonzero(~np.isnan(mean))
        for part in slices(len(known), scored.design.width):
            block = scored.design.block(rows[known[part]])
            reach[known[part]] = of_effects if scored.encoding.absorbed else inference.variance_of(block)
        if scored.family.least_squares:
            weights = np.zeros(len(rows)) if scored.data.weights is None else scored.data.weights[rows]
            reach += inference.dispersion / np.where(weights > 0, weights, inference.mean_weight)
        reach = inference.critical_value * np.sqrt(reach * carried[rows])
    steps = own_units(scored.model, scored.data.frame).steps[scored.spec.name]
    ends = [restore(link.mean(link.link(mean) + side), rows, steps) for side in (-reach, reach)]
    return np.column_stack([restore(mean, rows, steps, smearing), np.minimum(*ends), np.maximum(*ends)])
