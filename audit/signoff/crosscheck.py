"""A report's coefficients and standard errors against those of statsmodels."""

import warnings
from collections.abc import Iterator

import numpy as np

from audit.common.arrays import Floats
from audit.pipeline.statsmodels_fit import Rowset
from audit.records.base import SeType
from audit.records.specification import Specification
from audit.signoff.differences import Tolerance

REFITTED_CELLS = 10**8


def types_compared(fitted: Specification) -> list[SeType]:
    """Beyond least squares, the sandwiches of statsmodels follow other conventions than R's."""
    if fitted.family != "gaussian" or not _defined_throughout(fitted, fitted.se_type):
        return ["classical"]
    return list(dict.fromkeys(("classical", fitted.se_type)))


def disagreements(stated: Specification, rowset: Rowset, tolerance: Tolerance) -> Iterator[str]:
    """statsmodels gets orthonormal columns with the design's span, on which it loses no digits."""
    columns, triangle = np.linalg.qr(rowset.design())
    back = np.linalg.inv(triangle)
    y = rowset.model.y[rowset.rows]
    errors: dict[SeType, Floats] = {}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # whatever they warn of shows as a disagreement
        for se_type in types_compared(rowset.fitted):
            results = rowset.fit(columns, y, se_type)
            errors[se_type] = np.sqrt(np.einsum("ij,jk,ik->i", back, results.cov_params(), back, optimize=True))
    estimates = back @ results.params
    # Rounding in the largest coordinate reaches every coefficient, which shows when the fit is exact.
    noise = 1e-9 * np.linalg.norm(results.params) * np.linalg.norm(back, axis=1)
    claims = {each.name: each for each in stated.coefficients}
    for at, column in enumerate(rowset.kept):
        if (claim := claims.get(rowset.model.design.names[column])) is None:
            continue
        pairs = {"estimate": (claim.estimate, estimates[at])}
        pairs |= {f"{kind} SE": (claim.se[kind], own[at]) for kind, own in errors.items() if claim.se.get(kind)}
        slack = Tolerance(tolerance.relative, tolerance.relative * np.nan_to_num(errors["classical"][at]) + noise[at])
        for what, (ours, theirs) in pairs.items():
            if ours is None or not slack.allows(ours, theirs):
                yield f"{stated.name}, {what} of {claim.name}: the report has {ours}, statsmodels {theirs:.10g}."


def _defined_throughout(fitted: Specification, se_type: SeType) -> bool:
    """One row of leverage 1 makes every HC2 and HC3 error of statsmodels undefined."""
    errors = [each.se.get(se_type) for each in fitted.coefficients if each.estimate is not None]
    return all(errors) if se_type in ("HC2", "HC3") else any(errors)
