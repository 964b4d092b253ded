"""What the checks that run in an audit and on a night both see."""

from collections.abc import Sequence
from typing import Any, Protocol

from audit.checks.framework.check import Remedy, Skip
from audit.drift.comparison import NewAndOld
from audit.records.findings import Status
from audit.records.plan import Plan
from audit.scoring.backtest import Backtest


class Backtested(Protocol):
    @property
    def plan(self) -> Plan: ...

    @property
    def backtests(self) -> Sequence[Backtest]: ...

    def lacks_predictions(self) -> Skip | None: ...

    def with_term(self, text: str) -> Remedy[Any] | None: ...


class Drifting(Protocol):
    @property
    def new_and_old(self) -> NewAndOld: ...

    @property
    def gravest_drift(self) -> Status: ...

    def lacks_new_rows(self) -> Skip | None: ...
