"""The coefficients that are set side by side across the candidates."""

from collections.abc import Sequence

import numpy as np

from audit.common import prose
from audit.comparison.contender import Contender, FittedContender
from audit.formula.lookup import columns_named, simple_terms
from audit.plots import marks
from audit.records.figures import Figure, Panel
from audit.records.plan import Plan


def focal_coefficients(contenders: Sequence[FittedContender], plan: Plan) -> list[str]:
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


def focal_figure(contenders: Sequence[Contender], names: Sequence[str]) -> Figure:
    panels = []
    turned = []
    for name in names:
        estimates, reaches = np.full((2, len(contenders)), np.nan)
        for row, contender in enumerate(contenders):
            if isinstance(contender, FittedContender) and name in (known := contender.fit.design.names):
                column = known.index(name)
                inference = contender.inference
                estimates[row] = contender.fit.estimates[column]
                reaches[row] = inference.critical_value * inference.trusted_se()[column]
        layers = [marks.upright(), marks.intervals(estimates, reaches)]
        panels.append(Panel(title=name, categories=[contender.name for contender in contenders], layers=layers))
        if (estimates > 0).any() and (estimates < 0).any():
            turned.append(name)
    responses = {contender.model.encoding.response for contender in contenders}
    shows = f"The sign changes for {prose.listing(turned)}." if turned else "No sign changes here."
    return Figure(
        name="focal-coefficients",
        title="Focal coefficients across the candidates",
        look_for="With 95% intervals. A conclusion that holds in every candidate does not rest on the choice.",
        shows=shows + (" The responses differ, and so do the units." if len(responses) > 1 else ""),
        panels=panels,
    )
