from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.checks.framework.check import Check, Judgement, Skip, Thresholds, evidence_table, grade
from audit.common import prose
from audit.drift import dependence
from audit.drift.shifts import excess_chance
from audit.formula.completeness import Reason
from audit.formula.syntax import Name
from audit.monitoring.changes import usual_outcomes
from audit.monitoring.window import RefreshedRows

_STOPPED = 0.25  # of the usual share of known outcomes


@dataclass(frozen=True)
class Gap:
    name: str
    fault: str  # "blank", "zero", "undefined" or "impossible"
    before: float
    now: float
    p_value: float
    when: str = "at sign-off"
    costs_rows: bool = True

    @property
    def rise(self) -> float:
        return round(self.now - self.before, 12)


def measure(window: RefreshedRows) -> list[Gap] | Skip:
    if skip := window.lacks_rows():
        return skip
    baseline = window.baseline
    n = window.n
    m = window.baseline.rows
    # Outcomes, and the weights that go with them, are blank until they are known.
    judged = [c for c in window.columns.values() if c.role not in ("response", "weights")]
    judged += [c for c in window.columns.values() if c.role == "weights" and _all_known(window)]
    gaps = []
    for column in judged:
        before, now = window.new_and_old.inflations(baseline.reference.blanks.get(column.name, dependence.INDEPENDENT))
        blank = window.new_and_old.summaries[column.name].missing
        p_value = excess_chance(blank / now, n / now, column.missing / before, m / before)
        gaps.append(
            Gap(
                column.name,
                "blank",
                column.missing / m,
                blank / n,
                p_value,
                costs_rows=_costs_rows(window, column.name),
            )
        )
    for reason, rows in window.used.lost_to("undefined", "impossible").items():
        # An audit refuses such rows, except for groups with no trials.
        is_allowed = baseline.model.encoding.is_grouped and reason == Reason(
            "undefined", baseline.model.encoding.response
        )
        gaps.append(_against_unused(window, reason.of, reason.kind, (rows, n), was_none=not is_allowed))
    return [*gaps, *_zero_weights(window), *_stopped_outcomes(window)] or Skip(
        "The model reads no input that is present."
    )


def _costs_rows(window: RefreshedRows, name: str) -> bool:
    """A score's input, or a column inside woe(), may be blank."""
    return not window.arrival.predictable or Reason("missing", name) in window.used.dropped


def _against_unused(window: RefreshedRows, name: str, fault: str, counts: tuple[int, int], *, was_none: bool) -> Gap:
    """A baseline does not count such rows, but they were among those that the model did not use."""
    signed = window.baseline.rows
    unused = 0 if was_none else max(signed - window.baseline.model.rows, 0)
    rows, among = counts
    when = "or less at sign-off" if unused else "at sign-off"
    return Gap(name, fault, unused / signed, rows / among, excess_chance(rows, among, unused, signed), when)


def _zero_weights(window: RefreshedRows) -> Iterator[Gap]:
    for column in window.columns.values():
        if column.role == "weights" and _all_known(window):
            zeros = int(np.count_nonzero(window.frame.numbers(Name(column.name))[window.rows] == 0))
            yield _against_unused(
                window, column.name, "zero", (zeros, window.rows_held), was_none=(column.minimum or 0) > 0
            )


def _stopped_outcomes(window: RefreshedRows) -> Iterator[Gap]:
    """Outcomes may take any time to arrive, so only the earlier runs can say what is usual."""
    usual = usual_outcomes(window.earlier)
    known = window.known_share
    if window.is_newest and window.arrival.has_response and usual and known is not None and known < _STOPPED * usual:
        response = window.baseline.model.encoding.response_columns[0]
        yield Gap(response, "blank", 1 - usual, 1 - known, (1 - usual * (1 - _STOPPED)) ** window.n, "in earlier runs")


def _all_known(window: RefreshedRows) -> bool:
    """Whether outcomes are blank no more often than at sign-off, so that a blank weight is a loss of its own."""
    if window.lacks_outcomes():
        return False
    response = window.baseline.model.encoding.response_columns[0]
    share = window.new_and_old.summaries[response].missing / window.n
    return share <= window.columns[response].missing / window.baseline.rows + 0.02


def judge(gaps: list[Gap], thresholds: Thresholds) -> Judgement:
    ranked = sorted(gaps, key=lambda gap: -gap.rise)
    risen = [gap for gap in ranked if gap.p_value * len(gaps) < thresholds["p"] and gap.rise > 0]
    if not risen and ranked[0].rise < thresholds["warn"]:
        return Judgement("pass", "No column is blank clearly more often than at sign-off.", "", max(ranked[0].rise, 0))
    worst = (risen or ranked)[0]
    now, before = prose.percent(worst.now), prose.percent(worst.before)
    consequence = f"{worst.name} is {worst.fault} in {now} of rows, against {before} {worst.when}"
    if not risen:
        return Judgement("info", f"{consequence}, which may be chance.", "", worst.rise)
    status = grade(worst.rise, thresholds)
    others = [gap.name for gap in risen[1:] if gap.rise >= thresholds["warn"]]
    consequence += ". Those rows cannot be scored." if worst.costs_rows else "."
    consequence += f" The same holds for {prose.listing(others, 4)}." if others else ""
    evidence = evidence_table(
        "Rows without a value",
        {"Column": "text", "Before": "percent", "Now": "percent"},
        [(gap.name, gap.before, gap.now) for gap in risen],
    )
    action = "" if status == "info" else CHECK.remedy
    return Judgement(status, consequence, action, worst.rise, evidence=evidence, cause=f"{worst.name} is {worst.fault}")


CHECK: Check[RefreshedRows, list[Gap]] = Check(
    name="missingness",
    question="Are inputs blank more often than at sign-off?",
    fault="more values are missing than at sign-off",
    rule="The rise in a column's share of blank rows, of zero weights, or of rows that a transformation cannot take, "
    "at "
    "Bonferroni p < {p:g}. Warns from {warn:.0%} of the rows, and fails from {fail:.0%}. A blank response counts only "
    "when "
    "outcomes that used to arrive have nearly stopped.",
    remedy="Look for a failed join or a source that stopped sending.",
    value="the largest such rise, as a share of the rows",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.005, "warn": 0.05, "fail": 0.20},
)
