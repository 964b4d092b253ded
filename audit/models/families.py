"""Families and links: the few small functions that the solver needs to know about a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Mask
from audit.common.errors import AuditError
from audit.models.loss import LOG_LOSS, RMSE, Loss
from audit.records.base import FamilyName, LinkName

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


@dataclass(frozen=True)
class Parameter:
    """A number that picks one of a family's members, such as a variance power."""

    name: str
    value: float
    estimated: bool = False  # from the data, so that AIC counts it


@dataclass(frozen=True, eq=False)
class Family:
    name: FamilyName
    title: str
    link: Link
    variance: Map
    deviance: Callable[[Floats, Floats], Floats]  # of each row, given y and the mean
    log_likelihood: Callable[[Floats, Floats, float], float]  # given y, the prior weights and the deviance
    # P(Y < y) and P(Y <= y), given y, the mean and the dispersion of each row.
    cdf: Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]
    impossible: Callable[[Floats], Mask] = lambda y: np.zeros(len(y), dtype=bool)
    needs: str = ""
    # +1 or -1 where a row's likelihood rises for ever as its linear predictor moves that way.
    separation_direction: Map = np.zeros_like
    # Where the working weights are constant: the observed curvature over the expected, given y and the mean.
    # Stepping by it converges where Fisher scoring crawls, as beside a remote row.
    curvature: Callable[[Floats, Floats], Floats] | None = None
    ratio_name: str | None = None
    loss: Loss = RMSE  # its mean is proportional to the deviance
    parameter: Parameter | None = None
    least_squares: bool = False
    binary: bool = False
    counts: bool = False
    free_dispersion: bool = False

    def impossible_mean(self, mu: Floats) -> Mask:
        return np.zeros(len(mu), dtype=bool) if self.least_squares else (mu < 0) | (self.binary & (mu > 1))

    def inside_its_range(self, mu: Floats) -> Floats:
        """A prediction of certainty would have an infinite loss."""
        return mu if self.least_squares else mu.clip(1e-13, 1 - 1e-13 if self.binary else None)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for families whose deviances can be subtracted."""
        return self.name, self.link.name, self.parameter


def _gaussian_likelihood(y: Floats, weights: Floats, deviance: float) -> float:
    return float(0.5 * (np.log(weights).sum() - len(y) * (np.log(2 * np.pi * deviance / len(y)) + 1)))


def _poisson_likelihood(y: Floats, weights: Floats, deviance: float) -> float:
    return float(weights @ (special.xlogy(y, y) - y - special.gammaln(y + 1)) - deviance / 2)


def _gamma_likelihood(y: Floats, weights: Floats, deviance: float) -> float:
    """At R's dispersion for the likelihood: the deviance per unit of weight."""
    total = weights.sum()
    shape = total / deviance
    return float(total * (shape * np.log(shape) - shape - special.gammaln(shape) - 0.5) - weights @ np.log(y))


def _poisson_deviance(y: Floats, mu: Floats) -> Floats:
    return np.asarray(2 * (special.xlogy(y, y / mu) - y + mu))


def _gamma_deviance(y: Floats, mu: Floats) -> Floats:
    return 2 * (y / mu - 1 - np.log(y / mu))


def _both(chance: Floats) -> tuple[Floats, Floats]:
    return chance, chance


GAUSSIAN = Family(
    name="gaussian",
    title="Linear regression",
    link=IDENTITY,
    variance=np.ones_like,
    deviance=lambda y, mu: (y - mu) ** 2,
    log_likelihood=_gaussian_likelihood,
    cdf=lambda y, mu, dispersion: _both(special.ndtr((y - mu) / np.sqrt(dispersion))),
    least_squares=True,
    free_dispersion=True,
)
BINOMIAL = Family(
    name="binomial",
    title="Logistic regression",
    link=LOGIT,
    variance=lambda mu: mu * (1 - mu),
    deviance=lambda y, mu: -2 * np.log(np.abs(1 - y - mu)),
    log_likelihood=lambda y, weights, deviance: -deviance / 2,
    cdf=lambda y, mu, _: (y * (1 - mu), 1 - mu * (1 - y)),
    separation_direction=lambda y: 2 * y - 1,
    ratio_name="Odds ratio",
    loss=LOG_LOSS,
    binary=True,
)
POISSON = Family(
    name="poisson",
    title="Poisson regression with a log link",
    link=LOG,
    variance=lambda mu: mu,
    deviance=_poisson_deviance,
    loss=Loss("Poisson deviance", _poisson_deviance),
    log_likelihood=_poisson_likelihood,
    cdf=lambda y, mu, _: (np.where(y > 0, special.pdtr(np.maximum(y - 1, 0), mu), 0), special.pdtr(y, mu)),
    impossible=lambda y: y < 0,
    needs="counts, which cannot be negative",
    separation_direction=lambda y: -(y == 0).astype(float),
    ratio_name="Rate ratio",
    counts=True,
)
GAMMA = Family(
    name="gamma",
    title="Gamma regression with a log link",
    link=LOG,
    variance=np.square,
    deviance=_gamma_deviance,
    loss=Loss("gamma deviance", _gamma_deviance),
    log_likelihood=_gamma_likelihood,
    cdf=lambda y, mu, dispersion: _both(special.gammainc(1 / dispersion, y / mu / dispersion)),
    impossible=lambda y: y <= 0,
    needs="a response above zero",
    curvature=lambda y, mu: y / mu,
    ratio_name="Mean ratio",
    free_dispersion=True,
)
_FAMILIES = (
    GAUSSIAN,
    BINOMIAL,
    replace(BINOMIAL, title="Probit regression", link=PROBIT, ratio_name=None),
    POISSON,
    GAMMA,
)


def family_named(name: FamilyName, link: LinkName | None = None) -> Family:
    offered = [family for family in _FAMILIES if family.name == name]
    for family in offered:
        if link in (None, family.link.name):
            return family
    raise AuditError(f"The {name} family takes the {' or '.join(f.link.name for f in offered)} link, not {link}.")


def judging_family(families: Sequence[Family]) -> Family:
    """The one by whose loss models of these families are compared: the first that is not linear."""
    return next((family for family in families if not family.least_squares), families[0])
