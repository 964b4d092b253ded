"""The folds on which models are scored."""

from collections.abc import Sequence
from dataclasses import replace

from audit.models.model import Model
from audit.sampling.folds import Folds, choose_folds
from audit.sampling.sample import Sample


def folds_for(models: Sequence[Model], sample: Sample) -> Folds:
    """One set for all these models, under which those that are fitted here can predict their factors' levels."""
    strata = sample.take(models[0].y) > 0 if models[0].encoding.classes else None
    if any(model.encoding.absorbed for model in models):
        folds = choose_folds(sample.shuffled, None, None, strata, [])
        if all(model.encoding.absorbed for model in models):
            return replace(folds, is_leave_one_out=True)
        return replace(folds, caveat=" (leave-one-out for a model with absorbed effects)")
    parts = (part for model in models if not model.is_given for part in model.design.parts)
    factors = {part.variable: part for part in parts if part.variable.levels}
    declared = sample.periods is not None or sample.clusters is not None
    codes = [part.codes(sample.in_table(slice(None))) for part in factors.values()] if declared else []
    return choose_folds(sample.shuffled, sample.periods, sample.clusters, strata, codes)
