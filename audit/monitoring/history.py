"""Earlier runs, in an SQLite file. Each change is one transaction, so a killed run leaves the rest whole."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import ValidationError

from audit.common.clock import now
from audit.common.errors import AuditError
from audit.records.monitoring import Run
from audit.records.seal import digest_of

FORMAT_VERSION = 1
REMEMBERED_RUNS = 90
_APPLICATION_ID = int.from_bytes(b"audt")
_PATIENCE_SECONDS = 60
_ONE_NIGHT = timedelta(hours=12)
_LAYOUT = (
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, baseline TEXT NOT NULL, run TEXT NOT NULL)",
    "CREATE INDEX runs_by_baseline ON runs (baseline, id)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def beside(baseline: Path) -> Path:
    return baseline.with_name(f"{baseline.stem}.history.sqlite")


def is_attempt_at(data_sha256: str, run: Run) -> bool:
    """Whether a run judged the same file, so lately that it belongs to the same night."""
    return run.data_sha256 == data_sha256 and now() - datetime.fromisoformat(run.created) < _ONE_NIGHT


@dataclass(frozen=True)
class History:
    path: Path
    baseline: str  # its SHA-256; one file may serve many baselines

    def latest(self) -> list[Run]:
        """Oldest first."""
        with self._transaction() as database:
            query = "SELECT run FROM runs WHERE baseline = ? ORDER BY id DESC LIMIT ?"
            rows = database.execute(query, (self.baseline, REMEMBERED_RUNS)).fetchall()
            return [self._opened(stored) for (stored,) in reversed(rows)]

    def add(self, run: Run, *, may_be_retry: bool = False) -> None:
        """A retry takes the place of its first attempt, and keeps that one's time."""
        with self._transaction() as database:
            query = "SELECT id, run FROM runs WHERE baseline = ? ORDER BY id DESC LIMIT 1"
            for place, stored in database.execute(query, (self.baseline,)).fetchall() if may_be_retry else ():
                if is_attempt_at(run.data_sha256, first := self._opened(stored)):
                    run = run.model_copy(update={"created": first.created})
                    database.execute("DELETE FROM runs WHERE id = ?", (place,))
            row = (self.baseline, run.sealed().model_dump_json())
            database.execute("INSERT INTO runs (baseline, run) VALUES (?, ?)", row)

    def _opened(self, stored: str) -> Run:
        run = Run.model_validate_json(stored)
        if run.seal and run.seal != digest_of(json.loads(stored)):
            raise AuditError(f"The run of {run.created} in {self.path} has been edited. Restore the history.")
        return run

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self.path.absolute(), timeout=_PATIENCE_SECONDS, isolation_level=None)
            with closing(connection) as database, database:
                # Taking the write lock first lets a second run wait its turn, where it would else be refused.
                database.execute("BEGIN IMMEDIATE")
                self._prepare(database)
                yield database
        except (sqlite3.Error, OSError, ValidationError) as error:
            why = "a run in it is damaged" if isinstance(error, ValidationError) else error
            raise AuditError(f"Cannot use {self.path} as the history: {why}. Name another with --history.") from error

    def _prepare(self, database: sqlite3.Connection) -> None:
        ((owner,),), ((version,),) = (database.execute(f"PRAGMA {key}") for key in ("application_id", "user_version"))
        if not owner and not database.execute("SELECT 1 FROM sqlite_master").fetchall():
            for statement in _LAYOUT:
                database.execute(statement)
        elif owner != _APPLICATION_ID:
            raise AuditError(f"{self.path} is another program's database. Name another history with --history.")
        elif version > FORMAT_VERSION:
            raise AuditError(
                f"{self.path} has format version {version}, from a later release. Upgrade regression-audit."
            )
