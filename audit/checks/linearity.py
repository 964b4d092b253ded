from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from audit import prose
from audit.arrays import Floats
from audit.checks.mechanism import Check, Judgement, Skip, Thresholds, grade, table
from audit.checks.subject import Subject
from audit.fitting.fit import Fit
from audit.fitting.probe import Addition, bends
from audit.formula.design import Term
from audit.formula.syntax import quote
from audit.plots.partial import partial_figure
from audit.records.figures import Figure

_CROSSED_TERMS = 4
_CURVED_TERMS = 60


@dataclass(frozen=True)
class Departure:
    what: str
    p_value: float  # times the number of departures tried
    gain: float  # the relative fall in held-out loss
    suggestion: str


@dataclass(frozen=True)
class Shape:
    departures: list[Departure]
    loss_name: str
    caveat: str
    figures: list[Figure]


def measure(subject: Subject) -> Shape | Skip:
    fit = subject.fit
    if skip := subject.lacks_residuals():
        return skip
    probe = fit.probe
    if probe.rows - len(probe.working.q) < 10:
        return Skip("There are too few residual degrees of freedom to try curves.", "inconclusive")
    inputs = _numeric_inputs(fit)
    tried: list[tuple[str, Term | None, str, float, float]] = []
    for what, term, suggestion, columns in _alternatives(fit, inputs):
        addition = probe.working.add(columns)
        if addition.df:
            gain = probe.gain(addition.saving) if addition.classical_p < 0.05 else 0.0
            tried.append((what, term, suggestion, addition.p_value, gain))
    if not tried:
        return Skip("The terms leave no room for a curve.")

    tried.sort(key=lambda trial: (trial[3] * len(tried) >= 0.01, -trial[4], trial[3]))
    departures = []
    for place, (what, term, suggestion, p_value, gain) in enumerate(tried[:6]):
        if term is not None and place < 3 and p_value * len(tried) < 0.05:
            suggestion = _best_form(fit, term, inputs[term]) or suggestion
        departures.append(Departure(what, min(1.0, p_value * len(tried)), gain, suggestion))
    curved = [term for _, term, *_ in tried if term is not None and len(term.columns) == 1]
    figures = [partial_figure(fit, curved[0])] if curved and fit.solution.estimated[curved[0].columns[0]] else []
    loss_name = "log loss" if fit.family.binary else "RMSE" if fit.family.least_squares else "root mean deviance"
    return Shape(departures, loss_name, probe.caveat, figures)


def _numeric_inputs(fit: Fit) -> dict[Term, Floats]:
    """One for each variable: the powers of x are judged once, on x."""
    rows, seen = fit.sample.in_table(fit.probe.positions), set()
    inputs: dict[Term, Floats] = {}
    for term in fit.design.terms:
        key = term.name if "lag(" in term.name else term.sources
        if term.kind not in ("factor", "interaction") and key not in seen and len(inputs) < _CURVED_TERMS:
            seen.add(key)
            inputs[term] = fit.probe.x[term.columns[0]] if term.kind == "number" else term.parts[0].values[rows]
    return inputs


def _alternatives(fit: Fit, inputs: dict[Term, Floats]) -> Iterator[tuple[str, Term | None, str, Floats]]:
    """What could be missing, the term that it would bend, the remedy, and its columns."""
    probe = fit.probe
    for term, x in inputs.items():
        spline = f"Try ns({_written(term)}, 4)." if term.kind == "number" else f"Give {term.name} more freedom."
        yield f"a curve in {term.name}", term, spline, bends(x)
    if len(fit.design.terms) > 1:
        remedy = "Try a transformed response, another family or link, or interactions."
        yield "a curve in the fitted values", None, remedy, bends(probe.eta)

    plain = [term for term in fit.design.terms if len(term.parts) == 1 and len(term.columns) <= 8]
    strength = np.abs(fit.solution.beta) * fit.solution.reduced.spreads
    plain.sort(key=lambda term: -float(np.linalg.norm(strength[term.columns])))
    for a, b in combinations(plain[:_CROSSED_TERMS], 2):
        if not a.sources & b.sources and len(a.columns) * len(b.columns) <= 12:
            left, right = (x - x.mean(axis=1, keepdims=True) for x in (probe.x[a.columns], probe.x[b.columns]))
            product = (left[:, None] * right).reshape(-1, probe.rows)
            yield f"an interaction of {a.name} and {b.name}", None, f"Try adding {_written(a)}:{_written(b)}.", product


def _written(term: Term) -> str:
    return quote(term.name) if term.name in term.sources else term.name


def _best_form(fit: Fit, term: Term, x: Floats) -> str | None:
    """One extra column that does nearly as well as the spline, if there is one."""
    if term.kind != "number":
        return None
    name, working = _written(term), fit.probe.working
    forms = {f"I({name}^2)": (x - x.mean()) ** 2}
    if x.min() > 0:
        forms |= {f"log({name})": np.log(x), f"I(1/{name})": 1 / x}
    if x.min() >= 0:
        forms |= {f"sqrt({name})": np.sqrt(x), f"log1p({name})": np.log1p(x)}
    additions: dict[str, Addition] = {form: working.add(values[None]) for form, values in forms.items()}
    best = max(additions, key=lambda form: additions[form].saving)
    return f"Try adding {best}." if additions[best].saving >= 0.85 * working.add(bends(x)).saving else None


def judge(shape: Shape, thresholds: Thresholds) -> Judgement:
    significant = [departure for departure in shape.departures if departure.p_value < thresholds["p"]]
    numbers = {"p_value": min(departure.p_value for departure in shape.departures)}
    if not significant:
        consequence = "No curve or leading interaction improves clearly on the formula." + shape.caveat
        return Judgement("pass", consequence, value=0, numbers=numbers, figures=shape.figures)
    worst = max(significant, key=lambda departure: departure.gain)
    status, gain = grade(worst.gain, thresholds), worst.gain
    consequence = (
        f"The formula misses {worst.what} ({prose.p_value(worst.p_value)}): allowing for it would cut the held-out "
        f"{shape.loss_name} by {'only ' if status == 'info' else 'about '}{prose.percent(gain)}.{shape.caveat}"
    )
    evidence = table(
        "What the formula misses",
        {"Departure": "text", "p": "p", "Fall in loss": "percent", "Remedy": "text"},
        [(f"A{d.what[1:]}", d.p_value, d.gain, d.suggestion) for d in significant],
    )
    action = "" if status == "info" else worst.suggestion
    return Judgement(status, consequence, action, gain, numbers, evidence, shape.figures, worst.what)


CHECK = Check(
    name="linearity",
    question="Does the formula have the right shape?",
    rule="Tries a spline in each numeric variable and in the fitted values, and interactions among the four "
    "strongest terms. The gate is a classical and a robust Wald test, both at Bonferroni p < {p:g}. Warns when the "
    "estimated held-out loss would fall by {warn:.0%}, and fails at {fail:.0%}.",
    remedy="Add the suggested term or transformation, and audit both as candidates.",
    value="the relative fall in held-out loss",
    measure=measure,
    judge=judge,
    thresholds={"p": 0.01, "warn": 0.02, "fail": 0.10},
    powered_from=100,
)
