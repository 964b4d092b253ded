"""The recommendation in plain words."""

import math
from collections.abc import Sequence

import numpy as np

from audit.common import prose
from audit.comparison.ranking import NEGLIGIBLE, Ranking, Standing
from audit.formula.lookup import all_columns
from audit.numerics.distributions import cautious_p
from audit.records.report import Pair

_COLLINEAR_FROM = 5


def standing_words(standing: Standing, ranking: Ranking) -> str:
    if standing.barred_by:
        return f"Not eligible: {prose.listing(standing.barred_by)}"
    if standing is ranking.recommended:
        return "Recommended"
    if ranking.best is None or ranking.recommended is None or not math.isfinite(standing.loss):
        return "No held-out score"
    if standing.tied:
        return "Tied, but larger" if standing.parameters > ranking.recommended.parameters else "Tied"
    return f"Loss {prose.percent(standing.loss / max(ranking.best.loss, 1e-300) - 1)} above the best"


def reason(ranking: Ranking, pairs: Sequence[Pair], focal: Sequence[str]) -> str:
    """With `focal` coefficients, as for inference, the first of them leads."""
    chosen = ranking.recommended
    rival = ranking.runner_up
    barred = [f"{s.name} fails {prose.listing(s.barred_by)}" for s in ranking.standings if s.barred_by]
    if chosen is None:
        return f"No candidate is eligible: {prose.listing(barred, 4)}."
    sentences = [_across_candidates(ranking, focal[0])] if focal else []
    if not math.isfinite(chosen.loss):
        sentences.append(
            f"There are too few rows to score held-out error; {chosen.name} is the smallest eligible candidate."
        )
    elif rival is None:
        only = "the only eligible candidate" if barred else "the only candidate"
        sentences.append(f"{chosen.name} is {only}. Its held-out {ranking.loss_name} is {_losses(chosen.loss)[0]}.")
    else:
        pair = next(pair for pair in pairs if {pair.small, pair.large} == {chosen.name, rival.name})
        sentences += _against(ranking, chosen, rival, pair)
    if math.isfinite(chosen.loss):
        sentences.append(_against_baseline(ranking, chosen))
    if chosen.contender.fit.separation:
        sentences.append(f"Some rows of {chosen.name} are separated, so it has a coefficient with no finite estimate.")
    if barred:
        sentences.append(f"Not eligible: {prose.listing(barred, 3)}.")
    return " ".join(filter(None, sentences))


def _losses(*losses: float) -> list[str]:
    return [prose.number(loss, 4) for loss in losses]


def _against_baseline(ranking: Ranking, chosen: Standing) -> str:
    lead = 1 - chosen.loss / max(ranking.baseline_loss, 1e-300)
    standing = f"does {prose.percent(lead)} better than" if lead > 0 else "does no better than"
    return f"{chosen.name} {standing} predicting {ranking.baseline} ({_losses(ranking.baseline_loss)[0]})."


def _against(ranking: Ranking, chosen: Standing, rival: Standing, pair: Pair) -> list[str]:
    own, other = _losses(chosen.loss, rival.loss)
    if not rival.tied:
        against = f", against {other} for {rival.name}" if math.isfinite(rival.loss) else ""
        sentences = [f"{chosen.name} predicts best, with held-out {ranking.loss_name} {own}{against}."]
    else:
        edge = "has fewer parameters" if chosen.parameters < rival.parameters else "is no larger and no worse"
        sentences = [
            f"{chosen.name} and {rival.name} predict about equally well (held-out {ranking.loss_name} {own} and "
            f"{other}), and {chosen.name} {edge}."
        ]
    if pair.nested and pair.p_value is not None:
        p_value = cautious_p(pair.p_value, pair.robust_p_value, pair.df or 1)
        if pair.small == chosen.name:
            sentences.append(_left_out(chosen, rival, p_value))
        elif added := _extra_terms(rival, chosen):
            sentences.append(f"It adds {prose.listing(added, 4)} ({prose.p_value(p_value)}).")
    uncertainty = max(np.nan_to_num([chosen.gap_se, rival.gap_se])) / max(chosen.loss, 1e-300)
    if rival.tied and (uncertainty > 2 * NEGLIGIBLE or ranking.rows_scored < 100) and pair.df != 0:
        sentences.append(f"With {prose.count(ranking.rows_scored, 'row')}, the data cannot separate the two.")
    return sentences


def _extra_terms(small: Standing, large: Standing) -> list[str]:
    inner = small.contender.fit
    outer = large.contender.fit
    return [term.name for term in outer.design.terms if not inner.span.contains(outer.span, term.columns)]


def _left_out(chosen: Standing, larger: Standing, p_value: float) -> str:
    names = _extra_terms(chosen, larger)
    terms = [term for term in larger.contender.fit.design.terms if term.name in names]
    subject = f"{prose.listing(names, 4)} {'is' if len(names) == 1 else 'are'}"
    it_is = "it is"
    if len(names) > 1:
        it_is = "the group is"
    if p_value < 0.05:
        gain = 1 - larger.loss / chosen.loss
        outcome = f"falls by only {prose.percent(gain)}" if gain > 0 else "does not fall"
        return f"{subject} left out although significant ({prose.p_value(p_value)}): held-out loss {outcome}."
    vif = larger.contender.inflation.per_column(all_columns(terms))
    if vif >= _COLLINEAR_FROM:
        return (
            f"{subject} left out because {it_is} no help beside the other terms ({prose.p_value(p_value)}), which "
            f"carry nearly the same information (VIF {prose.number(vif)})."
        )
    return (
        f"{subject} left out because {it_is} redundant ({prose.p_value(p_value)}), not because {it_is} collinear "
        f"(VIF {prose.number(vif)})."
    )


def _across_candidates(ranking: Ranking, name: str) -> str:
    quoted: list[str] = []
    for standing in sorted(ranking.standings, key=lambda standing: standing is not ranking.recommended):
        fit = standing.contender.fit
        names = fit.design.names
        if name in names and fit.estimated[column := names.index(name)]:
            low, high = (float(end[column]) for end in standing.contender.inference.intervals())
            interval = f" (95% interval {prose.number(low)} to {prose.number(high)})" if math.isfinite(low) else ""
            quoted.append(f"{prose.number(fit.beta[column])} in {standing.name}{'' if quoted else interval}")
    return f"The coefficient of {name} is {prose.listing(quoted)}." if quoted else ""
