"""The Comparison record."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from audit.comparison.common_rows import CommonRows, in_the_folds, on_the_test_file
from audit.comparison.contender import Contender, FittedContender
from audit.comparison.focal import focal_coefficients, focal_figure
from audit.comparison.pairs import compare_pair, with_auc_test
from audit.comparison.ranking import Ranking, Standing, rank
from audit.comparison.reasons import reason, standing_words
from audit.plots.outcomes import double_lift
from audit.records.plan import Plan
from audit.records.report import Candidate, Compared, Comparison
from audit.sampling.data import Data
from audit.scoring.predictions import Ranked
from audit.scoring.units import Units

_FOCAL_PANELS = 6
_EVERY_PAIR_UP_TO = 5


def compare(
    contenders: Sequence[Contender], units: Units, barred_by: Mapping[str, Sequence[str]], plan: Plan, test: Data | None
) -> tuple[Comparison, str | None]:
    """With the name of the recommended candidate. Folds hold nothing out from a given model, but a test file does."""
    needs_test = len(contenders) > 1 and any(each.model.is_given for each in contenders)
    common = (on_the_test_file(contenders, units, test) if needs_test and test else None) or in_the_folds(
        contenders, units
    )
    ranking = rank(contenders, common, barred_by, plan)
    recommended = ranking.recommended.name if ranking.recommended else None
    few = len(contenders) <= _EVERY_PAIR_UP_TO
    pairs = [
        compare_pair(a, b, thorough=few or recommended in (a.name, b.name)) for a, b in combinations(contenders, 2)
    ]
    ranked = _ranked(contenders, common) if pairs and common.mean.family.binary else {}
    pairs = [with_auc_test(pair, ranked, common.mean.groups) for pair in pairs]
    fitted = [each for each in contenders if isinstance(each, FittedContender)]
    focal = focal_coefficients(fitted, plan)
    figures = [focal_figure(contenders, focal[:_FOCAL_PANELS])] if focal and len(fitted) > 1 else []
    if (
        ranking.recommended
        and ranking.runner_up
        and not (common.mean.family.events or common.mean.family.least_squares)
    ):
        figures += double_lift(
            {each.name: common.scored[each.name] for each in (ranking.recommended, ranking.runner_up)}
        )
    comparison = Comparison(
        rows=common.mean.sample.n,
        rows_scored=ranking.rows_scored,
        folds=common.description,
        loss=ranking.loss_name,
        response=units.name,
        baseline=ranking.baseline,
        baseline_loss=ranking.baseline_loss,
        runner_up=ranking.runner_up.name if ranking.runner_up else None,
        reason=reason(ranking, pairs, focal if plan.purpose == "inference" else ()),
        deciding_row=ranking.deciding_row[0] if ranking.deciding_row else None,
        candidates=[_candidate(standing, ranking) for standing in ranking.standings],
        pairs=pairs,
        figures=figures,
    )
    return comparison, recommended


def _ranked(contenders: Sequence[Contender], common: CommonRows) -> dict[str, Ranked]:
    """Of those that have predictions. If no row is left out, a fit's own ranking serves."""
    ranked = {}
    for each in contenders:
        scored = common.scored[each.name]
        is_whole = scored.sample is each.naive.sample and scored.n == scored.sample.n
        if is_whole and isinstance(each, FittedContender) and each.ranking:
            ranked[each.name] = each.ranking
        elif scored.n and not np.isnan(scored.predicted[0]):
            ranked[each.name] = scored.ranked
    return ranked


def _candidate(standing: Standing, ranking: Ranking) -> Candidate:
    contender = standing.contender
    fitted = contender if isinstance(contender, FittedContender) else None
    return Candidate(
        name=standing.name,
        parameters=standing.parameters,
        r2=fitted.r2 if fitted else None,
        adj_r2=fitted.adj_r2 if fitted else None,
        aic=fitted.aic if fitted else None,
        bic=fitted.bic if fitted else None,
        cv_loss=standing.loss,
        cv_loss_se=standing.gap_se,
        eligible=standing.eligible,
        tied=standing.tied,
        standing=standing_words(standing, ranking),
        coefficients=_coefficients(contender),
    )


def _coefficients(contender: Contender) -> list[Compared]:
    if not isinstance(contender, FittedContender):
        given = contender.model.given_coefficients
        return [Compared(name=name, estimate=estimate, se=None, p_value=None) for name, estimate in given.items()]
    inference = contender.inference
    columns = zip(
        contender.model.design.names, contender.fit.estimates, inference.trusted_se(), inference.p_values(), strict=True
    )
    return [Compared(name=name, estimate=b, se=se, p_value=p) for name, b, se, p in columns][
        contender.fit.absorber is not None :
    ]
