"""Tests between two candidates. Nesting is decided by what the columns span, never by their names."""

from audit.common import prose
from audit.comparison.contender import Contender
from audit.fitting.fit import Fit
from audit.numerics.distributions import cautious_p, chi_square_tail, f_tail
from audit.records.report import Encompassing, Pair


def compare_pair(first: Contender, second: Contender, *, thorough: bool) -> Pair:
    """Without `thorough`, the encompassing tests, which need rows, are left out."""
    small, large = sorted((first, second), key=lambda contender: contender.fit.rank)
    a = small.fit
    b = large.fit

    def pair(nested: bool, message: str) -> Pair:
        return Pair(small=small.name, large=large.name, nested=nested, message=message)

    if _kind(a) != _kind(b):
        return pair(False, "They differ in response, family or offset, so no test applies.")
    if a.penalised or b.penalised:
        return pair(False, "A penalised fit cannot be tested against another.")
    if not b.span.contains(a.span):
        if not (thorough and a.regular and b.regular) or a.separation or b.separation:
            return pair(False, "Neither contains the other.")
        tests = {"small_encompasses": _encompasses(a, b), "large_encompasses": _encompasses(b, a)}
        return pair(False, _encompassing_message(small.name, large.name, *tests.values())).model_copy(update=tests)

    df = b.rank - a.rank
    if not df:
        return pair(True, "They are one model, written two ways.").model_copy(update={"df": 0})
    if not (b.regular and a.converged):
        return pair(True, f"{large.name} is degenerate, so there is no test.").model_copy(update={"df": df})
    statistic = max(a.deviance - b.deviance, 0) / large.inference.dispersion
    p_value = chi_square_tail(statistic, df)
    if b.family.least_squares:
        statistic, p_value = statistic / df, f_tail(statistic / df, df, b.df_resid)
    robust_p = large.inference.test_beyond(a.span)
    decisive = cautious_p(p_value, robust_p, df)
    verdict = "its extra terms are significant" if decisive < 0.05 else "its extra terms are not significant"
    return Pair(
        small=small.name,
        large=large.name,
        nested=True,
        statistic=statistic,
        df=df,
        p_value=p_value,
        robust_p_value=robust_p,
        message=f"{large.name} contains {small.name}, and {verdict}.",
    )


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
