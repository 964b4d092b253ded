"""How much stands behind each relativity of a model with a log link."""

import numpy as np

from audit.common.arrays import Floats
from audit.formula.design import Term
from audit.models.links import LOG
from audit.models.model import Model
from audit.sampling.sample import Sample


def exposure_by_level(model: Model, sample: Sample) -> dict[Term, Floats]:
    """For each factor of a fitted model: the sum of the weights, times the exposure of any offset."""
    if model.family.link is not LOG or model.is_given:
        return {}
    exposure = sample.weights if model.exposure is None else sample.weights * sample.take(model.exposure)
    rows = sample.in_table(slice(None))
    factors = [term for term in model.design.terms if term.kind == "factor"]
    return {
        term: np.bincount(term.parts[0].codes(rows), exposure, len(term.parts[0].variable.levels)).astype(float)
        for term in factors
    }
