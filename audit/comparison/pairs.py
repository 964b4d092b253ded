"""Tests between two candidates. Nesting is decided by what the columns span, never by their names."""

import math
from collections.abc import Mapping

import numpy as np

from audit.common import prose
from audit.common.arrays import Ints
from audit.comparison.contender import Contender, FittedContender
from audit.fitting.fit import Fit
from audit.formula import woe
from audit.formula.design import Term
from audit.numerics.distributions import chi_square_tail, f_tail, two_sided
from audit.numerics.roc import error_from
from audit.records.report import Encompassing, Pair
from audit.scoring.predictions import Ranked

_MOST_ROBUST_COLUMNS = 10


def compare_pair(first: Contender, second: Contender, *, thorough: bool) -> Pair:
    """Without `thorough`, the encompassing tests, which need rows, are left out."""
    if not (isinstance(first, FittedContender) and isinstance(second, FittedContender)):
        return Pair(
            small=first.name,
            large=second.name,
            nested=False,
            message="Their terms cannot be tested, as not both were fitted here.",
        )
    small, large = sorted((first, second), key=lambda contender: _size(contender.fit))
    a = small.fit
    b = large.fit

    def pair(nested: bool, message: str) -> Pair:
        return Pair(small=small.name, large=large.name, nested=nested, message=message)

    if _kind(a) != _kind(b):
        return pair(False, "They differ in response, family or offset, so no test applies.")
    if a.penalised or b.penalised:
        return pair(False, "A penalised fit cannot be tested against another.")
    if any(woe.calls_in(each.model.encoding) for each in (a, b)):
        return pair(False, "A woe() term has seen the outcomes, so no test of terms holds.")
    same_effects = _effects(a) == _effects(b)
    if not same_effects and not (_effects(a) < _effects(b) and set(a.design.names) <= set(b.design.names)):
        return pair(False, "They absorb different effects, and neither contains the other.")
    if same_effects and not b.span.contains(a.span):
        if not (thorough and a.regular and b.regular) or a.absorber or a.separation or b.separation:
            return pair(False, "Neither contains the other.")
        tests = {"small_encompasses": _encompasses(a, b), "large_encompasses": _encompasses(b, a)}
        return pair(False, _encompassing_message(small.name, large.name, *tests.values())).model_copy(update=tests)

    df = round(b.parameters - a.parameters)
    if not df:
        return pair(True, "They are one model, written two ways.").model_copy(update={"df": 0})
    if not (b.regular and a.converged):
        return pair(True, f"{large.name} is degenerate, so there is no test.").model_copy(update={"df": df})
    statistic = max(a.deviance - b.deviance, 0) / large.inference.dispersion
    if b.family.estimates_a_parameter:  # each has its own, so their deviances are not on one scale
        statistic = max(2 * (b.log_likelihood - a.log_likelihood), 0)
    p_value = chi_square_tail(statistic, df)
    if b.family.least_squares:
        statistic, p_value = statistic / df, f_tail(statistic / df, df, b.df_resid)
    robust_p = large.inference.test_beyond(a.span) if same_effects else math.nan
    tested = Pair(
        small=small.name,
        large=large.name,
        nested=True,
        statistic=statistic,
        df=df,
        p_value=p_value,
        robust_p_value=robust_p,
        message="",
    )
    verdict = "significant" if reported_p(tested) < 0.05 else "not significant"
    message = f"{large.name} contains {small.name}, and its extra terms are {verdict} ({p_in_words(tested)})."
    return tested.model_copy(update={"message": message})


