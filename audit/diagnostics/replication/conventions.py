"""The other ways in which a modeller may have fitted the same specification."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audit.common import prose
from audit.common.arrays import Floats
from audit.diagnostics.replication.term_names import omitted_level
from audit.fitting.fit import Fit
from audit.fitting.inference.covariance import Inference
from audit.fitting.inference.other_programs import Variant, variants
from audit.formula.completeness import Usable
from audit.formula.design import Design
from audit.formula.scoring import scorable
from audit.models.links import LOGIT
from audit.models.model import Model
from audit.sampling.sample import Sample


@dataclass(frozen=True, eq=False)
class Convention:
    departures: tuple[str, ...]  # from the audit's own
    design: Design
    estimates: Floats
    inference: Inference | None  # None under a penalty


def conventions(fit: Fit, names: Sequence[str], peers: Sequence[Fit], *, scoped: bool) -> Iterator[Convention]:
    """The audit's own first, under the reference levels that the names imply. Each is fitted only when asked for."""
    other_samples = _other_samples(fit, peers, scoped)
    model, coding = _relevelled(fit.model, fit.sample, names)
    if coding:
        fit = fit.refit.on(fit.sample, model)
    own = _of(fit, coding)
    yield own
    if fit.family.binary and model.encoding.classes:
        yield replace(own, departures=(*coding, f"{model.encoding.classes[0]} as the event"), estimates=-own.estimates)
    for words, sample in other_samples:
        yield _of(fit.refit.on(sample, model), (*coding, words))
    if fit.family.link is LOGIT and not fit.penalised and fit.design.has_intercept and fit.design.terms:
        penalty = "scikit-learn's default penalty (L2, C = 1)"
        yield Convention((*coding, penalty), fit.design, fit.refit.default_ridge(standardise=False), None)
        standardised = fit.refit.default_ridge(standardise=True)
        yield Convention((*coding, f"{penalty} on standardised columns"), fit.design, standardised, None)


def _of(fit: Fit, departures: tuple[str, ...]) -> Convention:
    return Convention(departures, fit.design, fit.estimates, fit.inference)


def errors_under(convention: Convention, *, serial: bool) -> Iterator[Variant | None]:
    """The reported type first, then the other types, then other programs' variants."""
    inference = convention.inference
    if inference is None:
        yield None
        return
    for kind in dict.fromkeys((inference.se_type, *inference.se)):
        yield Variant(kind, f"{kind} standard errors", inference.se[kind])
    yield from variants(inference, serial=serial)


def _relevelled(model: Model, sample: Sample, names: Sequence[str]) -> tuple[Model, tuple[str, ...]]:
    variables = list(model.encoding.variables)
    words = []
    factors = {part.variable: part for part in model.design.parts if part.variable.levels}
    for index, variable in enumerate(variables):
        reference = omitted_level(names, factors[variable]) if variable in factors else None
        if reference is not None and reference != variable.levels[0]:
            others = (level for level in variable.levels if level != reference)
            variables[index] = variable.model_copy(update={"levels": (reference, *others)})
            words.append(f"'{reference}' as the reference level of {variable.name}")
    encoding = model.encoding.model_copy(update={"variables": tuple(variables)})
    return replace(model, encoding=encoding, design=Design.of(encoding, sample.frame)), tuple(words)


def _other_samples(fit: Fit, peers: Sequence[Fit], scoped: bool) -> Iterator[tuple[str, Sample]]:
    sample = fit.sample
    model = fit.model
    if sample.weighted:
        yield "no weights", replace(sample, table_weights=None)
    common = np.logical_and.reduce([sample.mask, *(peer.sample.mask for peer in peers)])
    if model.design.width < common.sum() < sample.n:
        yield f"only the {int(common.sum()):,} rows complete for every candidate", replace(sample, mask=common)
    if scoped:
        known = np.isfinite(model.y) & ~model.family.impossible(model.y)
        for column in (sample.frame.time, sample.frame.clusters):
            known &= True if column is None else ~column.missing
        known &= True if sample.table_weights is None else sample.table_weights > 0
        rows = scorable(model.encoding, model.design, sample.frame, Usable(known)).mask
        yield f"all {prose.count(int(rows.sum()), 'row')}, in the plan's scope or not", replace(sample, mask=rows)
