"""The portfolio file."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated

from pydantic import Field

from audit.common.errors import AuditError
from audit.plan.loading import checked, read_toml
from audit.records.base import Record
from audit.records.plan import FailOn, Format, Text

_PATHS = ("data", "plan", "baseline", "history")


class Delivery(Record):
    """A job's own setting comes before the portfolio's, and that before its plan's."""

    format: Annotated[tuple[Format, ...], Field(min_length=1)] | None = None
    fail_on: FailOn | None = None


class Job(Delivery):
    name: Text
    data: Text
    plan: Text | None = None  # to audit
    baseline: Text | None = None  # to monitor
    history: Text | None = None

    @property
    def folder(self) -> str:
        return re.sub(r"\W+", "-", self.name)[:60].strip("-") or "job"


class Portfolio(Delivery):
    title: str = "Model portfolio"
    out: str | None = None
    job: Annotated[tuple[Job, ...], Field(min_length=1)]


def read_portfolio(path: Path, options: Delivery) -> Portfolio:
    """With absolute paths, counted from the file, and each job's settings filled in. The options come first."""
    portfolio = checked(Portfolio, read_toml(path), str(path))
    home = path.absolute().parent
    folders = Counter(job.folder.casefold() for job in portfolio.job)
    jobs = []
    for job in portfolio.job:
        if folders[job.folder.casefold()] > 1:
            raise AuditError(f"{path}: two jobs would write to the folder '{job.folder}'. Rename one.")
        if bool(job.plan) == bool(job.baseline) or (job.plan and job.history):
            raise AuditError(f"{path}: the job '{job.name}' needs either a plan, or a baseline (and any history).")
        paths = {key: str(home / given) for key in _PATHS if (given := getattr(job, key))}
        delivery = {
            key: getattr(options, key) or getattr(job, key) or getattr(portfolio, key) for key in Delivery.model_fields
        }
        jobs.append(job.model_copy(update=paths | delivery))
    return portfolio.model_copy(update={"job": tuple(jobs), "out": portfolio.out and str(home / portfolio.out)})
