from dataclasses import dataclass

import numpy as np

from audit.checks.framework.check import Check, Judgement, Skip, Thresholds
from audit.checks.framework.fitted import Fitted
from audit.checks.framework.subject import Subject
from audit.common import prose
from audit.diagnostics.outcome_encodings import outcome_encodings
from audit.diagnostics.term_alone import RANKED_ROWS, auc_alone, best_r2_alone, r2_alone
from audit.diagnostics.undeclared import along_evident_time
from audit.fitting.fit import Fit
from audit.formula.design import Term
from audit.formula.functions import unlagged_columns
from audit.formula.parser import parse_expression
from audit.records.encoding import Variable

_FEWEST_ROWS = 20
# A copy of a series also copies its changes.
_CHANGES_ALIKE = 0.9


@dataclass(frozen=True)
class Leak:
    unavailable: list[str]
    statistic: str
    alone: dict[str, float]  # by term
    excused: dict[str, str]  # why a strong term is no leak
    as_recorded: list[str]  # the terms whose R² is of the columns before the formula transforms them
    encoded: list[str]  # the columns that were made from these rows' outcomes
    flattery: float  # the share of the model's held-out gain that those account for
    suspicious: bool  # a close fit would be; it is not for inference, or in a small experiment


def _read_now(variable: Variable) -> set[str]:
    return set(unlagged_columns(parse_expression(variable.expression)))


def measure(subject: Subject) -> Leak | Skip:
    encoding = subject.model.encoding
    used = {column for variable in (*encoding.variables, *encoding.offsets) for column in _read_now(variable)}
    used.update(encoding.inputs, encoding.absorbed_columns)
    unavailable = [column for column in subject.plan.unavailable or () if column in used]
    if not isinstance(subject, Fitted):
        return (
            Leak(unavailable, "", {}, {}, [], [], 0.0, False)
            if unavailable
            else Skip("It was not fitted here, and reads no `unavailable` column.")
        )
    fit = subject.fit
    terms = [term for term in fit.design.terms if len(term.parts) == 1]
    alone = {term.name: auc_alone(fit, term) if fit.family.binary else best_r2_alone(fit, term) for term in terms}
    alone = {name: value for name, value in alone.items() if np.isfinite(value)}
    if not alone and not unavailable:
        return Skip("There is no column, or there are too few rows, to judge.")
    suspects = [term for term in terms if alone.get(term.name, 0) > 0.9]
    excused = {term.name: why for term in suspects if (why := _excuse(subject, term))}
    as_recorded = (
        [] if fit.family.binary else [t.name for t in terms if alone.get(t.name, 0) > r2_alone(fit, t) + 0.005]
    )
    statistic = "AUC" if fit.family.binary else "R²"
    encoded = outcome_encodings(fit)
    return Leak(
        unavailable,
        statistic,
        alone,
        excused,
        as_recorded,
        [each.column for each in encoded],
        _flattery(fit, sum(each.values - 2 for each in encoded)),
        subject.plan.purpose == "prediction" and fit.n >= _FEWEST_ROWS,
    )


def _flattery(fit: Fit, hidden: int) -> float:
    """Each parameter that the folds do not see takes about two units of dispersion off the held-out deviance."""
    if not hidden or not fit.regular:
        return 0.0
    held_out = fit.held_out
    gain = (held_out.instead(fit.naive.held_out).mean_loss - held_out.mean_loss) * held_out.n * (1 + fit.family.binary)
    dispersion = 1.0 if fit.family.binary else held_out.mean_loss
    return min(1.0, 2 * hidden * dispersion / max(gain, 1e-300))


