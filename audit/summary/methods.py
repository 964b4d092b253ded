"""What a run assumed, sampled and could not assess."""

from collections.abc import Sequence

from audit.common import limits, prose
from audit.comparison.common_rows import FLOOR, TEST_FILE
from audit.comparison.ranking import NEGLIGIBLE, NEGLIGIBLE_SKILL, WIDEST_TIE
from audit.fitting.refitting.subsample import SUBSAMPLE_ROWS
from audit.formula.calls import calls
from audit.formula.functions import SHIFTS
from audit.records.plan import Plan
from audit.records.report import Comparison
from audit.records.specification import Specification


def not_assessed(plan: Plan, has_test: bool, proposed: Specification) -> list[str]:
    undeclared = {
        "dependence and breaks over time (no time column)": not plan.time,
        "dependence within groups (no cluster column)": not plan.cluster,
        "whether each column is known when the model is used (no `unavailable` list)": plan.unavailable is None,
        "new data (no test file)": not has_test,
        "error on new data (the test file has no outcomes)": has_test and proposed.outcomes.test is None,
        "its terms, intervals and unusual rows (it was not fitted here)": proposed.encoding.fixed is not None,
    }
    return [topic for topic, applies in undeclared.items() if applies]


def methods(plan: Plan, specifications: Sequence[Specification], comparison: Comparison) -> list[str]:
    lags = prose.count(next((spec.fit.hac_lags for spec in specifications if spec.fit.hac_lags), 0), "lag")
    rows = max(spec.fit.n for spec in specifications)
    iterated = any(spec.family != "gaussian" for spec in specifications)
    kinds = {variable.kind for spec in specifications for variable in spec.encoding.variables}
    shifted = any(calls(expression, *SHIFTS) for spec in specifications for expression in spec.encoding.expressions)
    any_fitted = any(spec.encoding.fixed is None for spec in specifications)
    compared = (
        f"rows of {TEST_FILE} that all can score"
        if comparison.folds == TEST_FILE
        else f"rows complete for all, with {comparison.folds}"
    )
    errors = {
        "classical": "classical standard errors, which assume independent rows of equal spread",
        "cluster": f"standard errors clustered by {prose.listing(plan.clusters)}, with t on one less than the "
        f"{'smaller ' * (len(plan.clusters) > 1)}number of clusters",
        "HAC": f"Newey-West standard errors over {lags}, in the order of {plan.time}",
    }.get(plan.se_type, f"{plan.se_type} standard errors, which allow unequal spread but assume independent rows")
    applicable = {
        f"Intervals are 95%. They and the p-values use {errors}. "
        "Neither allows for having chosen among candidates.": any_fitted,
        "Coefficients describe association in these rows, with the other terms held fixed. Nothing here shows what "
        "would happen if a predictor were changed.": any(spec.coefficients for spec in specifications),
        f"Each specification is checked on its own complete rows. The comparison uses the "
        f"{comparison.rows:,} {compared}. Candidates tie with the best when the "
        f"gap is within one paired standard error and {WIDEST_TIE:.0%} of the loss, or is under both {NEGLIGIBLE:.0%} "
        f"of the loss and {NEGLIGIBLE_SKILL:.0%} of what the best explains. Of those, the smallest is "
        "recommended.": True,
        "For inference, a candidate needs the focal terms, and keeps controls that are significant or move a focal "
        "coefficient.": plan.purpose == "inference" and len(specifications) > 1,
        f"The {comparison.loss} is a mean over rows.": comparison.loss.endswith("deviance"),
        f"For the {comparison.loss}, a linear model's predictions are kept within the possible range, by {FLOOR:.0%} "
        "of the mean.": iterated and any(spec.family == "gaussian" for spec in specifications),
        "A check first asks whether a departure is beyond chance, and then whether it is large enough to matter. "
        "The verdict is the worst unwaived result for the proposed specification and the data.": True,
        f"In the comparison, losses are in the units of {comparison.response}: a log is undone with Duan's smearing, "
        "and AIC and BIC carry the Jacobian.": any(
            comparison.response != spec.encoding.response and not spec.encoding.classes for spec in specifications
        ),
        f"Held-out errors and tests are weighted by {plan.weights}. The checks ignore the scale of the weights.": bool(
            plan.weights
        ),
        f"Each row of the file stands for as many as {plan.frequency} says, in every number here.": bool(
            plan.frequency
        ),
        "Spline knots come from the predictor on all rows in scope, and are the same in every fold; they never see "
        "the response. Beyond the data, a spline is extended.": bool(kinds & {"bs", "ns"}),
        f"Estimates, standard errors, influence and held-out error use every row. The checks of shape, segments, "
        f"breaks, serial dependence, coverage, stability and leakage, marginal associations and the figures use a "
        f"seeded sample of at most {SUBSAMPLE_ROWS:,} rows; figures add the extreme rows.": rows > SUBSAMPLE_ROWS,
        "lag() and diff() look back by periods among the file's times, within clusters.": shifted,
        "Each fold's coefficients are one Newton step from the full fit. Rows that it would move far, as of a rare "
        "level, are refitted exactly.": (iterated and any_fitted and rows > limits.EXACT_REFIT_ROWS),
    }
    return [sentence for sentence, applies in applicable.items() if applies]
