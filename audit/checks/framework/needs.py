"""What a check can declare that it needs. Without it, the check is not applicable."""

from collections.abc import Callable

from audit.checks.framework.check import Need, Skip
from audit.checks.framework.samples import Backtested, Drifting
from audit.checks.framework.subject import Subject


def predictions(subject: Backtested) -> Skip | None:
    """Outcomes beside held-out predictions. Any model has them."""
    return subject.lacks_predictions()


def new_rows(subject: Drifting) -> Skip | None:
    """Those of a test file or a night."""
    return subject.lacks_new_rows()


def inference(subject: Subject) -> Skip | None:
    """Coefficients with covariances, residuals and leverage: an unpenalised fit at a finite maximum."""
    return subject.lacks_inference()


def refitting(subject: Subject) -> Skip | None:
    """The same model without some rows, or with more columns: a fit at a finite maximum, penalised or not."""
    return subject.lacks_refitting()


def coefficients(subject: Subject) -> Skip | None:
    """Some that can predict new rows, whether they were given or fitted."""
    return None if subject.is_converged else Skip("The fit did not converge.")


def a_fit(subject: Subject) -> Skip | None:
    """Any attempt to fit, for the checks that say why one went wrong."""
    return subject.lacks_fit()


def that(holds: Callable[[Subject], object], otherwise: str) -> Need[Subject]:
    return lambda subject: None if holds(subject) else Skip(otherwise)


least_squares = that(lambda subject: subject.family.least_squares, "It applies to least squares.")
counts = that(lambda subject: subject.family.counts, "It applies to counts.")
time = that(lambda subject: subject.plan.time, "No time column was declared, and file order is not trusted.")
clusters = that(lambda subject: subject.plan.cluster, "No cluster column was declared.")
