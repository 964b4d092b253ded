"""A claimed table beside a fit, under the convention that comes nearest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.diagnostics.replication.claimed_table import Claim, Printed, read_claims
from audit.diagnostics.replication.conventions import Convention, conventions, errors_under
from audit.diagnostics.replication.term_names import columns_of
from audit.fitting.fit import Fit
from audit.fitting.inference.other_programs import Variant
from audit.records.plan import Plan, Spec

# Programs stop iterating at different points, which shows in a table printed in full. R's glm takes its standard
# errors from the last step but one.
_EXACT = 1e-9
_ITERATED = 1e-6
_ITERATED_ERRORS = 5e-4
_PENALISED = 2e-3


@dataclass(frozen=True)
class Line:
    claim: Claim
    known: bool  # its term is one of ours
    estimate: float
    se: float
    estimate_matches: bool
    se_matches: bool

    @property
    def matches(self) -> bool:
        return self.estimate_matches and self.se_matches


@dataclass(frozen=True)
class Attempt:
    departures: tuple[str, ...]
    lines: list[Line]
    unclaimed: list[str]
    by_default_penalty: bool
    variant: str = ""  # another program's form of the reported standard errors

    @property
    def distance(self) -> float:
        return sum(abs(line.claim.estimate.value - line.estimate) for line in self.lines)

    @property
    def misses(self) -> tuple[int, int]:
        return sum(not line.estimate_matches for line in self.lines), sum(not line.matches for line in self.lines)


def nearest_attempt(fit: Fit, spec: Spec, peers: Sequence[Fit], plan: Plan) -> Attempt:
    """The first convention that matches the claimed table; else the nearest."""
    claims = read_claims(spec.claimed or "", fit.design)
    attempts: list[Attempt] = []
    listed = [claim.term for claim in claims if not claim.is_omitted]
    # Among so many numbers of lags, one would match a roughly printed table by chance.
    serial = bool(plan.time) or not isinstance(spec.claimed, str)
    for convention in conventions(fit, listed, peers, scoped=bool(plan.where)):
        for errors in errors_under(convention, serial=serial):
            attempt = _attempt(claims, convention, errors, fit)
            # A mild penalty and its wide slack would excuse any small slip, unless it must also come much closer.
            if not errors and (any(claim.se.text for claim in claims) or attempt.distance > attempts[0].distance / 2):
                continue
            if not any(attempt.misses):
                return attempt
            attempts.append(attempt)
            if attempt.misses[0]:
                break
    own = [attempt for attempt in attempts if attempt.misses[0] == 0]
    return min(own, key=lambda attempt: attempt.misses) if own else attempts[0]


def _attempt(claims: Sequence[Claim], convention: Convention, variant: Variant | None, fit: Fit) -> Attempt:
    design = convention.design
    errors = variant.errors if variant else np.full(design.width, np.nan)
    slack, se_slack = (_EXACT, _EXACT) if fit.family.least_squares else (_ITERATED, _ITERATED_ERRORS)
    penalised = fit.penalised or not variant
    columns = columns_of([claim.term for claim in claims], design)
    lines = []
    infinite = fit.separation.infinite if fit.separation else np.zeros(design.width, dtype=bool)
    for claim, column in zip(claims, columns, strict=True):
        estimate, se = (math.nan, math.nan) if column is None else (convention.estimates[column], errors[column])
        # An omitted term needs no estimate, and any number may be printed for an infinite one.
        if math.isnan(estimate) and (claim.is_omitted or (column is not None and infinite[column])):
            continue
        reach = (
            _PENALISED * max(abs(estimate), 0.1) if penalised else slack * abs(estimate) + se_slack * np.nan_to_num(se)
        )
        se_matches = not claim.se.text or penalised or _matches(claim.se, se, se_slack * se)
        lines.append(
            Line(claim, column is not None, estimate, se, _matches(claim.estimate, estimate, reach), se_matches)
        )
    departures = convention.departures
    if variant and variant.of != fit.se_type:
        departures += (f"{variant.name}, where the audit reports {fit.se_type}",)
    unclaimed = [
        name for j, name in enumerate(design.names) if j not in columns and np.isfinite(convention.estimates[j])
    ]
    own_type = variant.name if variant and variant.of == fit.se_type else ""
    return Attempt(
        departures, lines, unclaimed, not variant, "" if own_type == f"{fit.se_type} standard errors" else own_type
    )


def _matches(printed: Printed, value: float, slack: float) -> bool:
    return bool(abs(printed.value - value) <= printed.half_unit + slack)
