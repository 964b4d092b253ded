import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.checks.framework import needs
from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table
from audit.checks.framework.fitted import Fitted
from audit.common import prose
from audit.common.arrays import Floats
from audit.diagnostics.replication.claimed_table import Claim, Printed, read_claims
from audit.diagnostics.replication.conventions import Convention, conventions
from audit.diagnostics.replication.term_names import columns_of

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

    @property
    def distance(self) -> float:
        return sum(abs(line.claim.estimate.value - line.estimate) for line in self.lines)

    @property
    def misses(self) -> tuple[int, int]:
        return sum(not line.estimate_matches for line in self.lines), sum(not line.matches for line in self.lines)


def measure(subject: Fitted) -> Attempt | Skip:
    """The first convention that matches; else the nearest."""
    if not subject.spec.claimed:
        return Skip("No table was claimed.")
    claims = read_claims(subject.spec.claimed)
    attempts: list[Attempt] = []
    if not subject.fit.converged:
        return Skip("The fit did not converge, so there is nothing to hold the table against.", "inconclusive")
    # Stata lists a base level with a zero and no standard error.
    listed = [claim.term for claim in claims if claim.se.value > 0 or abs(claim.estimate.value) > 0]
    for convention in conventions(subject.fit, listed, subject.peers, scoped=bool(subject.plan.where)):
        for se_type in convention.errors or [""]:
            attempt = _attempt(claims, convention, se_type, subject)
            # A mild penalty and its wide slack would excuse any small slip, unless it must also come much closer.
            if not se_type and (any(claim.se.text for claim in claims) or attempt.distance > attempts[0].distance / 2):
                continue
            if not any(attempt.misses):
                return attempt
            attempts.append(attempt)
    own = [attempt for attempt in attempts if attempt.misses[0] == 0]
    return min(own, key=lambda attempt: attempt.misses) if own else attempts[0]


def _attempt(claims: Sequence[Claim], convention: Convention, se_type: str, subject: Fitted) -> Attempt:
    fit = subject.fit
    design = convention.design
    errors: Floats = convention.errors.get(se_type, np.full(design.width, np.nan))
    slack, se_slack = (_EXACT, _EXACT) if fit.family.least_squares else (_ITERATED, _ITERATED_ERRORS)
    penalised = bool(fit.penalised) or not se_type
    columns = columns_of([claim.term for claim in claims], design)
    lines = []
    infinite = fit.separation.infinite if fit.separation else np.zeros(design.width, dtype=bool)
    for claim, column in zip(claims, columns, strict=True):
        estimate, se = (math.nan, math.nan) if column is None else (convention.estimates[column], errors[column])
        omitted = not (claim.se.value > 0 or abs(claim.estimate.value) > 0)
        # An omitted term needs no estimate, and any number may be printed for an infinite one.
        if math.isnan(estimate) and (omitted or (column is not None and infinite[column])):
            continue
        reach = _PENALISED * max(abs(estimate), 0.1) if penalised else slack * (abs(estimate) + np.nan_to_num(se))
        se_matches = not claim.se.text or penalised or _matches(claim.se, se, se_slack * se)
        lines.append(
            Line(claim, column is not None, estimate, se, _matches(claim.estimate, estimate, reach), se_matches)
        )
    departures = convention.departures
    if se_type not in ("", fit.se_type):
        departures += (f"{se_type} standard errors, where the audit reports {fit.se_type}",)
    unclaimed = [
        name for j, name in enumerate(design.names) if j not in columns and np.isfinite(convention.estimates[j])
    ]
    return Attempt(departures, lines, unclaimed)


def _matches(printed: Printed, value: float, slack: float) -> bool:
    return bool(abs(printed.value - value) <= printed.half_unit + slack)


def judge(attempt: Attempt, _: Thresholds) -> Judgement:
    lines = attempt.lines
    wrong = [line for line in attempt.lines if not line.matches]
    if not lines:
        return Judgement("inconclusive", "No claimed coefficient has a finite estimate to be held against.")
    evidence = evidence_table(
        "The claimed table beside ours",
        {
            "Term": "text",
            "Claimed": "text",
            "Ours": "number",
            "Claimed SE": "text",
            "Our SE": "number",
            "Match": "text",
        },
        [
            (each.claim.term, each.claim.estimate.text, each.estimate, each.claim.se.text, each.se, _yes(each.matches))
            for each in sorted(lines, key=lambda line: line.matches)
        ],
    )
    under = f" with {prose.listing(attempt.departures)}" if attempt.departures else ""
    if wrong:
        consequence = (
            f"The claimed table does not replicate{under}: {len(wrong):,} of its {prose.count(len(lines), 'row')} "
            f"{'differs' if len(wrong) == 1 else 'differ'}, and no other convention explains that. {_fault(wrong)}"
        )
        return Judgement("fail", consequence, CHECK.remedy, len(wrong), evidence=evidence)
    lacking = f" It leaves out {prose.listing(attempt.unclaimed, 4)}." if attempt.unclaimed else ""
    if any(line.claim.se.text and math.isnan(line.se) for line in lines):
        lacking += " Its standard errors are not compared, as a penalised fit has none."
    if under:
        consequence = f"The claimed table replicates only{under}.{lacking}"
        action = "Declare that convention in the plan, or have the table redone under the plan's."
        return Judgement("warn", consequence, action, 0, evidence=evidence)
    consequence = f"The claimed table replicates to its last printed digit ({prose.count(len(lines), 'row')}).{lacking}"
    return Judgement("info" if lacking else "pass", consequence, "", 0, evidence=evidence)


def _yes(matches: bool) -> str:
    return "yes" if matches else "no"


def _fault(wrong: Sequence[Line]) -> str:
    line = min(wrong, key=lambda line: (line.known, line.estimate_matches))
    claim = line.claim
    if not line.known:
        return f"'{claim.term}' is no coefficient of this specification."
    if not line.estimate_matches:
        return f"{claim.term} is claimed as {claim.estimate.text or 'blank'}, and is {prose.number(line.estimate, 7)}."
    return f"The standard error of {claim.term} is claimed as {claim.se.text}, and is {prose.number(line.se, 7)}."


CHECK: Check[Fitted, Attempt] = Check(
    name="replication",
    question="Does the modeller's own table follow from this data?",
    rule="Each estimate and standard error of the `claimed` table must match to half a unit of its last printed "
    "digit. Warns if it does so only under another standard error, reference level, event, set of rows, weighting or "
    "scikit-learn's default penalty, and fails if under none.",
    remedy="Ask the modeller for the rows and the code behind the table.",
    value="the number of the table's rows that match under no convention",
    needs=(needs.a_fit,),
    measure=measure,
    judge=judge,
)
