"""Average marginal associations: the mean change of the predicted response, with a delta-method interval."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from audit.common.arrays import Floats
from audit.fitting.fit import Fit
from audit.formula.design import Design, Term
from audit.formula.frame import Frame
from audit.formula.lookup import stands_alone
from audit.records.specification import Estimate
from audit.tables.table import Column, Labels, Numbers, Table

_MOST_CROSSED_LEVELS = 20
_STEP = 1e-5


def marginal_associations(fit: Fit) -> dict[int, Estimate]:
    """By design column. A variable that stands in several terms has one, beside its plain term."""
    if fit.family.least_squares or not fit.regular or fit.separation:
        return {}
    averages = _Averages(fit)
    found = {}
    for term in fit.design.terms:
        if term.kind not in ("number", "factor") or term.parts[0].all_levels:
            continue
        changes = averages.alone(term) if stands_alone(term, fit.design) else averages.with_its_other_terms(term)
        for column, (estimate, gradient) in zip(term.columns, changes, strict=False):
            if fit.estimated[column]:
                reach = fit.inference.critical_value * fit.inference.se_of(gradient)
                found[int(column)] = Estimate(estimate=estimate, ci=(estimate - reach, estimate + reach))
    return found


class _Averages:
    """Each yields an estimate and its gradient in the coefficients. Averages run over the subsample's rows."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        self.subsample = fit.subsample
        self.beta = fit.beta
        self.shares = fit.subsample.weights / fit.subsample.weights.sum()
        link = fit.family.link
        eta = fit.subsample.eta
        self.mean_slope = float(np.average(link.slope(fit.residuals.eta, fit.residuals.mu), weights=fit.sample.weights))
        bend = (self.predict(eta + _STEP)[1] - self.predict(eta - _STEP)[1]) / (2 * _STEP)
        self.slope_gradient = fit.subsample.x @ bend

    def predict(self, eta: Floats) -> tuple[float, Floats]:
        """The average prediction, and each row's part of its slope."""
        mu = self.fit.family.link.mean(eta)
        return float(self.shares @ mu), self.shares * self.fit.family.link.slope(eta, mu)

    def alone(self, term: Term) -> Iterator[tuple[float, Floats]]:
        beta = self.beta
        x = self.subsample.x
        if term.kind == "number":
            gradient = beta[term.columns[0]] * self.slope_gradient
            gradient[term.columns[0]] += self.mean_slope
            yield beta[term.columns[0]] * self.mean_slope, gradient
            return
        at_reference = self.subsample.eta - beta[term.columns] @ x[term.columns]
        base, base_slopes = self.predict(at_reference)
        levels = [self.predict(at_reference + beta[column]) for column in term.columns]
        gradients = (np.array([slopes for _, slopes in levels]) - base_slopes) @ x.T
        gradients[:, term.columns] = np.diag([slopes.sum() for _, slopes in levels])
        yield from zip((mean - base for mean, _ in levels), gradients, strict=True)

    def with_its_other_terms(self, term: Term) -> Iterator[tuple[float, Floats]]:
        variable = term.parts[0].variable
        rows = self.subsample.rows
        name = variable.columns[0]
        lagged = any(term.is_shifted for term in self.fit.design.terms)
        if lagged or len(variable.levels) > _MOST_CROSSED_LEVELS:
            return
        if term.kind == "number" and term.name == name:
            x = self.subsample.x[term.columns[0]]
            step = _STEP * (float(x.std()) or 1.0)
            (high, upper), (low, lower) = (self._if(name, Numbers(x + shift)) for shift in (step, -step))
            yield (high - low) / (2 * step), (upper - lower) / (2 * step)
        elif term.kind == "factor" and variable.expression.removeprefix("C(").strip("`)") == name.strip("`)"):
            codes = (np.full(rows, code) for code in range(len(variable.levels)))
            (base, at_base), *others = (self._if(name, Labels(each, variable.levels)) for each in codes)
            yield from ((mean - base, gradient - at_base) for mean, gradient in others)

    @cached_property
    def _table(self) -> Table:
        sample = self.fit.sample
        return sample.frame.table.take(np.asarray(sample.in_table(self.subsample.positions)))

    def _if(self, name: str, column: Column) -> tuple[float, Floats]:
        """The average prediction and its gradient, had the subsample's rows held this column."""
        columns = dict(self._table.columns)
        labels = dict(self._table.labels)
        if isinstance(column, Labels):
            labels[name] = column
        if not (isinstance(column, Labels) and isinstance(columns.get(name), Numbers)):
            columns[name] = column
        frame = Frame(replace(self._table, columns=columns, labels=labels), None, (), strict=False)
        x = Design.of(self.fit.model.encoding, frame).block(slice(0, self.subsample.rows))
        offset = 0.0 if self.fit.offset is None else self.fit.offset[self.subsample.positions]
        mean, slopes = self.predict(self.beta @ x + offset)
        return mean, x @ slopes
