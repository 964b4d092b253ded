"""Families: the few small functions that the solver needs to know about a model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import special

from audit.common.arrays import Floats, Mask
from audit.common.errors import AuditError
from audit.models.links import IDENTITY, LOG, LOGIT, PROBIT, Link, Map
from audit.models.loss import LOG_LOSS, RMSE, Loss
from audit.numerics import negative_binomial, tweedie
from audit.records.base import FamilyName, LinkName
from audit.records.monitoring import Encoded


@dataclass(frozen=True)
class Parameter:
    """A number that picks one of a family's members, such as a variance power."""

    name: str
    value: float
    # If it is to be estimated: the member that fits best, given y, the means and the weights. AIC then counts it.
    best_member: Callable[[Floats, Floats, Floats], Family] | None = field(default=None, compare=False)
    most_rows: int | None = None  # that the estimate reads

    @property
    def estimated(self) -> bool:
        return self.best_member is not None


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
    # The observed curvature over the expected, given y and the mean, where they differ.
    # Stepping by it converges where Fisher scoring crawls, as beside a remote row.
    curvature: Callable[[Floats, Floats], Floats] | None = None
    ratio_name: str | None = None
    loss: Loss = RMSE  # of each row: its deviance or, for events, half that of its single trials
    parameter: Parameter | None = None
    least_squares: bool = False
    proportion: bool = False  # its mean lies between 0 and 1
    binary: bool = False
    counts: bool = False
    free_dispersion: bool = False
    has_outliers: bool = True  # false where any value in its range is in order, as a large claim is
    log_density: Callable[[Floats, Floats], Floats] | None = None  # of counts, given y and the mean

    @property
    def events(self) -> bool:
        """Its rows are trials, or groups of them."""
        return self.proportion and not self.free_dispersion

    @property
    def is_quasi(self) -> bool:
        """Its variance is only a working guess, so robust errors are part of the method."""
        return self.proportion and self.free_dispersion

    @property
    def estimates_a_parameter(self) -> bool:
        return self.parameter is not None and self.parameter.estimated

    @property
    def grouped(self) -> bool:
        return self.events and not self.binary

    def impossible_mean(self, mu: Floats) -> Mask:
        return np.zeros(len(mu), dtype=bool) if self.least_squares else (mu < 0) | (self.proportion & (mu > 1))

    def inside_its_range(self, mu: Floats) -> Floats:
        """A prediction of certainty would have an infinite loss."""
        return mu if self.least_squares else mu.clip(1e-13, 1 - 1e-13 if self.proportion else None)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for families whose models can be nested."""
        fixed_parameter = None if self.parameter is None or self.parameter.estimated else self.parameter.value
        return self.name, self.link.name, self.estimates_a_parameter, fixed_parameter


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


def _binomial_deviance(y: Floats, mu: Floats) -> Floats:
    return np.asarray(2 * (special.xlogy(y, y / mu) + special.xlogy(1 - y, (1 - y) / (1 - mu))))


def _grouped_likelihood(y: Floats, trials: Floats, deviance: float) -> float:
    ways = -special.betaln(trials * y + 1, trials * (1 - y) + 1) - np.log(trials + 1)
    return float(ways.sum() + trials @ (special.xlogy(y, y) + special.xlogy(1 - y, 1 - y)) - deviance / 2)


def _grouped_cdf(y: Floats, mu: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
    events = y / dispersion
    others = (1 - y) / dispersion
    below = np.where(events > 0, special.betainc(others + 1, events.clip(1e-300), 1 - mu), 0)
    return below, np.where(others > 0, special.betainc(others.clip(1e-300), events + 1, 1 - mu), 1)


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
    proportion=True,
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
    log_density=lambda y, mu: special.xlogy(y, mu) - mu - special.gammaln(y + 1),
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

GROUPED = replace(
    BINOMIAL,
    title="Logistic regression of grouped trials",
    deviance=_binomial_deviance,
    # That of the single trials, so that a gain counts for as much as it would with a row for each.
    loss=Loss(LOG_LOSS.name, lambda y, mu: -special.xlogy(y, mu) - special.xlogy(1 - y, 1 - mu)),
    log_likelihood=_grouped_likelihood,
    cdf=_grouped_cdf,
    impossible=lambda y: (y < 0) | (y > 1),
    needs="a share from 0 to 1",
    separation_direction=lambda y: (y == 1) - (y == 0).astype(float),
    binary=False,
)
# A quasi-likelihood: it has a mean and a variance, and no distribution.
FRACTION = replace(
    GROUPED,
    title="Logistic regression of a fraction",
    loss=Loss("binomial deviance", _binomial_deviance),
    log_likelihood=lambda *_: math.nan,
    cdf=lambda y, mu, dispersion: _both(special.ndtr((y - mu) / np.sqrt(dispersion * mu * (1 - mu)))),
    free_dispersion=True,
    has_outliers=False,
)


def negative_binomial_with(theta: float) -> Family:
    """Theta is estimated, from this start."""
    deviance = partial(negative_binomial.deviance, theta=theta)
    log_density = partial(negative_binomial.log_density, theta=theta)
    return replace(
        POISSON,
        name="negbin",
        title="Negative binomial regression with a log link",
        variance=lambda mu: mu + mu * mu / theta,
        deviance=deviance,
        loss=Loss("negative binomial deviance", deviance),
        log_likelihood=lambda y, weights, misfit: float(weights @ log_density(y, y.clip(1e-300)) - misfit / 2),
        cdf=lambda y, mu, _: negative_binomial.cdf(y, mu, theta),
        curvature=lambda y, mu: (theta + y) / (theta + mu),
        parameter=Parameter(
            "theta",
            theta,
            lambda y, mu, weights: negative_binomial_with(negative_binomial.best_theta(y, mu, weights, theta)),
        ),
        log_density=log_density,
    )


def tweedie_with(power: float, *, estimated: bool) -> Family:
    def best_member(y: Floats, mu: Floats, weights: Floats) -> Family:
        return tweedie_with(tweedie.best_power(y, mu, weights) if y.any() else power, estimated=True)

    deviance = partial(tweedie.deviance, power=power)
    return Family(
        name="tweedie",
        title="Tweedie regression with a log link",
        link=LOG,
        variance=lambda mu: mu * mu ** (power - 1),
        deviance=deviance,
        loss=Loss(f"Tweedie deviance (power {power:g})", deviance),
        log_likelihood=partial(tweedie.log_likelihood, power=power),
        cdf=partial(tweedie.cdf, power=power),
        impossible=lambda y: y < 0,
        needs="amounts that are not negative",
        separation_direction=POISSON.separation_direction,
        curvature=lambda y, mu: 2 - power + (power - 1) * y / mu,
        ratio_name="Mean ratio",
        parameter=Parameter("power", power, best_member if estimated else None, most_rows=200_000),
        free_dispersion=True,
        has_outliers=False,
    )


def family_named(
    name: FamilyName, link: LinkName | None, parameter: float | None, binomial: Family = BINOMIAL
) -> Family:
    """Without its `parameter`, a family that has one estimates it. `binomial` is the response's kind."""
    family = {
        "gaussian": GAUSSIAN,
        "binomial": binomial,
        "poisson": POISSON,
        "negbin": negative_binomial_with(parameter or 1.0),
        "gamma": GAMMA,
        "tweedie": tweedie_with(parameter or 1.5, estimated=parameter is None),
    }[name]
    if link == PROBIT.name and family.proportion:
        return replace(family, title=family.title.replace("Logistic", "Probit"), link=PROBIT, ratio_name=None)
    if link not in (None, family.link.name):
        raise AuditError(
            f"The {name} family takes the {family.link.name}{' or probit' * family.proportion} link, not {link}."
        )
    return family


def stored_family(encoded: Encoded) -> Family:
    encoding = encoded.encoding
    binomial = BINOMIAL if encoding.classes else GROUPED if encoding.is_grouped else FRACTION
    return family_named(encoded.family, encoded.link, encoded.parameter, binomial)


def judging_family(families: Sequence[Family]) -> Family:
    """The one by whose loss models of these families are compared: the first that is not linear."""
    return next((family for family in families if not family.least_squares), families[0])


def likelihood_loss(family: Family) -> Loss:
    """Unlike their deviances, it compares counts of different distributions."""
    log_density = family.log_density
    assert log_density is not None
    return Loss("negative log-likelihood", lambda y, mu: -log_density(y, mu))