def with_auc_test(pair: Pair, ranked: Mapping[str, Ranked], groups: Ints | None) -> Pair:
    """DeLong's paired test. Where rows depend on each other, the error allows for that too."""
    if pair.small not in ranked or pair.large not in ranked:
        return pair
    small, large = ranked[pair.small], ranked[pair.large]
    if np.isnan([small.auc, large.auc]).any():
        return pair
    error = error_from(small.influence - large.influence, groups)
    p_value = float(two_sided((small.auc - large.auc) / error)) if error > 1e-12 else 1.0
    areas = f" Their AUCs are {small.auc:.3f} and {large.auc:.3f} (DeLong's {prose.p_value(p_value)})."
    return pair.model_copy(update={"auc_p_value": p_value, "message": pair.message + ("" if pair.nested else areas)})


def _too_wide_for_a_robust_test(pair: Pair) -> bool:
    """A robust test of many columns at once rejects far too often, so alone it shows nothing."""
    return (pair.df or 0) > _MOST_ROBUST_COLUMNS and (pair.robust_p_value or 0) < 0.05 <= (pair.p_value or 0)


def reported_p(pair: Pair) -> float:
    """Of a nested pair, under the reported standard errors where they can test it."""
    robust = None if _too_wide_for_a_robust_test(pair) else pair.robust_p_value
    return next(p_value for p_value in (robust, pair.p_value, math.nan) if p_value is not None)


def p_in_words(pair: Pair) -> str:
    if _too_wide_for_a_robust_test(pair):
        return f"classical {prose.p_value(pair.p_value)}; {pair.df} columns are too many for a robust test"
    if pair.robust_p_value is None:
        return f"classical {prose.p_value(pair.p_value)}"
    return prose.p_value(pair.robust_p_value)


def _size(fit: Fit) -> float:
    """Absorbed effects count. A penalty does not: it shrinks columns, and removes none from the design."""
    return fit.rank if fit.penalised else fit.parameters


def _effects(fit: Fit) -> set[str]:
    return {each.name for each in fit.model.encoding.absorbed}


def extra_effects(small: FittedContender, large: FittedContender) -> list[str]:
    return sorted(_effects(large.fit) - _effects(small.fit))


def extra_terms(small: FittedContender, large: FittedContender) -> list[Term]:
    if extra_effects(small, large):  # their columns were swept differently, so only names can tell
        return [
            term for term in large.fit.design.terms if term.name not in {each.name for each in small.fit.design.terms}
        ]
    return [term for term in large.fit.design.terms if not small.fit.span.contains(large.fit.span, term.columns)]


def _kind(fit: Fit) -> tuple[object, ...]:
    model = fit.model
    return (
        model.encoding.response_expression,
        model.family.key,
        {offset.expression for offset in model.encoding.offsets},
    )


def _encompasses(own: Fit, rival: Fit) -> Encompassing:
    """Does this fit gain from the rival's columns? An F test for least squares, else a score test."""
    subsample = own.afresh().subsample
    addition = subsample.working.add(rival.block(subsample.positions))
    statistic = float(addition.effects @ addition.effects)
    p_value = addition.classical_p
    if own.family.least_squares:
        left, rank = own.span.united_with(rival.span)
        df = rank - own.rank
        df_error = own.n - rank
        if min(df, df_error) < 1 or not left:
            return Encompassing()
        statistic = max(own.deviance - left, 0) / df / (left / df_error)
        p_value = f_tail(statistic, df, df_error)
    return Encompassing(statistic=statistic, p_value=p_value, robust_p_value=addition.p_value)


def _encompassing_message(small: str, large: str, of_small: Encompassing, of_large: Encompassing) -> str:
    if of_small.robust_p_value is None or of_large.robust_p_value is None:
        return "Neither contains the other."
    gains = [
        name for name, p_value in ((small, of_small.robust_p_value), (large, of_large.robust_p_value)) if p_value < 0.05
    ]
    if len(gains) == 1:
        winner, p_value = (large, of_large.robust_p_value) if gains == [small] else (small, of_small.robust_p_value)
        return f"Not nested. {winner} encompasses {gains[0]}, whose terms add nothing ({prose.p_value(p_value)})."
    if gains:
        return "Not nested, and each gains from the other's terms: try them together."
    return "Not nested, and neither gains from the other's terms."
