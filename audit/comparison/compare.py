"""The Comparison record."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from audit.common import prose
from audit.comparison.contender import Contender
from audit.comparison.pairs import compare_pair
from audit.comparison.ranking import Ranking, Standing, rank
from audit.comparison.reasons import reason, standing_words
from audit.diagnostics.units import Units
from audit.formula.lookup import columns_named, simple_terms
from audit.plots import marks
from audit.records.figures import Figure, Panel
from audit.records.plan import Plan
from audit.records.report import Candidate, Compared, Comparison

_FOCAL_PANELS = 6
_EVERY_PAIR_UP_TO = 5


def compare(
    contenders: Sequence[Contender], units: Units, barred_by: Mapping[str, Sequence[str]], plan: Plan
) -> tuple[Comparison, str | None]:
    """With the name of the recommended candidate."""
    ranking = rank(contenders, units, barred_by, plan)
    recommended = ranking.recommended.name if ranking.recommended else None
    few = len(contenders) <= _EVERY_PAIR_UP_TO
    pairs = [
        compare_pair(a, b, thorough=few or recommended in (a.name, b.name)) for a, b in combinations(contenders, 2)
    ]
    focal = _focal_coefficients(contenders, plan)
    first = contenders[0].fit
    comparison = Comparison(
        rows=first.n,
        rows_scored=ranking.rows_scored,
        folds=first.folds.description,
        loss=ranking.loss_name,
        response=units.name,
        baseline=ranking.baseline,
        baseline_loss=ranking.baseline_loss,
        runner_up=ranking.runner_up.name if ranking.runner_up else None,
        reason=reason(ranking, pairs, focal if plan.purpose == "inference" else ()),
        deciding_row=ranking.deciding_row[0] if ranking.deciding_row else None,
        candidates=[_candidate(standing, ranking) for standing in ranking.standings],
        pairs=pairs,
        figures=[_focal_figure(contenders, focal[:_FOCAL_PANELS])] if focal and len(contenders) > 1 else [],
    )
    return comparison, recommended


def _candidate(standing: Standing, ranking: Ranking) -> Candidate:
    contender = standing.contender
    inference = contender.inference
    fit = contender.fit
    columns = zip(fit.design.names, fit.estimates, inference.trusted_se(), inference.p_values(), strict=True)
    return Candidate(
        name=standing.name,
        parameters=standing.parameters,
        r2=contender.r2,
        adj_r2=contender.adj_r2,
        aic=contender.aic,
        bic=contender.bic,
        cv_loss=standing.loss,
        cv_loss_se=standing.gap_se,
        eligible=standing.eligible,
        tied=standing.tied,
        standing=standing_words(standing, ranking),
        coefficients=[Compared(name=name, estimate=b, se=se, p_value=p) for name, b, se, p in columns],
    )


def _focal_coefficients(contenders: Sequence[Contender], plan: Plan) -> list[str]:
    """The declared ones; else the three strongest that several candidates share."""
    designs = [contender.fit.design for contender in contenders]
    if plan.focal:
        return list(dict.fromkeys(d.names[j] for name in plan.focal for d in designs for j in columns_named(name, d)))
    sizes: dict[str, list[float]] = {}
    for contender, design in zip(contenders, designs, strict=True):
        strength = np.abs(np.nan_to_num(contender.fit.estimates)) * contender.fit.span.sds
        factors = [term for term in design.terms if term.kind == "factor"]
        for column in {int(j) for term in (*simple_terms(design), *factors) for j in term.columns}:
            sizes.setdefault(design.names[column], []).append(strength[column])
    shared = [name for name in sizes if len(sizes[name]) >= min(2, len(contenders)) and max(sizes[name])]
    return sorted(shared, key=lambda name: -max(sizes[name]))[:3]


def _focal_figure(contenders: Sequence[Contender], names: Sequence[str]) -> Figure:
    panels = []
    turned = []
    for name in names:
        estimates, reaches = np.full((2, len(contenders)), np.nan)
        for row, contender in enumerate(contenders):
            if name in (known := contender.fit.design.names):
                column = known.index(name)
                inference = contender.inference
                estimates[row] = contender.fit.estimates[column]
                reaches[row] = inference.critical_value * inference.trusted_se()[column]
        layers = [marks.upright(), marks.intervals(estimates, reaches)]
        panels.append(Panel(title=name, categories=[contender.name for contender in contenders], layers=layers))
        if (estimates > 0).any() and (estimates < 0).any():
            turned.append(name)
    responses = {contender.fit.model.encoding.response for contender in contenders}
    shows = f"The sign changes for {prose.listing(turned)}." if turned else "No sign changes here."
    return Figure(
        name="focal-coefficients",
        title="Focal coefficients across the candidates",
        look_for="With 95% intervals. A conclusion that holds in every candidate does not rest on the choice.",
        shows=shows + (" The responses differ, and so do the units." if len(responses) > 1 else ""),
        panels=panels,
    )