def _excuse(subject: Fitted, term: Term) -> str | None:
    if not _read_now(term.parts[0].variable):
        return "it is known a period earlier"
    evident = None if subject.plan.time else along_evident_time(subject.fit)
    fit = evident[1] if evident else subject.fit
    if fit.sample.succession is None or fit.family.binary or len(term.columns) > 1:
        return None
    order, linked = fit.sample.succession
    latest = order[-RANKED_ROWS:]
    changes = np.diff([fit.y[latest], fit.block(latest)[term.columns[0]]])[:, linked[1 - len(latest) :]]
    together = np.corrcoef(changes)[0, 1] ** 2 if changes.shape[1] > 5 and np.ptp(changes, axis=1).all() else 0
    return "the two only trend together, and their changes differ" if together < _CHANGES_ALIKE else None


def judge(leak: Leak, thresholds: Thresholds) -> Judgement:
    if leak.unavailable:
        consequence = (
            f"It uses {prose.listing(leak.unavailable)}, which the plan says is not known when the model is used, "
            "so its held-out error cannot be had in practice."
        )
        return Judgement(
            "fail", consequence, "Take the column out, or use a lag() of it that is known.", 1.0, is_root=True
        )
    limit = thresholds["auc" if leak.statistic == "AUC" else "r2"]
    suspects = [name for name, value in leak.alone.items() if value >= limit and name not in leak.excused]
    strongest = max(suspects or leak.alone, key=lambda name: leak.alone[name])
    value = leak.alone[strongest]
    statistic = "adjusted R²" if leak.statistic == "R²" else leak.statistic
    scale = ""
    if strongest in leak.as_recorded:
        statistic = "R²"
        scale = ", on the columns as recorded or their ranks"
    if leak.encoded and not suspects:
        return _encoded(leak, thresholds)
    if not suspects:
        excuse = f", but {leak.excused[strongest]}" if strongest in leak.excused else ""
        consequence = (
            f"The strongest single term, {strongest}, has {statistic} {max(value, 0):.2f} alone{scale}{excuse}."
        )
        return Judgement("pass", consequence, value=value)
    found = f"{strongest} alone has {statistic} {value:.3f}{scale}"
    if not leak.suspicious:
        return Judgement(
            "info", f"{found}. So close a fit is expected of a law, or of a copy of the response.", "", value
        )
    return Judgement("warn", f"{found}, as a copy or a consequence of the response would.", CHECK.remedy, value)


def _encoded(leak: Leak, thresholds: Thresholds) -> Judgement:
    one = len(leak.encoded) == 1
    consequence = (
        f"{prose.listing(leak.encoded, 4)} {'was' if one else 'were'} made from the outcomes of these rows, as a "
        f"weight of evidence or a target mean is. No row is then truly held out: that accounts for "
        f"{'all' if leak.flattery >= 1 else 'about ' + prose.percent(leak.flattery)} of the model's held-out gain."
    )
    action = "Give the raw columns, inside woe() for a two-valued response, or judge the model on a --test file."
    return Judgement("warn" if leak.flattery >= thresholds["encoded"] else "info", consequence, action, leak.flattery)


CHECK: Check[Subject, Leak] = Check(
    name="leakage",
    question="Does a predictor give the answer away?",
    fault="a predictor may give the answer away",
    rule="Fails when the formula uses a column that the plan lists as `unavailable`. Its lag() is allowed. "
    "Warns when one term alone reaches an R² of {r2:g} or an AUC of {auc:g}. The R² is tried on the "
    "formula's scale, on the raw columns and on their ranks; the last two use a sample. A close fit does "
    "not warn if the term is a lag, or if two series only trend together. For inference, or with under 20"
    " rows, it is only info. The check also looks for columns that were encoded from the outcome, such as"
    " target means. It warns when they account for {encoded:.0%} of the held-out gain.",
    remedy="Confirm that it is known before the outcome; if not, list it under `unavailable` and take it out.",
    value="the largest R² or AUC of one term, 1 for an unavailable column, or the share that encoded columns account "
    "for",
    measure=measure,
    judge=judge,
    thresholds={"r2": 0.98, "auc": 0.97, "encoded": 0.1},
    disqualifies=True,
)
