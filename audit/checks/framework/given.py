"""What a check may see of a model that was not fitted here."""

from dataclasses import dataclass, replace
from functools import cached_property

from audit.checks.framework.subject import Subject
from audit.scoring.backtest import Backtest
from audit.scoring.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Given(Subject):
    is_cloned: bool  # a clone was refitted in the folds, so `held_out` does not flatter it
    as_given: Predictions | None  # its own predictions, where the clone's stand in for them

    @cached_property
    def backtests(self) -> list[Backtest]:
        others = super().backtests
        if self.as_given is None:
            return others
        held_out = replace(others[0], where="Held out", own_fit=None)
        return [held_out, Backtest("As it was given", self.as_given, self.model.encoding, level_only=True), *others[1:]]
