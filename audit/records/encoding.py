"""How a formula turns columns into a design: enough to score new rows without the training data."""

from typing import Literal

from audit.records.base import Record


class Variable(Record):
    """One expression of a formula, with what was learned from the training rows."""

    name: str  # as the report prints it
    expression: str  # in the formula language, with learned centres and scales written in
    columns: tuple[str, ...]  # the data columns it reads
    kind: Literal["number", "factor", "poly", "raw_poly", "bs", "ns"]
    levels: tuple[str, ...] = ()  # the reference level first
    degree: int = 1
    knots: tuple[float, ...] = ()  # boundary knots included
    centres: tuple[float, ...] = ()  # with `norms`, the recurrence of an orthogonal polynomial
    norms: tuple[float, ...] = ()


class TermCoding(Record):
    name: str
    variables: tuple[int, ...]  # positions in Encoding.variables; none for the intercept
    all_levels: tuple[bool, ...]  # for each: whether a factor keeps a column for its reference level


class Absorbed(Record):
    """A factor whose effects are swept out, and get no coefficients."""

    name: str
    expression: str
    columns: tuple[str, ...]
    count: int  # of its levels
    rows: int
    levels: tuple[str, ...] = ()  # this and `effects` are known once it is fitted, and stored if they are few
    effects: tuple[float, ...] = ()


class Encoding(Record):
    response: str  # as the report prints it
    response_expression: str
    response_columns: tuple[str, ...]
    classes: tuple[str, str] | None = None  # the non-event and the event of a two-valued response
    offsets: tuple[Variable, ...] = ()
    variables: tuple[Variable, ...]
    terms: tuple[TermCoding, ...]
    is_grouped: bool = False  # the response is the share of events among a row's trials
    absorbed: tuple[Absorbed, ...] = ()
    fixed: tuple[float, ...] | None = None  # the coefficients, if they were given and nothing is fitted
    is_score: bool = False  # its one variable is the prediction itself
    inputs: tuple[str, ...] = ()  # the columns that a score was made from; they are watched, and need not be complete

    @property
    def outcome(self) -> str:
        """The response as a report names it: with its event, if it has two values."""
        return f"{self.response} = {self.classes[1]}" if self.classes else self.response

    @property
    def expressions(self) -> list[str]:
        return [self.response_expression, *(each.expression for each in (*self.variables, *self.offsets))]

    @property
    def predictor_columns(self) -> set[str]:
        return {*self.inputs, *(name for variable in (*self.variables, *self.offsets) for name in variable.columns)}

    @property
    def absorbed_columns(self) -> set[str]:
        return {name for each in self.absorbed for name in each.columns}
