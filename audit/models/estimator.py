"""A fitted Python object as a source of scores. It is only ever handed in, and never read from a file."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy from sklearn.base import clone

from audit.common import prose
from audit.common.arrays import Floats
from audit.common.errors import AuditError
from audit.records.plan import score_column
from audit.tables.cells.stored import spell

_AS_NUMBERS = {"false": "0", "true": "1"}


@dataclass(frozen=True, eq=False)
class Estimator:
    name: str  # of its specification
    fitted: Any  # with scikit-learn's interface, or a statsmodels result
    inputs: tuple[str, ...]  # as it spells them
    event: int = 1  # for a classifier: the position of the event among its classes

    @property
    def column(self) -> str:
        return score_column(self.name)

    @property
    def classifies(self) -> bool:
        return hasattr(self.fitted, "classes_")

    def for_classes(self, classes: tuple[str, str] | None) -> Estimator:
        """Predicting the second of the response's classes."""
        if not self.classifies or classes is None:
            return self
        own = [_class_key(spell(label)) for label in self.fitted.classes_.tolist()]
        if set(own) != set(map(_class_key, classes)):
            raise AuditError(
                f"{self.name} predicts {prose.listing(own)}, but the response is {prose.listing(classes)}. Give the "
                "`response` as it was trained on it, or as a condition, such as \"status == 'bad'\"."
            )
        return replace(self, event=own.index(_class_key(classes[1])))

    def predict(self, frame: Any) -> Floats:
        """`frame` is a pandas frame of its inputs. Where it cannot take a blank, that row gets NaN."""
        complete = frame.notna().all(axis=1).to_numpy()
        try:
            try:
                return self._predict(frame)
            except ValueError:
                if complete.all():
                    raise
                predicted = np.full(len(frame), np.nan)
                predicted[complete] = self._predict(frame[complete]) if complete.any() else np.nan
                return predicted
        except Exception as error:  # whatever it raises is about the user's model, and no defect here
            raise AuditError(f"{self.name} cannot predict these rows ({type(error).__name__}: {error}).") from error

    def _predict(self, frame: Any) -> Floats:
        predicted = self.fitted.predict_proba(frame)[:, self.event] if self.classifies else self.fitted.predict(frame)
        return np.asarray(predicted, dtype=float).reshape(len(frame))

    def refitted(self, frame: Any, y: Floats, seed: int) -> Estimator | None:
        """A clone that was trained on these rows; None if it cannot be."""

        target = self.fitted.classes_[np.where(y > 0, self.event, 1 - self.event)] if self.classifies else y
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # its owner has seen these once, when fitting it
                copy = clone(self.fitted)
                if copy is self.fitted:  # a frozen estimator
                    return None
                unseeded = [
                    key for key, value in copy.get_params().items() if key.endswith("random_state") and value is None
                ]
                return replace(self, fitted=copy.set_params(**dict.fromkeys(unseeded, seed)).fit(frame, target))
        except Exception:  # the report then says that the comparison may flatter it
            return None


def _class_key(label: str) -> str:
    return _AS_NUMBERS.get(label.casefold(), label.casefold())
