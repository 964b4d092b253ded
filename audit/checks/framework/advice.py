"""A fix that several checks try."""

from collections.abc import Iterator

from audit.checks.framework.check import Remedy
from audit.checks.framework.fitted import Fitted
from audit.diagnostics.changes import transformed_responses


def logarithms(subject: Fitted, *_: object) -> Iterator[Remedy[Fitted]]:
    """For a fault that skewed columns often cause. A transformation must predict no worse to be offered."""
    trials = [trial for trial in subject.tried(transformed_responses(subject.fit)) if trial.gain >= 0]
    return (subject.remedy(trial) for trial in sorted(trials, key=lambda trial: -trial.gain))
