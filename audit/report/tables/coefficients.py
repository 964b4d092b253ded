"""A specification's coefficients and terms."""

from collections.abc import Sequence
from string import ascii_lowercase

from audit.common import prose
from audit.records.base import SE_TYPES
from audit.records.specification import Coefficient, Estimate, Specification
from audit.report import selection
from audit.report.tables.table import ReportColumn, ReportTable, note, numbers, rest, words
from audit.report.text import clip

_BRIEF_COEFFICIENTS = 16
_BRIEF_TERMS = 8
_BRIEF_FACTORS = 40


def estimates(spec: Specification, most: int | None = None) -> ReportTable:
    rows = selection.main_coefficients(spec.coefficients, most) if most else spec.coefficients
    remarks = dict(zip(dict.fromkeys(each.note for each in rows if each.note), ascii_lowercase, strict=False))
    columns = [
        words("Coefficient", (f"{each.name} ({remarks[each.note]})" if each.note else each.name for each in rows)),
        numbers("Estimate", (each.estimate for each in rows)),
        numbers("Penalised stand-in", (each.penalised_estimate for each in rows)),
        numbers("SE", (each.se.get(spec.se_type) for each in rows), digits=3),
        numbers("Lower", (each.ci[0] for each in rows)),
        numbers("Upper", (each.ci[1] for each in rows)),
        numbers("p", (each.p_value for each in rows), "p"),
        numbers("Standardised", (each.standardized for each in rows), digits=3),
        numbers("VIF", (each.vif for each in rows), digits=3),
    ]
    lags = spec.fit.hac_lags if spec.se_type == "HAC" else None
    errors = f"{spec.se_type} standard errors" + ("" if lags is None else f" with {prose.count(lags, 'lag')}")
    if spec.encoding.fixed is not None:
        return ReportTable("The coefficients as given", columns, "A level that is not listed has 0.")
    return ReportTable(
        "Penalised estimates" if spec.penalty else f"Estimates, with {errors} and 95% intervals",
        columns,
        note(
            "A standardised value is the estimate times its column’s standard deviation.",
            *(f"({letter})\u00a0{remark}" for remark, letter in remarks.items()),
            rest(len(rows), len(spec.coefficients), "coefficient"),
        ),
    )


def _main(spec: Specification, full: bool) -> tuple[list[Coefficient], str]:
    rows = spec.coefficients if full else selection.main_coefficients(spec.coefficients, _BRIEF_COEFFICIENTS)
    return rows, rest(len(rows), len(spec.coefficients), "coefficient")


def _with_interval(heading: str, values: Sequence[Estimate | None]) -> list[ReportColumn]:
    return [
        numbers(heading, (each.estimate if each else None for each in values), digits=3),
        numbers("Lower", (each.ci[0] if each else None for each in values), digits=3),
        numbers("Upper", (each.ci[1] if each else None for each in values), digits=3),
    ]


def _named(title: str, names: ReportColumn, columns: Sequence[ReportColumn], remark: str) -> ReportTable:
    """Names alone make no table."""
    return ReportTable(title, [] if all(each.is_empty for each in columns) else [names, *columns], remark)


def ratios(spec: Specification, full: bool) -> ReportTable:
    rows, cut = _main(spec, full)
    slopes = [each for each in rows if each.name != "Intercept"]
    marginal = _with_interval("Marginal association", [each.marginal for each in slopes])
    meaning = (
        "A marginal association is the difference in the predicted "
        f"{'probability' if spec.encoding.classes or spec.encoding.is_grouped else 'mean'} that goes with one more "
        "unit, or with that level, averaged over the rows."
    )
    return _named(
        "On the scale of the response, with 95% intervals",
        words("Coefficient", (each.name for each in slopes)),
        [
            *_with_interval(spec.ratio_name or "", [each.ratio for each in slopes]),
            numbers("Exposure", (each.exposure for each in slopes), "count"),
            numbers("In the reference", (each.reference_exposure for each in slopes), "count"),
            *marginal,
        ],
        note(not marginal[0].is_empty and meaning, cut),
    )


def standard_errors(spec: Specification, full: bool) -> ReportTable:
    rows, cut = _main(spec, full)
    columns = [numbers(prose.capitalised(kind), [each.se.get(kind) for each in rows], digits=3) for kind in SE_TYPES]
    return _named(
        f"Standard errors of every type, for {clip(spec.name, 40)}",
        words("Coefficient", (each.name for each in rows)),
        columns,
        cut,
    )


def terms(spec: Specification, full: bool) -> ReportTable:
    rows = spec.terms
    if not full and len(rows) > _BRIEF_TERMS:  # a term of one column has its test and its VIF among the estimates
        rows = [each for each in rows if each.df > 1][:_BRIEF_FACTORS]
    some_are_focal = not all(each.focal for each in spec.terms)
    columns = [
        words("Term", (each.name for each in rows)),
        words("Role", ("focal" if each.focal and some_are_focal else "" for each in rows)),
        numbers("df", (each.df for each in rows), "count"),
        numbers("GVIF", (each.gvif for each in rows), digits=3),
        numbers("Classical p", (each.p_classical for each in rows), "p"),
    ]
    if spec.se_type != "classical":
        columns.append(numbers(f"{prose.capitalised(spec.se_type)} p", (each.p_value for each in rows), "p"))
    tested = any(each.gvif for each in rows)
    return ReportTable("Each term as a whole", columns if tested else [], rest(len(rows), len(spec.terms), "term"))
