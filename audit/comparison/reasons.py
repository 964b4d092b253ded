"""The recommendation in plain words."""

import math
from collections.abc import Sequence

import numpy as np

from audit.common import prose
from audit.comparison.contender import FittedContender
from audit.comparison.controls import Controls
from audit.comparison.pairs import extra_effects, extra_terms, p_in_words, reported_p
from audit.comparison.ranking import NEGLIGIBLE, Ranking, Standing
from audit.formula.lookup import all_columns
from audit.records.report import Pair

_COLLINEAR_FROM = 5


def _objection(standing: Standing) -> str:
    faults = [f"fails {prose.listing(standing.barred_by)}"] if standing.barred_by else []
    return " and ".join(faults + ([f"lacks {prose.listing(standing.lacks)}"] if standing.lacks else []))


def standing_words(standing: Standing, ranking: Ranking) -> str:
    if not standing.eligible:
        return f"Not eligible: {_objection(standing).removeprefix('fails ')}"
    if standing is ranking.recommended:
        return "Recommended"
    if ranking.best is None or ranking.recommended is None or not math.isfinite(standing.loss):
        return "No held-out score"
    if standing.tied and ranking.controls and standing.parameters < ranking.recommended.parameters:
        return "Tied, but lacks controls"
    if standing.tied:
        if math.isinf(standing.parameters):
            return "Tied"
        return "Tied, but larger" if standing.parameters > ranking.recommended.parameters else "Tied"
    return f"Loss {prose.percent(standing.loss / max(ranking.best.loss, 1e-300) - 1)} above the best"


def reason(ranking: Ranking, pairs: Sequence[Pair], focal: Sequence[str]) -> str:
    """With `focal` coefficients, as for inference, the first of them leads."""
    chosen = ranking.recommended
    rival = ranking.runner_up
    barred = [f"{each.name} {_objection(each)}" for each in ranking.standings if not each.eligible]
    if chosen is None:
        return f"No candidate is eligible: {prose.listing(barred, 4)}."
    sentences = [_across_candidates(ranking, focal[0])] if focal else []
    pair = next((pair for pair in pairs if rival and {pair.small, pair.large} == {chosen.name, rival.name}), None)
    if rival and pair and ranking.controls:
        sentences.append(_controls_kept(ranking.controls, chosen, rival, pair))
    elif not math.isfinite(chosen.loss):
        sentences.append(
            f"There are too few rows to score held-out error; {chosen.name} is the smallest eligible candidate."
        )
    elif rival and pair:
        sentences += _against(ranking, chosen, rival, pair)
    else:
        only = "the only eligible candidate" if barred else "the only candidate"
        sentences.append(f"{chosen.name} is {only}. Its {ranking.loss_in_words} is {prose.number(chosen.loss, 4)}.")
    if ranking.deciding_row:
        sentences.append(
            f"One row decides this: without its held-out error, {ranking.deciding_row[1]} would be chosen."
        )
    if math.isfinite(chosen.loss):
        sentences.append(_against_baseline(ranking, chosen))
    flattered = [each.name for each in ranking.standings if each.contender.may_be_flattered]
    if flattered and not ranking.on_the_test_file and len(ranking.standings) > 1:
        sentences.append(
            f"The comparison may flatter {prose.listing(flattered, 3)}, if trained on these rows: a --test file would "
            "settle it."
        )
    if isinstance(chosen.contender, FittedContender) and chosen.contender.fit.separation:
        sentences.append(f"Some rows of {chosen.name} are separated, so it has a coefficient with no finite estimate.")
    if barred:
        sentences.append(f"Not eligible: {prose.listing(barred, 3)}.")
    return " ".join(filter(None, sentences))


def _against_baseline(ranking: Ranking, chosen: Standing) -> str:
    lead = 1 - chosen.loss / max(ranking.baseline_loss, 1e-300)
    standing = f"does {prose.percent(lead)} better than" if lead > 1e-6 else "does no better than"
    return f"{chosen.name} {standing} predicting {ranking.baseline} ({prose.number(ranking.baseline_loss, 4)})."


def _fitted(standing: Standing) -> FittedContender:
    assert isinstance(standing.contender, FittedContender), "only fitted candidates are nested"
    return standing.contender


def _added(small: Standing, large: Standing) -> list[str]:
    """A term that the smaller has in part, as poly(x, 1) has of poly(x, 2), is said to be so."""
    own = _fitted(small).fit
    other = _fitted(large).fit
    if effects := extra_effects(_fitted(small), _fitted(large)):
        return [
            *(term.name for term in extra_terms(_fitted(small), _fitted(large))),
            *(f"the absorbed {name}" for name in effects),
        ]
    return [
        f"the rest of {term.name}"
        if any(own.span.contains(other.span, term.columns[at : at + 1]) for at in range(min(len(term.columns), 8)))
        else term.name
        for term in extra_terms(_fitted(small), _fitted(large))
    ]


