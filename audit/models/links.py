"""From the linear predictor to the mean, and back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from audit.common.arrays import Floats
from audit.records.base import LinkName

Map = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Link:
    name: LinkName
    link: Map
    mean: Map
    slope: Callable[[Floats, Floats], Floats]  # of the mean, given the linear predictor and the mean


# The bounds keep probabilities 1e-13 from 0 and 1, and squared means finite.
IDENTITY = Link("identity", lambda mu: mu, lambda eta: eta, lambda eta, _: np.ones_like(eta))
LOGIT = Link("logit", special.logit, lambda eta: 1 / (1 + np.exp(-eta.clip(-30, 30))), lambda _, mu: mu * (1 - mu))
PROBIT = Link(
    "probit",
    special.ndtri,
    lambda eta: special.ndtr(eta.clip(-7.35, 7.35)),
    lambda eta, _: np.exp(-0.5 * eta.clip(-7.35, 7.35) ** 2) / np.sqrt(2 * np.pi),
)
LOG = Link("log", np.log, lambda eta: np.exp(eta.clip(-300, 300)), lambda _, mu: mu)
