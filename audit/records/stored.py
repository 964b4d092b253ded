"""Opening a stored report or baseline, of this release or an earlier one."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from audit.common.errors import AuditError
from audit.records.base import SCHEMA_VERSION, Record
from audit.records.migrations import Document, migrated
from audit.records.seal import digest_of

_UNSEALED_RELEASE = "0.1.0"


@dataclass(frozen=True)
class Stored:
    """A document as it was written."""

    content: Document
    path: Path
    what: str  # it should be, as in "a baseline"

    @classmethod
    def read(cls, path: Path, what: str) -> Stored:
        try:
            content = json.loads(path.read_bytes())
        except OSError as error:
            raise AuditError(f"Cannot read {path}: {error.strerror}.") from error
        except (ValueError, RecursionError) as error:
            raise AuditError(f"{path} is not {what}: it is not JSON ({error}).") from error
        version = content.get("schema_version") if isinstance(content, dict) else None
        if not isinstance(version, int) or version < 1:
            raise AuditError(f"{path} is not {what}: it has no schema_version.")
        if version > SCHEMA_VERSION:
            raise AuditError(f"{path} has format version {version}, from a later release. Upgrade regression-audit.")
        return cls(content, path, what)

    @property
    def kind(self) -> object:
        return self.content.get("kind")

    @property
    def sha256(self) -> str:
        """Whatever its indentation and line endings. It is of the unmigrated content, so every release agrees."""
        return hashlib.sha256(json.dumps(self.content, sort_keys=True).encode()).hexdigest()

    @property
    def is_edited(self) -> bool:
        """A file of the first release has no seal, so its edits cannot be told."""
        provenance = self.content.get("provenance")
        versions = provenance.get("versions") if isinstance(provenance, dict) else None
        is_first = isinstance(versions, dict) and versions.get("regression-audit") == _UNSEALED_RELEASE
        if is_first and self.content["schema_version"] == 1 and "seal" not in self.content:
            return False
        return self.content.get("seal") != digest_of(self.content)

    def as_record[R: Record](self, record: type[R]) -> R:
        opened = self.as_it_stands(record)
        if self.is_edited:
            raise AuditError(
                f"{self.path} has been edited since it was written: its content does not match its seal. "
                "Restore the file, or make it again."
            )
        return opened

    def as_it_stands[R: Record](self, record: type[R]) -> R:
        """Even if it has been edited."""
        try:
            return record.model_validate(migrated(self.content))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise AuditError(f"{self.path} is not {self.what}: {place}: {first['msg']}.") from error
        except (LookupError, TypeError, AttributeError) as error:
            raise AuditError(f"{self.path} is not {self.what}: a part is missing or damaged ({error}).") from error
