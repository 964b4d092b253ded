"""The plan: what to audit, and how."""

import re
from collections.abc import Callable
from datetime import date
from typing import Annotated, Literal

from pydantic import AllowInfNan, Field, StringConstraints

from audit.records.base import FamilyName, LinkName, Record, SeType

Format = Literal["html", "pdf", "json", "md", "junit", "xlsx"]
FailOn = Literal["fail", "warn", "never"]
DateOrder = Literal["dmy", "mdy"]
ColumnType = Literal["number", "text", "date"]
Finite = Annotated[float, AllowInfNan(False)]
Positive = Annotated[Finite, Field(gt=0)]
Power = Annotated[Finite, Field(gt=1, lt=2)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

_IN_ONE_COLUMN = re.compile(r"(?P<column>\W*\w.*?)(?<![<>])=(?P<code>[^=]*)")  # <=LOD is a marker

# One audit's `--fail-on never` or `--out` must not rule every night that follows.
DELIVERY_KEYS = ("out", "format", "fail_on", "templates")
DEFAULT_FORMATS: tuple[Format, ...] = ("html", "pdf", "json", "md")


class Reading(Record):
    """Overrides for what the reader would infer."""

    sheet: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    missing: tuple[str, ...] | None = None
    types: dict[str, ColumnType] = Field(default_factory=dict)
    names: tuple[str, ...] | None = None
    date_order: DateOrder | None = None

    @property
    def missing_by_column(self) -> dict[str, tuple[str, ...]]:
        """The entries of `missing` that read COLUMN=CODE."""
        codes: dict[str, tuple[str, ...]] = {}
        for found in filter(None, map(_IN_ONE_COLUMN.fullmatch, self.missing or ())):
            codes[found["column"]] = (*codes.get(found["column"], ()), found["code"])
        return codes

    @property
    def missing_everywhere(self) -> tuple[str, ...] | None:
        """None if the reader is left to infer it."""
        markers = tuple(entry for entry in self.missing or () if not _IN_ONE_COLUMN.fullmatch(entry))
        return markers if markers or self.missing == () else None


class Layout(Record):
    """How the documents are set. It changes no number."""

    detail: Literal["brief", "full"] = "brief"
    paper: Literal["A4", "Letter"] = "A4"
    templates: str | None = None


class Penalty(Record):
    l1_ratio: Annotated[float, Field(ge=0, le=1)] = 0.0
    alpha: Positive | Literal["cv"] | None = None
    C: Positive | Literal["cv"] | None = None


def score_column(name: str) -> str:
    """Where the predictions of a fitted Python object go."""
    return f"{name}_score"


class Spec(Record):
    name: Text
    formula: Text
    family: FamilyName | None = None
    link: LinkName | None = None
    power: Power | None = None
    penalty: Penalty | None = None
    expected_signs: dict[str, Literal["+", "-"]] = Field(default_factory=dict)
    claimed: str | dict[str, tuple[Finite | None, Finite | None]] | None = None  # a path, or (estimate, se) by term
    coefficients: str | dict[str, Finite] | None = None  # a path, or the estimate by term
    inputs: tuple[str, ...] = ()  # the columns that a score was made from
    estimator: str | None = None  # the class of the Python object that made the score

    @property
    def files(self) -> dict[str, str]:
        """The paths that it names, by key."""
        return {key: path for key in ("claimed", "coefficients") if isinstance(path := getattr(self, key), str)}


class Waiver(Record):
    spec: str | None = None
    check: str
    reason: Text
    approver: Text
    expires: date
    ceiling: Finite | None = None


class Comment(Record):
    """A reviewer's words on a finding."""

    spec: str | None = None
    check: str
    text: Text
    owner: Text | None = None
    due: date | None = None


class Plan(Reading, Layout):
    name: str | None = None
    title: str | None = None
    owner: str | None = None
    intended_use: str | None = None
    limitations: tuple[str, ...] = ()
    purpose: Literal["prediction", "inference"] = "prediction"
    spec: tuple[Spec, ...] = ()
    proposed: str | None = None
    focal: tuple[str, ...] = ()
    unavailable: tuple[str, ...] | None = None
    where: str | None = None
    family: FamilyName | None = None
    link: LinkName | None = None
    power: Power | None = None
    weights: str | None = None
    frequency: str | None = None
    cluster: str | tuple[str, str] | None = None
    time: str | None = None
    id: str | None = None
    segment: tuple[str, ...] = ()
    grade: str | None = None
    se: SeType | None = None
    hac_lags: Annotated[int, Field(ge=0, le=10_000)] | None = None
    test: str | None = None
    challenger: bool = False
    private: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    thresholds: dict[str, dict[str, Finite]] = Field(default_factory=dict)
    waiver: tuple[Waiver, ...] = ()
    comment: tuple[Comment, ...] = ()
    out: str | None = None
    format: Annotated[tuple[Format, ...], Field(min_length=1)] = DEFAULT_FORMATS
    fail_on: FailOn = "fail"

    @property
    def se_type(self) -> SeType:
        return self.se or ("cluster" if self.cluster else "HAC" if self.time else "HC3")

    @property
    def clusters(self) -> tuple[str, ...]:
        """Folds and lags follow the first."""
        return (self.cluster,) if isinstance(self.cluster, str) else self.cluster or ()

    @property
    def role_columns(self) -> list[str]:
        """Those that weigh, count, group, order or name the rows."""
        return list(filter(None, (self.weights, self.frequency, *self.clusters, self.time, self.id)))

    def with_roles(self, column_for: Callable[[str], str | None]) -> Plan:
        """With each of those columns respelled, or left out for None."""
        roles = {
            key: column_for(name) for key in ("weights", "frequency", "time", "id") if (name := getattr(self, key))
        }
        clusters = tuple(filter(None, map(column_for, self.clusters)))
        return self.model_copy(
            update={
                **roles,
                **({"cluster": clusters if clusters[1:] else next(iter(clusters), None)} if self.cluster else {}),
            }
        )

    @property
    def reserved_columns(self) -> list[str]:
        return list(
            dict.fromkeys((*self.role_columns, *(score_column(spec.name) for spec in self.spec if spec.estimator)))
        )

    @property
    def breakdowns(self) -> list[str]:
        """The columns by which outcomes are reported."""
        return list(dict.fromkeys(filter(None, (*self.segment, self.grade))))

    @property
    def declares_errors(self) -> bool:
        """Naming clusters or a time column chooses the standard errors that allow for them."""
        return bool(self.se or self.cluster or self.time)

    def with_weights_as_frequency(self) -> Plan:
        return self.model_copy(update={"frequency": self.weights, "weights": None})


def formats_in(text: str) -> list[str]:
    """As --format lists them."""
    return text.replace(" ", "").split(",")
