"""One fitted specification, as report.json holds it."""

from audit.records.base import FamilyName, LinkName, Number, Record, SeType
from audit.records.encoding import Encoding
from audit.records.figures import Figure
from audit.records.outcomes import ColumnChange, Forecast, OutcomesBySample

Interval = tuple[Number, Number]


class FitSummary(Record):
    n: int
    rank: int
    df_resid: int
    r2: Number = None
    adj_r2: Number = None
    r2_centred: bool = True  # false for a fit through the origin
    sigma: Number = None
    log_likelihood: Number = None
    aic: Number = None
    bic: Number = None
    deviance: Number = None
    dispersion: Number = None
    theta: Number = None
    power: Number = None
    within_r2: Number = None
    absorbed_df: int | None = None  # what absorbed effects cost beyond the intercept
    smearing: Number = None  # what undoing a log multiplies predictions by, or undoing a root adds
    condition_number: Number = None
    converged: bool = True
    events: int | None = None
    clusters: int | None = None  # the fewer, with two-way clusters
    hac_lags: int | None = None
    df_inference: Number = None  # of the t distribution behind p_value and ci; null for z


class Estimate(Record):
    estimate: Number
    ci: Interval


class Coefficient(Record):
    name: str
    term: str
    estimate: Number
    standardized: Number
    se: dict[SeType, Number]
    p_value: Number
    ci: Interval
    p_classical: Number
    vif: Number
    ratio: Estimate | None = None  # the exponentiated estimate; see Specification.ratio_name
    marginal: Estimate | None = None  # average marginal association, in the response's units
    exposure: Number = None  # of a factor's level, under a log link
    reference_exposure: Number = None  # of the level that it is compared with
    penalised_estimate: Number = None  # a finite stand-in where separation leaves no estimate
    note: str | None = None  # why something here is null

    @property
    def for_prediction(self) -> float | None:
        """Under separation, the penalised estimate stands in."""
        return self.penalised_estimate if self.estimate is None else self.estimate


class TermSummary(Record):
    name: str
    df: int
    gvif: Number
    p_value: Number
    p_classical: Number
    focal: bool


class Interpretation(Record):
    """A sentence that reads a coefficient, or several that must be read together."""

    coefficients: list[str]
    sentence: str


class Test(Record):
    statistic: Number = None
    p_value: Number = None


class Tests(Record):
    breusch_pagan: Test = Test()
    reset: Test = Test()
    jarque_bera: Test = Test()
    durbin_watson: Test = Test()  # in file order, with no p-value, unless time is declared


class InfluentialRow(Record):
    row: str
    leverage: Number
    residual: Number  # studentised
    cooks_distance: Number


class Influence(Record):
    max_leverage: Number = None
    max_cooks_distance: Number = None
    rows: list[InfluentialRow] = []


class TestScore(Record):
    n: int
    unscored: int  # rows with a missing value or a level that training never saw
    rmse: Number = None
    mae: Number = None
    r2: Number = None
    baseline_rmse: Number = None
    deviance: Number = None  # the mean, for counts and amounts
    baseline_deviance: Number = None
    log_loss: Number = None
    baseline_log_loss: Number = None
    auc: Number = None
    mean_loss: Number = None  # as in Validation
    mean_loss_se: Number = None
    dynamic_rmse: Number = None  # with the response's lags taken from the model's own forecasts
    repeated: int = 0  # rows that are also training rows, beyond chance
    drift: list[ColumnChange] = []
    forecasts: list[Forecast] = []  # for the first rows that have no outcome
    without_outcome: int = 0


class Validation(Record):
    """Held-out error on the specification's own rows, in the units of its response as written."""

    folds: str
    rows_scored: int
    loo_rmse: Number = None
    cv_rmse: Number = None
    cv_mae: Number = None
    cv_r2: Number = None
    baseline_rmse: Number = None
    cv_deviance: Number = None  # the mean, for counts and amounts
    baseline_deviance: Number = None
    cv_log_loss: Number = None
    baseline_log_loss: Number = None
    cv_brier: Number = None
    cv_auc: Number = None
    cv_gini: Number = None
    cv_ks: Number = None
    loss: str
    mean_loss: Number = None  # per row; for RMSE, the squared error
    mean_loss_se: Number = None
    test: TestScore | None = None


class PenaltySummary(Record):
    l1_ratio: float
    alpha: Number = None
    C: Number = None
    tuned: bool
    effective_df: float
    description: str


class EvidenceBin(Record):
    label: str
    n: int
    events: int
    woe: float  # the log of its share of the non-events over its share of the events


class WeightOfEvidence(Record):
    term: str
    information_value: float
    bins: list[EvidenceBin]


class Specification(Record):
    name: str
    formula: str
    expanded_formula: str | None = None  # with its dot written out, if it has one
    family: FamilyName
    link: LinkName
    se_type: SeType
    description: str  # the kind of fit, and for a two-valued response which value is the event
    ratio_name: str | None = None  # "Odds ratio", "Rate ratio" or "Mean ratio"
    fit: FitSummary
    coefficients: list[Coefficient]
    terms: list[TermSummary]
    interpretations: list[Interpretation]
    tests: Tests
    influence: Influence
    validation: Validation
    outcomes: OutcomesBySample = OutcomesBySample()
    woe: list[WeightOfEvidence] = []
    penalty: PenaltySummary | None = None
    dropped: dict[str, int]  # rows of the table that this specification does not use, by reason
    notes: list[str]
    figures: list[Figure]
    encoding: Encoding

    @property
    def full_formula(self) -> str:
        return self.expanded_formula or self.formula
