"""Terms that only seem to add nothing."""

from audit.common import prose
from audit.diagnostics.departures import departures
from audit.diagnostics.unusual_rows import regular_without_unusual_rows, unusual_rows
from audit.fitting.fit import Fit


def hidden_terms(fit: Fit) -> dict[str, str]:
    """For each, what hides it, as in "a curve hides"."""
    weak = [term for term in fit.design.terms if fit.term_p_values[term.name] >= 0.01]
    if not weak or fit.separation or not fit.regular:
        return {}
    hidden: dict[str, str] = {}
    for departure in (each for each in departures(fit) if each.p_value < 0.005):
        cause = "a curve hides" if len(departure.terms) == 1 else "an interaction hides"
        hidden |= {term.name: cause for term in departure.terms if term in weak}
    if without := regular_without_unusual_rows(fit):
        cause = prose.count(len(unusual_rows(fit).positions), "unusual row hides", "unusual rows hide")
        # Near the threshold, deleting any few rows may cross it.
        clear = [
            term for term in weak if without.term_p_values[term.name] < min(0.01, fit.term_p_values[term.name] / 10)
        ]
        hidden |= {term.name: cause for term in clear}
    return hidden
