"""What all records share."""

import math
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict

SCHEMA_VERSION = 2

FamilyName = Literal["gaussian", "binomial", "poisson", "negbin", "gamma", "tweedie"]
LinkName = Literal["identity", "logit", "probit", "log"]
SeType = Literal["classical", "HC0", "HC1", "HC2", "HC3", "cluster", "HAC"]
SE_TYPES: tuple[SeType, ...] = get_args(SeType)


def _defined(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


# The numerics say "undefined" with NaN; strict JSON says it with null.
Number = Annotated[float | None, AfterValidator(_defined)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
