"""Absorbed effects on any rows."""

from collections.abc import Sequence

from audit.common.arrays import Ints
from audit.formula.columns import recoding
from audit.formula.frame import Frame
from audit.formula.parser import parse_expression
from audit.models.model import Model
from audit.numerics.absorption import Absorber
from audit.numerics.order_statistics import renumbered
from audit.records.encoding import Absorbed
from audit.sampling.sample import Sample
from audit.tables.table import Labels


def labels_of(factor: Absorbed, frame: Frame) -> Labels:
    return frame.labels(parse_expression(factor.expression))


def known_levels(factor: Absorbed, frame: Frame) -> Ints:
    """For each row of the table: its place among the levels that have an effect, or -1."""
    labels = labels_of(factor, frame)
    return recoding(labels, factor.levels)[labels.codes]


def absorber_of(factors: Sequence[Absorbed], sample: Sample) -> Absorber:
    groups = [renumbered(sample.take(labels_of(each, sample.frame).codes)) for each in factors]
    return Absorber(groups, sample.weights if sample.weighted else None)


def sample_to_fit(models: Sequence[Model], sample: Sample, rows: int) -> Sample:
    """A seeded sample of about so many rows. Rows drawn singly would mostly be alone in their absorbed level."""
    factors = [factor for model in models for factor in model.encoding.absorbed]
    if not factors or sample.n <= rows:
        return sample.at_most(rows)
    groups = sample.take(labels_of(max(factors, key=lambda each: each.count), sample.frame).codes)
    return sample.only(sample.whole_groups(groups, rows)[: 2 * rows])
