"""The rule that the checks of influential rows and influential clusters share."""

from collections.abc import Sequence

from audit.checks.framework.check import Thresholds, evidence_table
from audit.diagnostics.moves import Move
from audit.records.findings import Evidence

THRESHOLDS = {"errors": 2, "standardised": 0.02, "warn": 0.10, "fail": 0.50}
RULE = (
    "Warns when a focal coefficient then moves by {errors:g} standard errors of the new fit, by {warn:.0%} of itself "
    "and by "
    "{standardised:g} in standardised units. A term in an interaction is judged by its average slope. Fails when its "
    "significance also changes, "
    "or a significant one moves by {fail:.0%}."
)


def material(moves: Sequence[Move], thresholds: Thresholds) -> list[Move]:
    """The grave ones first."""
    large = [
        move
        for move in moves
        if move.in_errors >= thresholds["errors"]
        and move.relative >= thresholds["warn"]
        and move.standardised >= thresholds["standardised"]
    ]
    return sorted(large, key=lambda move: not is_grave(move, thresholds))


def is_grave(move: Move, thresholds: Thresholds) -> bool:
    return move.flips or (move.significant and move.relative >= thresholds["fail"])


def evidence_of(title: str, moves: Sequence[Move]) -> Evidence:
    return evidence_table(
        title,
        {"Coefficient": "text", "With": "number", "Without": "number", "Move in SE": "number"},
        [(move.name, move.before, move.after, move.in_errors) for move in moves[:5]],
    )
