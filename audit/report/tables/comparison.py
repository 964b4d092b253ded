"""The candidates side by side."""

from collections.abc import Sequence

from audit.common import prose
from audit.records.findings import causes, deciding, worst_first
from audit.records.report import Audit, Pair
from audit.records.specification import Specification
from audit.report import selection
from audit.report.tables.table import ReportColumn, ReportTable, note, numbers, words
from audit.report.text import clip, clip_formula

_SIDE_BY_SIDE_ROWS = 20


def _loss_heading(report: Audit) -> str:
    comparison = report.comparison
    if comparison.folds == "the test file":
        return f"Test-file {comparison.loss}"
    seen = any(each.encoding.fixed is not None for each in report.specifications)
    return prose.capitalised(comparison.loss) if seen else f"Held-out {comparison.loss}"


def verdict_of(report: Audit, name: str) -> str:
    """A candidate's own verdict, with the checks that set it."""
    alarms = [each for each in worst_first(deciding(report.findings, name)) if each.is_alarm]
    standing = causes([each for each in alarms if not each.waived])
    if not standing:
        return "PASS, with waivers" if alarms else "PASS"
    worst = [each.check for each in standing if each.status == standing[0].status]
    return f"{standing[0].status.upper()}: {', '.join(worst[:2])}{', …' if worst[2:] else ''}"


def recommended_fails(report: Audit) -> bool:
    return report.recommended is not None and verdict_of(report, report.recommended).startswith("FAIL")


def standings(report: Audit, most: int | None = None, formula_width: int = 76) -> ReportTable:
    """The leading candidates and the baseline, for page 1 and the terminal."""
    comparison = report.comparison
    shown = selection.leading(report, most or len(comparison.candidates))
    specifications = [report.specification(each.name) for each in shown]
    formulas = [
        clip_formula(each.full_formula, formula_width) + (" (penalised)" if each.penalty else "")
        for each in specifications
    ]
    losses = [each.cv_loss for each in shown]
    baseline = comparison.baseline_loss
    gains = [loss / baseline - 1 if loss is not None and baseline else None for loss in losses]
    columns = [
        words("Candidate", [*(each.name for each in shown), "Baseline"], 24),
        words("Formula", [*formulas, f"({comparison.baseline})"], kind="formula"),
        numbers(_loss_heading(report), [*losses, baseline]),
        numbers("Against baseline", [*gains, None], "change"),
        words("Verdict", [*(verdict_of(report, each.name) for each in shown), ""]),
        words("Standing", [*(each.standing for each in shown), ""], 72),
    ]
    return ReportTable("", columns, marked=[each.name == report.recommended for each in shown])


def candidates(report: Audit) -> ReportTable:
    loss = report.comparison.loss
    rows = report.comparison.candidates
    columns = [
        words("Candidate", (each.name for each in rows), 72),
        numbers("Parameters", (each.parameters for each in rows), "count"),
        numbers(_loss_heading(report), (each.cv_loss for each in rows)),
        numbers("SE of gap", (each.cv_loss_se for each in rows), digits=2),
        numbers("R²", (each.r2 for each in rows), "fixed"),
        numbers("Adjusted R²", (each.adj_r2 for each in rows), "fixed"),
        numbers("AIC", (each.aic for each in rows), "fixed", 1),
        numbers("BIC", (each.bic for each in rows), "fixed", 1),
        words("Verdict", (verdict_of(report, each.name).partition(":")[0] for each in rows)),
        words("Standing", (each.standing for each in rows)),
    ]
    has_gaps = any(each.aic is None for each in rows) or len({each.r2 is None for each in rows}) > 1
    remarks = note(
        f"Lower is better for {loss}, AIC and BIC. The gap is the paired difference from the least {loss}.",
        has_gaps and "A dash marks what is undefined or not comparable.",
    )
    marked = [each.name == report.recommended for each in rows]
    return ReportTable("Error and fit, on the common rows", columns, remarks, marked)


def nested_pairs(report: Audit, pairs: Sequence[Pair]) -> ReportTable:
    proposed = report.specification(report.proposed)
    rows = [pair for pair in pairs if pair.nested and pair.statistic is not None]
    columns = [
        words("Smaller", (each.small for each in rows), 72),
        words("Larger", (each.large for each in rows), 72),
        numbers("df", (each.df for each in rows), "count"),
        numbers("F" if proposed.family == "gaussian" else "Statistic", (each.statistic for each in rows), "fixed", 2),
        numbers("Classical p", (each.p_value for each in rows), "p"),
    ]
    if proposed.se_type != "classical":
        columns.append(numbers(f"Wald p ({proposed.se_type})", (each.robust_p_value for each in rows), "p"))
    columns.append(numbers("AUC p (DeLong)", (each.auc_p_value for each in rows), "p"))
    return ReportTable("Nested candidates", columns)


def side_by_side(report: Audit, full: bool) -> ReportTable:
    everyone = len(report.comparison.candidates)
    shown = selection.leading(report, everyone if full else 3 if everyone > 4 else 4)
    rows = selection.side_by_side(shown)
    names = list(rows)[: None if full else _SIDE_BY_SIDE_ROWS]
    columns = [
        ReportColumn(clip(candidate.name, 40), [rows[name][place] for name in names], "estimate")
        for place, candidate in enumerate(shown)
    ]
    cut = f", and {len(names)} of their {len(rows)} coefficients" if len(names) < len(rows) else ""
    remark = f"{len(shown)} of {everyone} candidates{cut}; `--detail full` shows them all."
    return ReportTable(
        "Estimates on the common rows, with standard errors in brackets",
        [words("Coefficient", names), *columns],
        remark if cut or len(shown) < everyone else "",
    )


def other_challengers(report: Audit, specifications: Sequence[Specification]) -> ReportTable:
    def alarms(name: str) -> str:
        sentences = []
        for status, verb in (("fail", "Fails"), ("warn", "Warns on")):
            own = [each.check for each in worst_first(report.findings) if (each.spec, each.status) == (name, status)]
            sentences.append(own and f"{verb} {prose.listing(own, 3)}.")
        return note(*sentences) or "None"

    columns = [
        words("Candidate", (each.name for each in specifications), 72),
        words("Formula", (each.full_formula for each in specifications), 120, "formula"),
        words("Alarms", (alarms(each.name) for each in specifications)),
    ]
    return ReportTable("The other challengers", columns)
