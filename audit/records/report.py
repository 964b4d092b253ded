"""An audit, as report.json holds it."""

from abc import abstractmethod
from typing import Literal

from audit.records.base import SCHEMA_VERSION, Number, Record
from audit.records.figures import Figure
from audit.records.findings import Finding, Override, Verdict, WaiverOutcome, deciding, worst_first
from audit.records.plan import ColumnType, DateOrder, Plan
from audit.records.reference import Reference
from audit.records.seal import Sealed
from audit.records.specification import Specification, Test

Role = Literal["response", "predictor", "weights", "cluster", "time", "effects", "scope"]


class Provenance(Record):
    created: str  # ISO 8601, UTC
    command: str
    seed: int
    plan_sha256: str  # of the plan as it was run, options included, in canonical JSON
    estimates_sha256: str | None = None  # of an audit's coefficients, so that `sign` can tell an edit
    versions: dict[str, str]
    files: dict[str, str] = {}  # SHA-256 of the other inputs (plan file, test file, claimed tables), by path


class Level(Record):
    label: str
    rows: int
    mean_response: Number


class ColumnSummary(Record):
    """One column over the rows in scope, complete or not."""

    name: str
    type: ColumnType  # dates are days since 1970
    role: Role
    missing: int
    mean: Number = None
    sd: Number = None
    minimum: Number = None
    median: Number = None
    maximum: Number = None
    cuts: list[float] = []  # distinct deciles; `counts[k]` values lie in (cuts[k-1], cuts[k]]
    counts: list[int] = []
    distinct: int | None = None  # for text
    levels: list[Level] = []  # for predictors and responses that are used as labels


class DataSummary(Record):
    name: str
    sha256: str
    rows_read: int
    skipped: dict[str, int]  # lines of the file that are no observations, and not among rows_read, by reason
    rows_in_scope: int  # under the plan's `where`
    rows_used: int  # by the proposed specification
    dropped: dict[str, int]  # from rows_read to rows_used, by reason
    scope: str | None
    inferred: list[str]
    assumed: list[str] = []  # readings of the data on which the numbers depend
    date_order: DateOrder | None = None  # if the reader inferred one
    frequency: str | None = None  # the column by which rows were repeated; the counts of rows are after that
    columns: list[ColumnSummary]
    figures: list[Figure] = []


class Compared(Record):
    """A coefficient on the common rows."""

    name: str
    estimate: Number
    se: Number
    p_value: Number


class Candidate(Record):
    name: str
    parameters: Number  # effective degrees of freedom for a penalised fit; null for a score
    r2: Number
    adj_r2: Number
    aic: Number
    bic: Number
    cv_loss: Number
    cv_loss_se: Number  # of its paired difference from the best
    eligible: bool
    tied: bool
    verdict: Verdict | None = None  # that it would get, were it the proposed one
    reason: str | None = None  # for that verdict
    standing: str  # a few words on why it is, or is not, recommended
    coefficients: list[Compared]


class Encompassing(Test):
    robust_p_value: Number = None  # allowing for unequal spread, clusters and time; on a sample of a large file


class Pair(Record):
    small: str
    large: str
    nested: bool
    statistic: Number = None
    df: int | None = None
    p_value: Number = None
    robust_p_value: Number = None
    auc_p_value: Number = None  # DeLong's paired test, on the rows that are compared
    # Non-nested pairs: does each, in turn, gain from the other's columns?
    small_encompasses: Encompassing | None = None
    large_encompasses: Encompassing | None = None
    message: str


class Comparison(Record):
    rows: int
    rows_scored: int
    folds: str
    loss: str  # RMSE, log loss, or the mean deviance of one family
    response: str  # whose units the loss is in
    baseline: str  # what the naive baseline predicts
    baseline_loss: Number
    runner_up: str | None
    reason: str  # why the recommended candidate is recommended, or why none is
    deciding_row: str | None = None  # the one row on whose held-out error the recommendation turns
    candidates: list[Candidate]
    pairs: list[Pair]
    figures: list[Figure]


class Report(Sealed):
    """What an audit and a monitoring run both report."""

    schema_version: int = SCHEMA_VERSION
    verdict: Verdict
    reason: str
    title: str
    owner: str | None
    intended_use: str | None = None
    limitations: list[str] = []
    findings: list[Finding]
    not_assessed: list[str]
    waivers: list[WaiverOutcome]
    overrides: list[Override]
    data: DataSummary
    provenance: Provenance

    @property
    @abstractmethod
    def judged(self) -> str:
        """The name of the specification that the verdict is about."""

    @property
    def deciding(self) -> list[Finding]:
        return worst_first(deciding(self.findings, self.judged))

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.deciding if finding.is_alarm]


class Audit(Report):
    kind: Literal["audit"] = "audit"
    recommended: str | None
    proposed: str  # the specification that the verdict is about
    specifications: list[Specification]
    comparison: Comparison
    methods: list[str]  # what this run assumed and sampled
    plan: Plan
    reference: Reference = Reference()  # for monitoring

    @property
    def judged(self) -> str:
        return self.proposed

    def specification(self, name: str) -> Specification:
        return next(each for each in self.specifications if each.name == name)
