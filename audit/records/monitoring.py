"""A signed baseline, and a monitoring run's report and its line in the history."""

from typing import Literal

from audit.records.base import SCHEMA_VERSION, FamilyName, LinkName, Number, Record, SeType
from audit.records.encoding import Encoding
from audit.records.figures import Figure
from audit.records.findings import Status, Verdict
from audit.records.outcomes import ColumnChange, Outcomes
from audit.records.plan import Plan
from audit.records.reference import Reference
from audit.records.report import ColumnSummary, Provenance, Report
from audit.records.seal import Sealed
from audit.records.specification import PenaltySummary

State = Literal["new", "persisting", "resolved", "unjudged"]  # unjudged: it alarmed, and now cannot be told


class Encoded(Record):
    """A specification, ready to meet new rows."""

    name: str
    formula: str
    family: FamilyName
    link: LinkName
    parameter: float | None = None  # theta, or the power
    encoding: Encoding


class FrozenCoefficient(Record):
    name: str
    estimate: float  # what predictions use: 0 if aliased, the penalised stand-in if separated
    state: Literal["estimated", "aliased", "separated"]
    se: Number  # the largest of the classical, the HC3 and the reported one
    se_classical: Number
    focal: bool


class FrozenModel(Encoded):
    se_type: SeType
    rows: int
    df_inference: Number  # null for z
    penalty: PenaltySummary | None
    coefficients: list[FrozenCoefficient]
    rows_scored: int  # held out
    loss: str
    mean_loss: Number  # held out, per row; for RMSE, the squared error
    mean_loss_se: Number
    naive_loss: Number  # of predicting the mean
    gini: Number = None  # held out
    gini_se: Number = None
    smearing: Number = None  # as in FitSummary


class Baseline(Sealed):
    """An approved specification, frozen. It holds no data rows."""

    schema_version: int = SCHEMA_VERSION
    kind: Literal["baseline"] = "baseline"
    signed_by: str
    signed: str  # ISO 8601, UTC
    title: str
    verdict: Verdict  # of the audit, on the day of signing
    reason: str
    report_sha256: str  # of the signed report's content
    provenance: Provenance  # of that report
    plan: Plan
    model: FrozenModel
    rivals: list[Encoded]  # the other eligible candidates
    recommended: str | None
    data_sha256: str
    rows: int  # in scope
    columns: list[ColumnSummary]  # of the model and its rivals
    reference: Reference


class SignOff(Record):
    """The baseline that a run was judged against."""

    sha256: str  # of its content; the history is kept under this key
    signed_by: str
    signed: str  # ISO 8601, UTC
    spec: str
    formula: str
    rows: int


class Change(Record):
    """A check that alarms in this run, or did in the previous one."""

    check: str
    state: State
    status: Status  # in this run
    previous: Status | None  # null on the first run
    waived: bool
    runs: int  # that have alarmed since it was last found quiet, this one included; 0 unless new or persisting
    since: str | None = None  # the time of the run in which the alarm began

    @property
    def in_words(self) -> str:
        since = f" (since {self.since[:10]})" if self.since and self.state in ("persisting", "unjudged") else ""
        return f"{self.check} is {'not judged' if self.state == 'unjudged' else self.state}{since}"


class Score(Record):
    """The frozen model on some of the rows."""

    label: str  # "All rows", "Rows newer than sign-off" or "Rows since the previous run"
    rows: int  # in scope
    predicted: int  # of those, the rows that get a prediction
    scored: int  # of those, the rows whose outcome is known
    mean_prediction: Number
    loss: Number  # null before outcomes are known
    ratio: Number  # to MonitorReport.baseline_loss


class CoefficientChange(Record):
    name: str
    baseline: Number
    refit: Number  # null where these rows cannot estimate the same thing
    change: Number  # as a share of the baseline's size
    p_value: Number  # before the allowance for many coefficients


class Run(Sealed):
    """What the history keeps of one run."""

    created: str  # ISO 8601, UTC
    data_name: str
    data_sha256: str
    rows: int
    verdict: Verdict
    statuses: dict[str, Status]  # by check
    loss: Number
    keeps_signed_rows: bool = False  # the file grows, and has them still
    newer_loss: Number  # on the newest rows that are judged apart, if any are
    psi: dict[str, Number]  # by column
    coefficients: dict[str, Number]
    digest: str | None = None  # of the inputs of the rows in scope, in any order
    outcomes_digest: str | None = None  # the same, with their outcomes
    latest_time: Number = None
    scored: int | None = None  # rows with an outcome
    known_share: Number = None  # of the newest rows that are judged apart, or else of all: those with an outcome
    standing: dict[str, tuple[str, int]] = {}  # for each alarm that is not resolved: its first run's time, and its runs


class MonitorReport(Report):
    """Lead with `reason`, `likely_cause`, `since_sign_off` and `changes`; the tables and figures support them."""

    kind: Literal["monitor"] = "monitor"
    baseline: SignOff
    likely_cause: str | None  # the alarm that the others may stem from, in words; null with no unwaived alarm
    since_sign_off: list[str]  # a few sentences on the rows, the error and the inputs; never empty
    previous_run: str | None  # its time; null on the first run against this baseline
    changes: list[Change]  # since the previous run: new first, then persisting, unjudged and resolved
    recommended: str | None  # the candidate that these rows favour; null if none was compared
    recommendation: str | None  # a sentence, only if another candidate would now be recommended
    loss: str  # as at sign-off
    baseline_loss: Number  # held out, at sign-off
    scores: list[Score]  # empty if the model could not be scored
    columns: list[ColumnChange]  # most drifted first, over all rows
    coefficients: list[CoefficientChange]  # in the model's order, over all rows; empty without a refit
    outcomes: Outcomes | None = None  # over all rows
    history: list[Run]  # the latest runs, oldest first, ending with this one
    figures: list[Figure]  # error, drift and coefficients over those runs; none on the first run
    methods: list[str]  # what this run assumed and sampled

    @property
    def judged(self) -> str:
        return self.baseline.spec
