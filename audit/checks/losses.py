"""Comparing the errors of predictions."""

from audit.arrays import Floats
from audit.fitting.families import Family
from audit.fitting.heldout import Errors


def deviances(errors: Errors, family: Family) -> Floats:
    """Unlike squared errors, these do not grow with the mean of a count or a gamma response."""
    return errors.losses if family.least_squares or family.binary else family.deviance(errors.y, errors.predicted)


def lead_z(errors: Errors, rival: Errors) -> float:
    """By how many paired standard errors the first has the smaller loss."""
    lead = (rival.losses - errors.losses) / (rival.mean_loss + errors.mean_loss or 1)
    return errors.mean(lead) / max(errors.standard_error(lead), 1e-300)
