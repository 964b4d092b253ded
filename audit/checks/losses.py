"""Comparing two sets of predictions for the same rows."""

from audit.fitting.heldout import Errors


def lead_z(errors: Errors, rival: Errors) -> float:
    """By how many paired standard errors the first has the smaller loss."""
    lead = (rival.losses - errors.losses) / (rival.mean_loss + errors.mean_loss or 1)
    return errors.mean(lead) / max(errors.standard_error(lead), 1e-300)