def _controls_kept(controls: Controls, chosen: Standing, rival: Standing, pair: Pair) -> str:
    names = _added(rival, chosen)
    keeps = f"{chosen.name} keeps {prose.listing(names, 4)}, which {rival.name} leaves out"
    if (shift := controls.shift) is None:
        return f"{keeps} although {'it is' if len(names) == 1 else 'they are'} significant ({p_in_words(pair)})."
    return (
        f"{keeps}: that moves the coefficient of {shift.name} from {prose.number(shift.within)} to "
        f"{prose.number(shift.without)}."
    )


def _against(ranking: Ranking, chosen: Standing, rival: Standing, pair: Pair) -> list[str]:
    own, other = prose.told_apart(chosen.loss, rival.loss)
    if not rival.tied:
        against = f", against {other} for {rival.name}" if math.isfinite(rival.loss) else ""
        verb = "predicts best" if chosen is ranking.best else "is tied with the best"
        sentences = [f"{chosen.name} {verb}, with {ranking.loss_in_words} {own}{against}."]
    else:
        edge = "has fewer parameters" if chosen.parameters < rival.parameters else "is no larger and no worse"
        if math.isinf(rival.parameters):
            edge = "is no worse" if math.isinf(chosen.parameters) else "has coefficients that can be read"
        sentences = [
            f"{chosen.name} and {rival.name} predict about equally well ({ranking.loss_in_words} {own} and "
            f"{other}), and {chosen.name} {edge}."
        ]
    if pair.nested and pair.p_value is not None:
        if pair.small == chosen.name:
            sentences.append(_left_out(chosen, rival, pair))
        elif added := _added(rival, chosen):
            sentences.append(f"It adds {prose.listing(added, 4)} ({p_in_words(pair)}).")
    uncertainty = max(np.nan_to_num([chosen.gap_se, rival.gap_se])) / max(chosen.loss, 1e-300)
    if rival.tied and (uncertainty > 2 * NEGLIGIBLE or ranking.rows_scored < 100) and pair.df != 0:
        sentences.append(f"With {prose.count(ranking.rows_scored, 'row')}, the data cannot separate the two.")
    return sentences


def _left_out(chosen: Standing, larger: Standing, pair: Pair) -> str:
    terms = extra_terms(_fitted(chosen), _fitted(larger))
    names = _added(chosen, larger)
    subject = f"{prose.listing(names, 4)} {'is' if len(names) == 1 else 'are'}"
    subject = prose.capitalised(subject) if subject.startswith(("the rest of ", "the absorbed ")) else subject
    it_is = "it is" if len(names) == 1 else "the group is"
    p_value = p_in_words(pair)
    if reported_p(pair) < 0.05:
        gain = 1 - larger.loss / chosen.loss
        if gain <= 0:
            return f"{subject} left out although significant ({p_value}): held-out loss does not fall."
        why = "is within its noise" if gain * chosen.loss <= chosen.gap_se else "is too small to matter"
        fall = f"the fall in held-out loss, {prose.percent(gain)}, {why}"
        return f"{subject} left out although significant ({p_value}): {fall}."
    if hidden := [cause for term in terms if (cause := _fitted(larger).hidden.get(term.name))]:
        return f"{subject} left out as not significant ({p_value}), but may matter: {hidden[0]} it."
    if extra_effects(_fitted(chosen), _fitted(larger)):
        return f"{subject} left out as not significant ({p_value})."
    columns = all_columns(terms)
    vif = _fitted(larger).inflation.per_column(columns)
    quoted = f"VIF {prose.number(vif)}{' per column' if len(columns) > 1 else ''}"
    if vif >= _COLLINEAR_FROM:
        return (
            f"{subject} left out because {it_is} of no help beside the other terms ({p_value}), which "
            f"carry nearly the same information ({quoted})."
        )
    return f"{subject} left out because {it_is} redundant ({p_value}), not because {it_is} collinear ({quoted})."


def _across_candidates(ranking: Ranking, name: str) -> str:
    quoted: list[str] = []
    for standing in sorted(ranking.standings, key=lambda standing: standing is not ranking.recommended):
        if not isinstance(standing.contender, FittedContender):
            continue
        fit = standing.contender.fit
        names = fit.design.names
        if name in names and fit.estimated[column := names.index(name)]:
            low, high = (float(end[column]) for end in standing.contender.inference.intervals())
            interval = f" (95% interval {prose.number(low)} to {prose.number(high)})" if math.isfinite(low) else ""
            quoted.append(f"{prose.number(fit.beta[column])} in {standing.name}{'' if quoted else interval}")
    return f"The coefficient of {name} is {prose.listing(quoted)}." if quoted else ""
