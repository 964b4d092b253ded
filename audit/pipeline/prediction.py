"""A specification's predictions for any rows."""

import os
from collections.abc import Sized
from dataclasses import replace
from typing import Any

import numpy as np
lazy import pandas as pd

from audit.common.errors import AuditError
from audit.fitting.fit import fit_together
from audit.formula.completeness import Usable
from audit.records.report import Audit
from audit.study.holdout import read_holdout, score_holdout
from audit.study.models import Study
from audit.summary.intervals import predict_with_intervals


def predict(study: Study, report: Audit, name: str, source: object) -> Any:
    model = study.model_named(name)
    plan = study.plan.model_copy(update={"frequency": None, "segment": (), "grade": None})
    fit = (
        None
        if model.is_given
        else fit_together([model], study.data.sample(model.usable.mask), plan.se_type, plan.hac_lags)[0]
    )
    if fit and not fit.converged:
        raise AuditError(f"{name} cannot predict, as its fit did not converge.")
    alone = replace(
        study, plan=plan, models=[model], estimators=[each for each in study.estimators if each.name == name]
    )
    holdout = read_holdout(source, alone)
    # A prediction needs no weight, cluster or time of its own.
    holdout = replace(holdout, data=replace(holdout.data, usable=Usable(holdout.data.in_scope)))
    test = score_holdout(
        fit.predicting_model() if fit else model, fit.beta if fit else np.array(model.encoding.fixed), holdout
    )
    rows = np.arange(holdout.history, holdout.data.table.rows)
    values = predict_with_intervals(test, rows, report.specification(name).fit.smearing, fit.inference if fit else None)
    predictions = pd.DataFrame(values, columns=["predicted", "low", "high"], index=holdout.data.table.source_rows)
    if isinstance(source, str | os.PathLike) or not isinstance(source, Sized):
        return predictions.reset_index(drop=True)
    aligned = predictions.reindex(range(len(source)))
    return aligned.set_axis(source.index) if isinstance(source, pd.DataFrame) else aligned
